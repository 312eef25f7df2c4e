"""Any input, from files, a catalog or a DataFrame, as Arrow tables on the executors."""

from collections.abc import Callable

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import hadoop, kinds
from tagnet_spark.ingest.check import find_layouts
from tagnet_spark.ingest.files import TABLE_PREFIX, describe_files, is_local
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.scan import Source, scan_files, scan_frame
from tagnet_spark.ingest.settings import InputSettings

__all__ = ["Source", "input_version", "read_posts", "read_table"]


def read_table(cluster: Cluster, source: str | DataFrame, spec: InputSpec) -> Source:
    """Read a file, a folder, a glob, `table:NAME` or a DataFrame."""
    if not isinstance(source, str):
        return scan_frame(cluster, source, spec, f"the DataFrame of {spec.name}")
    if source.startswith(TABLE_PREFIX):
        return scan_frame(cluster, _catalog_table(cluster, source), spec, source)
    if not is_local(source) and (files := hadoop.list_files(cluster, source)):
        return hadoop.scan_remote(cluster, source, files, spec)
    return scan_files(cluster, source, find_layouts(source, spec), spec)


def read_posts(cluster: Cluster, source: str | DataFrame, settings: InputSettings) -> Source:
    return read_table(cluster, source, kinds.posts(settings))


def input_version(path: str, get_cluster: Callable[[], Cluster]) -> str:
    """Text that changes whenever the input does. Only a table or a remote path needs Spark."""
    if path.startswith(TABLE_PREFIX):
        # A sum ignores the order of the rows, and a sum of decimals cannot overflow.
        digest = "sum(cast(xxhash64(to_json(struct(*))) as decimal(38))) as digest"
        table = _catalog_table(get_cluster(), path).selectExpr("count(*) as rows", digest)
        return str(get_cluster().collect(table).to_pylist())
    files = None if is_local(path) else hadoop.list_files(get_cluster(), path)
    return str(files or describe_files(path))


def _catalog_table(cluster: Cluster, path: str) -> DataFrame:
    name = path.removeprefix(TABLE_PREFIX)
    try:
        table = cluster.spark.read.table(name)
        _ = table.columns  # a Connect session looks the name up only now
    except AnalysisException as error:
        raise InputError(f"{path}: {str(error).strip().splitlines()[0]}") from error
    return table

"""Any input, from files, a catalog or a DataFrame, as Arrow tables on the executors."""

from collections.abc import Callable
from contextlib import suppress
from os.path import commonpath
from pathlib import Path
from urllib.parse import unquote, urlparse

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import hadoop, kinds
from tagnet_spark.ingest.check import find_layouts
from tagnet_spark.ingest.files import describe_files, is_local
from tagnet_spark.ingest.layout import InputSpec, Layout
from tagnet_spark.ingest.scan import Source, scan_files, scan_frame
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.ingest.tables import TABLE_PREFIX

__all__ = ["Source", "input_version", "read_posts", "read_table"]


def read_table(cluster: Cluster, source: str | DataFrame, spec: InputSpec) -> Source:
    """Read a file, a folder, a glob, `table:NAME` or a DataFrame."""
    if not isinstance(source, str):
        where = f"the DataFrame of {spec.name}"
        if layouts := _files_behind(cluster, source, spec):
            return scan_files(cluster, where, layouts, spec)
        return scan_frame(cluster, source, spec, where)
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


def _files_behind(cluster: Cluster, frame: DataFrame, spec: InputSpec) -> list[Layout]:
    """How to read the local Parquet files of a frame that only loads them, if it is such a one.

    Spark would turn their columns into rows and back, which takes several times as long.
    """
    uris = frame.inputFiles() if cluster.is_classic and not frame.is_cached else []
    if not uris or not all(uri.startswith("file:") and uri.endswith("parquet") for uri in uris):
        return []
    paths = [unquote(urlparse(uri).path) for uri in uris]
    with suppress(AnalysisException, InputError):  # reading the frame itself will explain
        # A frame is known by the path that it was loaded from: a folder, or its only file.
        roots = dict.fromkeys([commonpath(paths), str(Path(paths[0]).parent)])
        reader = cluster.spark.read.schema(frame.schema)
        if any(frame.sameSemantics(reader.parquet(root)) for root in roots):
            layouts = [one for path in sorted(paths) for one in find_layouts(path, spec)]
            if all(one.parser.header == frame.columns and not one.constants for one in layouts):
                return layouts
    return []


def _catalog_table(cluster: Cluster, path: str) -> DataFrame:
    name = path.removeprefix(TABLE_PREFIX)
    try:
        table = cluster.spark.read.table(name)
        _ = table.columns  # a Connect session looks the name up only now
    except AnalysisException as error:
        raise InputError(f"{path}: {str(error).strip().splitlines()[0]}") from error
    return table

"""Posts, linkouts and titles from files or DataFrames, as Arrow tables on the executors."""

from pyspark import SparkContext

from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import find_layouts
from tagnet_spark.ingest.layout import Kind
from tagnet_spark.ingest.scan import Source, scan_files
from tagnet_spark.settings.input import InputSettings

__all__ = ["Source", "read_linkouts", "read_posts", "read_table", "read_titles"]


def read_posts(sc: SparkContext, path: str, settings: InputSettings) -> Source:
    """Tables of user, doc and tag, each dictionary-encoded, and time."""
    return read_table(sc, path, kinds.posts(settings))


def read_linkouts(sc: SparkContext, path: str, settings: InputSettings) -> Source:
    """Tables of doc and url, which is null where no link can be made."""
    return read_table(sc, path, kinds.linkouts(settings))


def read_titles(sc: SparkContext, path: str, settings: InputSettings) -> Source:
    """Tables of doc and title."""
    return read_table(sc, path, kinds.titles(settings))


def read_table(sc: SparkContext, path: str, kind: Kind) -> Source:
    return scan_files(sc, path, find_layouts(path, kind), kind)

"""Posts, linkouts and titles from files or DataFrames, as Arrow tables on the executors."""

from pyspark.sql import DataFrame

from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import find_layouts
from tagnet_spark.ingest.files import needs_hadoop
from tagnet_spark.ingest.frames import scan_frame
from tagnet_spark.ingest.hadoop import scan_through_spark
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.scan import Source, scan_files
from tagnet_spark.ingest.settings import InputSettings

__all__ = [
    "Source",
    "linkouts_from_frame",
    "posts_from_frame",
    "read_linkouts",
    "read_posts",
    "read_table",
    "read_titles",
]


def read_posts(cluster: Cluster, path: str, settings: InputSettings) -> Source:
    """Tables of user, doc and tag, each dictionary-encoded, and time."""
    return read_table(cluster, path, kinds.posts(settings))


def read_linkouts(cluster: Cluster, path: str, settings: InputSettings) -> Source:
    """Tables of doc and url, which is null where no link can be made."""
    return read_table(cluster, path, kinds.linkouts(settings))


def read_titles(cluster: Cluster, path: str, settings: InputSettings) -> Source:
    """Tables of doc and title."""
    return read_table(cluster, path, kinds.titles(settings))


def posts_from_frame(cluster: Cluster, frame: DataFrame, settings: InputSettings) -> Source:
    return scan_frame(cluster, frame, kinds.posts(settings), "the DataFrame of posts")


def linkouts_from_frame(cluster: Cluster, frame: DataFrame, settings: InputSettings) -> Source:
    return scan_frame(cluster, frame, kinds.linkouts(settings), "the DataFrame of linkouts")


def read_table(cluster: Cluster, path: str, kind: InputSpec) -> Source:
    """Any kind of input, in any format, from a file, a folder or a glob."""
    if needs_hadoop(path):
        return scan_through_spark(cluster, path, kind)
    return scan_files(cluster, path, find_layouts(path, kind), kind)

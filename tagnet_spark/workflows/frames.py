"""The pipeline on DataFrames, in the caller's own Spark session. It writes no run folder."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from tagnet_spark.core.settings import load_settings
from tagnet_spark.corpus.names import LIST_SCHEMA, ROW_SCHEMA
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.read import read_posts, read_table
from tagnet_spark.ingest.scan import REJECTS
from tagnet_spark.methods.registry import load_method
from tagnet_spark.store.manifest import CleaningStage, Counts
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs, Sources


class Result(NamedTuple):
    recommendations: DataFrame
    """user, tag, rank, doc, score, and the reasons if the method gives any."""
    clean: DataFrame
    """user, doc, tag and time, after spam removal and pruning."""
    malformed: DataFrame
    """The rows that `max_malformed` let the run skip: file, line, cause and text."""
    counts: dict[CleaningStage, Counts]


def run(posts: DataFrame, linkouts: DataFrame | None = None, **settings: Any) -> Result:
    """Clean the posts and make the lists. Keywords are settings, such as `method="tag"`.

    Columns are found by name, as in a file. Bad input or settings raise `InputError`.
    """
    chosen, cluster = load_settings(Settings, None, settings), Cluster(posts.sparkSession)
    sources = Sources(
        Inputs("the DataFrame of posts"),
        read_posts(cluster, posts, chosen),
        None if linkouts is None else read_table(cluster, linkouts, kinds.linkouts(chosen)),
    )
    corpora, surveys, *_ = sources.clean(chosen, cluster.progress)
    made = load_method(chosen.method).recommend(corpora, chosen).tables
    lists, schemas = made.persist_with(lambda table: table.schema)
    rejects = Blocks.union([source.rejects for source in sources.given().values()])
    return Result(
        lists.to_frame(schemas[0] if schemas else LIST_SCHEMA),
        corpora.pruned.tagged_tables().to_frame(ROW_SCHEMA),
        rejects.to_frame(REJECTS),
        {stage: survey.counts for stage, survey in surveys.items()},
    )

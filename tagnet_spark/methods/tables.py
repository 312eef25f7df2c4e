"""The tables that a run publishes beside its lists, whatever its method."""

from collections.abc import Iterator

import pyarrow as pa

from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.baselines.charts import popular_table
from tagnet_spark.methods.related.documents import related_tables
from tagnet_spark.methods.related.people import people_tables
from tagnet_spark.methods.related.settings import ExtraTableSettings

_ID, _RANK, _SCORE = pa.string(), pa.int32(), pa.float64()
POPULAR = pa.schema({"tag": _ID, "rank": _RANK, "doc": _ID, "score": _SCORE})
RELATED = pa.schema({"doc": _ID, "rank": _RANK, "related_doc": _ID, "score": _SCORE})
PEOPLE = pa.schema(
    {"user": _ID, "tag": _ID, "rank": _RANK, "other_user": _ID, "other_tag": _ID, "score": _SCORE}
)


def extra_tables(
    corpora: Corpora, settings: ExtraTableSettings
) -> Iterator[tuple[str, pa.Schema, Blocks[pa.Table]]]:
    """The name, columns and rows of each. Rows are in the order of their first column."""
    cluster = corpora.unpruned.rows.cluster
    yield "popular", POPULAR, Blocks.of(cluster, [popular_table(corpora, settings.half_life)])
    if "related" in settings.with_:
        yield "related", RELATED, related_tables(corpora, settings.top)
    if "people" in settings.with_:
        yield "people", PEOPLE, people_tables(corpora, settings.top)

"""What a baseline needs to know of the owners of its lists."""

from typing import NamedTuple

from tagnet_spark.core.arrays import Longs
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.sets import Holdings, libraries
from tagnet_spark.engine.blocks import Blocks


class Owners(NamedTuple):
    rows: Rows
    """Their public and private posts."""
    barred: Holdings
    """The documents that each holds or has excluded."""
    wanted: Longs | None


def owners(corpora: Corpora, wanted: Blocks[Longs] | None) -> Blocks[Owners]:
    def gather(shard: tuple[tuple[tuple[Rows, Rows | None], Rows | None], Longs | None]) -> Owners:
        ((public, private), excluded), keys = shard
        rows = public if private is None else Rows.concat([public, private]).canonical()
        barred = rows if excluded is None else Rows.concat([rows, excluded])
        return Owners(rows, libraries(barred), keys)

    posts = corpora.unpruned.rows.zip_optional(corpora.private)
    return posts.zip_optional(corpora.excluded).zip_optional(wanted).map(gather)

"""A corpus in integer codes, and the way back to its ids."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD

from tagnet_spark.core.arrays import Codes, Longs, renumber, split_sorted
from tagnet_spark.corpus.names import Named, Names, rows_table
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import lookup

Block = TypeVar("Block")


class Bounds(NamedTuple):
    """For each column, shard `i` of the vocabulary has the codes from `[i]` up to `[i + 1]`."""

    user: Longs
    tag: Longs
    doc: Longs


@dataclass(frozen=True)
class Corpus:
    rows: RDD[Rows]
    """Sharded by the ranges of users in `bounds`, and canonical."""
    vocabulary: RDD[Names]
    """Sharded: the ids in order, so that an id's code is its position in the whole."""
    bounds: Bounds

    @property
    def shards(self) -> int:
        return len(self.bounds.user) - 1

    def named(self) -> RDD[Named]:
        """Each shard with its ids."""
        return self.name(self.rows, lambda rows: rows).values()

    def tagged_tables(self) -> RDD[pa.Table]:
        """The rows that are in a group, as users read them."""
        return self.name(self.rows, Rows.tagged).map(lambda pair: rows_table(*pair[1]))

    def name(
        self, blocks: RDD[Block], rows_of: Callable[[Block], Rows]
    ) -> RDD[tuple[Block, Named]]:
        """Pair each of some sharded, kept blocks with its rows, renumbered and with their ids."""
        bounds = self.bounds

        def ask(block: Block) -> list[tuple[Codes, ...]]:
            rows = rows_of(block)
            columns = (rows.user, rows.tag, rows.doc)
            return list(zip(*map(_positions_by_shard, columns, bounds), strict=True))

        def attach(pair: tuple[Block, list[Names]]) -> tuple[Block, Named]:
            block, answers = pair
            return block, Named(rows_of(block).renumbered(), Names.concat(answers))

        return lookup(blocks, ask, self.vocabulary, Names.take).map(attach)


class Corpora(NamedTuple):
    """What the methods work on. Both hold every user's whole library."""

    unpruned: Corpus
    pruned: Corpus


def split_by_user(rows: Rows, user_bounds: Longs) -> Iterator[tuple[int, Rows]]:
    """Cut rows, in any order, into a piece for each shard of a corpus."""
    shard = np.searchsorted(user_bounds[1:-1], rows.user, side="right")
    return enumerate(rows.split(shard, len(user_bounds) - 1))


def _positions_by_shard(codes: Codes, bounds: Longs) -> list[Codes]:
    parts = split_sorted(renumber(codes)[0], bounds)
    return [part - np.int32(start) for part, start in zip(parts, bounds, strict=False)]

"""A corpus in integer codes, and the way back to its ids."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Codes, Longs, Mask, renumber, split_sorted
from tagnet_spark.corpus.names import Named, Names, rows_table
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks, lookup

Block = TypeVar("Block")


class Bounds(NamedTuple):
    """For each column, shard `i` of the vocabulary has the codes from `[i]` up to `[i + 1]`."""

    user: Longs
    tag: Longs
    doc: Longs

    def positions(self, rows: Rows) -> list[tuple[Codes, ...]]:
        """For each shard of the vocabulary, where it has the users, tags and documents of rows."""
        columns = map(_positions_by_shard, (rows.user, rows.tag, rows.doc), self)
        return list(zip(*columns, strict=True))


class Catalogue(NamedTuple):
    """What is known of the documents in one shard of the vocabulary, apart from their posts."""

    allowed: Mask
    """Not spam, and let through by --only and --exclude."""
    text: pa.Array
    """The title and any further text, or null."""


@dataclass(frozen=True)
class Corpus:
    rows: Blocks[Rows]
    """One canonical block to a shard."""
    vocabulary: Blocks[Names]
    """The ids in order, so that an id's code is its position in the whole."""
    bounds: Bounds
    user_bounds: Longs
    """Shard `i` of the rows has the users from `[i]` up to `[i + 1]`."""
    has_tags: bool = True
    """False if pruning found no post under a tag of its user's own."""

    @property
    def shards(self) -> int:
        return self.rows.shards

    def named(self) -> Blocks[Named]:
        """Each shard with its ids."""
        return self.name(self.rows, lambda rows: rows).map(lambda pair: pair[1])

    def tagged_tables(self) -> Blocks[pa.Table]:
        """The rows that are in a group, as users read them."""
        tagged = self.name(self.rows.map(Rows.tagged), lambda rows: rows)
        return tagged.map(lambda pair: rows_table(*pair[1]))

    def name(
        self, blocks: Blocks[Block], rows_of: Callable[[Block], Rows]
    ) -> Blocks[tuple[Block, Named]]:
        """Pair the one block of each shard with its rows, renumbered and with their ids."""
        bounds = self.bounds

        def attach(pair: tuple[Block, list[Names]]) -> tuple[Block, Named]:
            block, answers = pair
            return block, Named(rows_of(block).renumbered(), Names.concat(answers))

        found = lookup(blocks, lambda b: bounds.positions(rows_of(b)), self.vocabulary, Names.take)
        return found.map(attach)

    def reshard(self, rows: Blocks[Rows]) -> Blocks[Rows]:
        """Other rows in the same codes, canonical and sharded as these are."""
        user_bounds = self.user_bounds
        pieces = rows.flat_map(lambda block: split_by_user(block, user_bounds))
        return pieces.exchange(self.shards).map(lambda parts: Rows.concat(parts).canonical())


class Corpora(NamedTuple):
    """What the methods work on, all in one vocabulary."""

    unpruned: Corpus
    """The public posts that are not spam."""
    pruned: Corpus
    """The same, with the posts that pruning dropped untagged. It may have fewer shards."""
    private: Blocks[Rows] | None = None
    """Sharded as `unpruned` is. They inform their owners' lists, and nothing else."""
    excluded: Blocks[Rows] | None = None
    """Untagged, and sharded likewise: documents that must never be suggested to those users."""
    catalogue: Blocks[Catalogue] | None = None
    """Sharded as the vocabulary is. Without it, all that is held is allowed, and has no text."""


def split_by_user(rows: Rows, user_bounds: Longs) -> Iterator[tuple[int, Rows]]:
    """Cut rows, in any order, into a piece for each shard of a corpus."""
    shard = np.searchsorted(user_bounds[1:-1], rows.user, side="right")
    return enumerate(rows.split(shard, len(user_bounds) - 1))


def _positions_by_shard(codes: Codes, bounds: Longs) -> list[Codes]:
    parts = split_sorted(renumber(codes)[0], bounds)
    return [part - np.int32(start) for part, start in zip(parts, bounds, strict=False)]

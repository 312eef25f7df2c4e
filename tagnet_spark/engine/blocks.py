"""Blocks of arrays on the executors, and the ways in which they move.

A block holds many rows, so Spark pays its costs once per block and kernels see whole arrays. Blocks
lie in numbered shards, one task to a shard. Steps within a shard are fused into one `mapInArrow`.
"""

from __future__ import annotations

import functools
import uuid
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

from tagnet_spark.engine import feeds
from tagnet_spark.engine.cells import MARKER, SCHEMA, Address, decode, encode
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.feeds import Batches, Feed, Inputs
from tagnet_spark.engine.worker import settle_in

T = TypeVar("T", covariant=True)
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

_Route = Callable[[int, Any], Iterable[tuple[int, int, Any]]]
"""From a shard and one of its blocks to what is sent: the shard, channel and block of each."""
MERGED_AT_ONCE = 16


def _as_fed(_shard: int, inputs: Inputs) -> Iterable[Any]:
    return inputs[0]


def _stay(shard: int, block: Any) -> Iterable[tuple[int, int, Any]]:
    return [(shard, 0, block)]


@dataclass(frozen=True, eq=False)
class Blocks(Generic[T]):
    """Lazy, like a DataFrame: blocks are computed at each use unless they are persisted."""

    cluster: Cluster
    shards: int
    _feed: Feed
    _compute: Callable[[int, Inputs], Iterable[T]] = _as_fed
    _cache: DataFrame | None = None

    @staticmethod
    def of(cluster: Cluster, items: Sequence[A], shards: int | None = None) -> Blocks[A]:
        """Small items from the driver, in order, and by default one to a shard."""
        count, listed = shards or max(1, len(items)), list(items)

        def share(shard: int, _: Inputs) -> list[A]:
            return listed[len(listed) * shard // count : len(listed) * (shard + 1) // count]

        return Blocks(cluster, count, feeds.numbered(cluster.spark, count), share)

    @staticmethod
    def of_frame(cluster: Cluster, frame: DataFrame) -> Blocks[pa.RecordBatch]:
        """A shard for each partition that has rows. `shards` is known once they are persisted."""
        return Blocks(cluster, 0, feeds.partitions_of(frame))

    @staticmethod
    def union(parts: Sequence[Blocks[A]]) -> Blocks[A]:
        """The shards of each part in turn. Parts are persisted, unless they come from such."""
        parts = [part if part._feed.is_stored else part.persist() for part in parts]
        *firsts, shards = accumulate((part.shards for part in parts), initial=0)
        computes = [part._compute for part in parts]

        def compute(shard: int, inputs: Inputs) -> Iterable[A]:
            at = bisect_right(firsts, shard) - 1
            return computes[at](shard - firsts[at], inputs)

        shifted = (
            feeds.on_channel(p._feed.frame(), 0, at) for p, at in zip(parts, firsts, strict=True)
        )
        feed, is_persisted = feeds.stored(feeds.union(shifted)), set(computes) == {_as_fed}
        return Blocks(parts[0].cluster, shards, feed, _as_fed if is_persisted else compute)

    def map_shards(self, change: Callable[[int, Iterator[T]], Iterable[A]]) -> Blocks[A]:
        """`change` gets each shard's number and its blocks."""
        compute = self._compute
        return Blocks(
            self.cluster,
            self.shards,
            self._feed,
            lambda shard, inputs: change(shard, iter(compute(shard, inputs))),
            self._cache,
        )

    def map(self, change: Callable[[T], A]) -> Blocks[A]:
        return self.map_shards(lambda _, blocks: map(change, blocks))

    def flat_map(self, change: Callable[[T], Iterable[A]]) -> Blocks[A]:
        return self.map_shards(lambda _, blocks: chain.from_iterable(map(change, blocks)))

    def exchange(self: Blocks[tuple[int, A]], shards: int) -> Blocks[list[A]]:
        """Send each (shard, piece) to its shard, which gets one list in the sources' order."""
        cells = self._cells(lambda _, sent: [(sent[0], 0, sent[1])], mark_shards=False)
        feed = feeds.shuffled(self.cluster.spark, (cells,), shards)
        return Blocks(self.cluster, shards, feed, lambda _, inputs: [list(inputs[0])])

    def zip(self, other: Blocks[A]) -> Blocks[tuple[T, A]]:
        """Pair the blocks of two like-sharded sides.

        What the sides are computed from meets in one shuffle, which includes any `exchange` that
        either ends with.
        """
        if self.shards != other.shards:
            raise ValueError(f"cannot zip {self.shards} shards with {other.shards}")
        (mine, first), (theirs, second) = self._movable(), other._movable()
        count = len(mine)

        def compute(shard: int, inputs: Inputs) -> Iterable[tuple[T, A]]:
            return zip(first(shard, inputs[:count]), second(shard, inputs[count:]), strict=True)

        feed = feeds.shuffled(self.cluster.spark, mine + theirs, self.shards)
        return Blocks(self.cluster, self.shards, feed, compute)

    def zip_optional(self, other: Blocks[A] | None) -> Blocks[tuple[T, A | None]]:
        return self.map(lambda block: (block, None)) if other is None else self.zip(other)

    def stream_cross_join(
        self, others: Blocks[A], visit: Callable[[T, Iterator[A]], Iterable[B]]
    ) -> Blocks[B]:
        """Stream all of `others`, in no set order, past the one block of each shard.

        Both sides are persisted for it. Nothing passes through the driver.
        """
        sides = (side.persist()._feed.frame() for side in (self, others))
        return Blocks(
            self.cluster,
            self.shards,
            feeds.crossed(next(sides), next(sides), self.shards),
            lambda _, inputs: visit(next(iter(inputs[0])), iter(inputs[1])),
        )

    def persist(self) -> Blocks[T]:
        """Compute the blocks now, and keep them. Spark computes a lost one again."""
        if self._is_persisted:
            return self
        return self._persist(_stay, 1)[0][0]

    def persist_with(self, summarise: Callable[[T], A]) -> tuple[Blocks[T], list[A]]:
        """Persist, and in the same pass bring the driver a small summary of each block."""
        [blocks], summaries = self._persist(
            lambda shard, block: [(shard, 0, block), (shard, 1, summarise(block))], 1
        )
        return blocks, summaries

    def persist_parts(
        self: Blocks[tuple[Any, ...]], parts: int
    ) -> tuple[list[Blocks[Any]], list[Any]]:
        """Persist the first `parts` items of each tuple so that each can be read by itself.

        A further item is a summary, as in `persist_with`. Unpersisting one part frees them all.
        """
        return self._persist(
            lambda shard, block: [(shard, at, part) for at, part in enumerate(block)], parts
        )

    def unpersist(self) -> None:
        """Free the persisted blocks that these are, or are mapped from."""
        if self._cache is not None:
            self.cluster.unpersist(self._cache)

    def collect(self) -> list[T]:
        """Only for what does not grow with the rows."""
        cells = self._feed.frame() if self._is_persisted else self._cells(_stay)
        return [block for address, block in self._fetch(cells) if address.channel != MARKER]

    def reduce(self: Blocks[A], merge: Callable[[A, A], A]) -> A:
        """Merge the blocks in order, as a tree, so that the driver gets only a few."""

        def merged(blocks: Iterable[A]) -> list[A]:
            rest = iter(blocks)
            return [functools.reduce(merge, rest, first) for first in rest]

        level = self.map_shards(lambda _, blocks: merged(blocks))
        while level.shards > MERGED_AT_ONCE:
            sent = level.map_shards(lambda at, blocks: ((at // MERGED_AT_ONCE, b) for b in blocks))
            level = sent.exchange(-(-level.shards // MERGED_AT_ONCE)).flat_map(merged)
        return functools.reduce(merge, level.collect())

    def sum(self: Blocks[int]) -> int:
        return sum(self.map_shards(lambda _, numbers: [sum(numbers)]).collect())

    def to_frame(self: Blocks[pa.Table], schema: pa.Schema) -> DataFrame:
        """The tables' rows. Dictionary columns become plain ones."""
        plain = pa.schema(
            {
                f.name: f.type.value_type if pa.types.is_dictionary(f.type) else f.type
                for f in schema
            }
        )
        read, compute = self._feed.read, self._compute

        def task(batches: Batches) -> Iterator[pa.RecordBatch]:
            for shard, inputs in read(batches):
                for table in compute(shard, inputs):
                    yield from (batch.cast(plain) for batch in table.to_batches(1 << 16))

        empty = self.cluster.spark.createDataFrame(plain.empty_table())
        return self._feed.frame().mapInArrow(task, empty.schema)

    @property
    def _is_persisted(self) -> bool:
        return self._feed.is_stored and self._compute is _as_fed

    def _cells(self, route: _Route, *, mark_shards: bool = True) -> DataFrame:
        """The one place where Python runs on the executors."""
        read, compute = self._feed.read, self._compute
        # Spark would serve a plan that looks like a cached one from the cache, whatever the files
        # that it reads now hold.
        unique = uuid.uuid4()

        def addressed(batches: Batches) -> Iterator[tuple[Address, Any]]:
            for source, inputs in read(batches):
                if mark_shards:
                    yield Address(source, MARKER, source, 0), None
                sent = (one for block in compute(source, inputs) for one in route(source, block))
                for number, (shard, channel, block) in enumerate(sent):
                    yield Address(shard, channel, source, number), block

        def task(batches: Batches, _: object = unique) -> Iterator[pa.RecordBatch]:
            settle_in()
            stream = iter(batches)
            yield from encode(addressed(stream))
            for _ in stream:  # Spark discards a worker that leaves input unread
                pass

        return self._feed.frame().mapInArrow(lambda batches: task(batches), SCHEMA)

    def _movable(self) -> tuple[tuple[DataFrame, ...], Callable[[int, Inputs], Iterable[T]]]:
        if self._feed.cell_frames is None:
            return (self._cells(_stay),), _as_fed
        return self._feed.cell_frames, self._compute

    def _persist(self, route: _Route, parts: int) -> tuple[list[Blocks[Any]], list[Any]]:
        cache = self.cluster.persist(self._cells(route))
        found = self._fetch(cache.where(f"channel in ({MARKER}, {parts})"))
        shards = self.shards or 1 + max((address.shard for address, _ in found), default=0)
        frames = (cache.where(f"channel in ({MARKER}, {part})") for part in range(parts))
        return (
            [Blocks(self.cluster, shards, feeds.stored(cells), _cache=cache) for cells in frames],
            [block for address, block in found if address.channel != MARKER],
        )

    def _fetch(self, cells: DataFrame) -> list[tuple[Address, Any]]:
        return sorted(decode(self.cluster.collect(cells).to_batches()), key=itemgetter(0))


def lookup(
    blocks: Blocks[A],
    ask: Callable[[A], Sequence[Any]],
    sources: Blocks[B],
    answer: Callable[[B, Any], C],
) -> Blocks[tuple[A, list[C]]]:
    """Pair each block with what it asks of each source, in order. Both have one to a shard."""
    [kept, asked], _ = blocks.map(lambda block: (block, ask(block))).persist_parts(2)
    questions = asked.flat_map(enumerate).exchange(sources.shards)
    answers = sources.zip(questions).flat_map(
        lambda pair: enumerate(answer(pair[0], question) for question in pair[1])
    )
    return kept.zip(answers.exchange(blocks.shards))

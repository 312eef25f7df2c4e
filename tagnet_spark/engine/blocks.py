"""Blocks of arrays on the executors, and the ways in which they move.

A block holds many rows, so Spark pays its costs once per block and kernels see whole arrays. Blocks
lie in numbered shards, one task to a shard. Nothing outside `engine` knows what carries them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

from tagnet_spark.engine import feeds
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.frame_plan import FramePlan
from tagnet_spark.engine.plan import Plan
from tagnet_spark.engine.rdd_plan import RddPlan

T = TypeVar("T", covariant=True)
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

MERGED_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Blocks(Generic[T]):
    """Lazy, like a DataFrame: blocks are computed at each use unless they are persisted."""

    cluster: Cluster
    _plan: Plan

    @staticmethod
    def of(cluster: Cluster, items: Sequence[A], shards: int | None = None) -> Blocks[A]:
        """Small items from the driver, in order, and by default one to a shard."""
        count, listed = shards or max(1, len(items)), list(items)

        def share(shard: int, _: object) -> list[A]:
            return listed[len(listed) * shard // count : len(listed) * (shard + 1) // count]

        if cluster.uses_rdds:
            numbers = cluster.spark.sparkContext.parallelize(list(range(count)), count)
            return Blocks(cluster, RddPlan(cluster, numbers, share, is_single=True))
        return Blocks(
            cluster, FramePlan(cluster, count, feeds.numbered(cluster.spark, count), share)
        )

    @staticmethod
    def of_frame(cluster: Cluster, frame: DataFrame) -> Blocks[pa.RecordBatch]:
        """A shard for each partition that has rows. `shards` is known once they are persisted."""
        plan = FramePlan(cluster, 0, feeds.partitions_of(frame))
        return Blocks(cluster, RddPlan(cluster, plan) if cluster.uses_rdds else plan)

    @staticmethod
    def union(parts: Sequence[Blocks[A]]) -> Blocks[A]:
        """The shards of each part in turn."""
        return Blocks(parts[0].cluster, parts[0]._plan.union([part._plan for part in parts[1:]]))

    @property
    def shards(self) -> int:
        return self._plan.shards

    def map_shards(self, change: Callable[[int, Iterator[T]], Iterable[A]]) -> Blocks[A]:
        """`change` gets each shard's number and its blocks."""
        return Blocks(self.cluster, self._plan.map_shards(change))

    def map(self, change: Callable[[T], A]) -> Blocks[A]:
        return self.map_shards(lambda _, blocks: map(change, blocks))

    def flat_map(self, change: Callable[[T], Iterable[A]]) -> Blocks[A]:
        return self.map_shards(lambda _, blocks: chain.from_iterable(map(change, blocks)))

    def exchange(self: Blocks[tuple[int, A]], shards: int) -> Blocks[list[A]]:
        """Send each (shard, piece) to its shard, which gets one list in the sources' order."""
        return Blocks(self.cluster, self._plan.exchange(shards))

    def zip(self, other: Blocks[A]) -> Blocks[tuple[T, A]]:
        """Pair the blocks of two like-sharded sides."""
        if self.shards != other.shards:
            raise ValueError(f"cannot zip {self.shards} shards with {other.shards}")
        return Blocks(self.cluster, self._plan.zip(other._plan))

    def zip_optional(self, other: Blocks[A] | None) -> Blocks[tuple[T, A | None]]:
        return self.map(lambda block: (block, None)) if other is None else self.zip(other)

    def stream_cross_join(
        self, others: Blocks[A], visit: Callable[[T, Iterator[A]], Iterable[B]]
    ) -> Blocks[B]:
        """Stream all of `others`, in no set order, past the one block of each shard.

        Both sides are persisted for it, and `others` is not empty. Nothing passes the driver.
        """
        return Blocks(self.cluster, self.persist()._plan.cross(others.persist()._plan, visit))

    def persist(self) -> Blocks[T]:
        """Compute the blocks now, and keep them. Spark computes a lost one again."""
        if self._plan.is_persisted:
            return self
        return self.map(lambda block: (block,)).persist_parts(1)[0][0]

    def persist_with(self, summarise: Callable[[T], A]) -> tuple[Blocks[T], list[A]]:
        """Persist, and in the same pass bring the driver a small summary of each block."""
        [blocks], summaries = self.map(lambda block: (block, summarise(block))).persist_parts(1)
        return blocks, summaries

    def persist_parts(
        self: Blocks[tuple[Any, ...]], parts: int
    ) -> tuple[list[Blocks[Any]], list[Any]]:
        """Persist the first `parts` items of each tuple, to be used apart.

        A further item is a summary, as in `persist_with`. Unpersisting one part frees them all.
        """
        plans, summaries = self._plan.persist_parts(parts)
        return [Blocks(self.cluster, plan) for plan in plans], summaries

    def unpersist(self) -> None:
        """Free the persisted blocks that these are, or are mapped from."""
        self._plan.unpersist()

    def collect(self) -> list[T]:
        """Only for what does not grow with the rows."""
        return self._plan.collect()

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
        batches = self.flat_map(
            lambda table: (batch.cast(plain) for batch in table.to_batches(1 << 16))
        )
        # One row of nulls, since Connect infers no schema from an empty table.
        sample = self.cluster.spark.createDataFrame(pa.Table.from_pylist([{}], plain))
        return batches._plan.to_frame(sample.schema)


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

"""Blocks in RDDs, for a classic session. Only public names are used.

DataFrames have no zip without a shuffle, and take seconds to start.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from tagnet_spark.engine import feeds
from tagnet_spark.engine.cells import ARROW_SCHEMA, MARKER, SCHEMA, Address, decode, encode
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.frame_plan import FramePlan
from tagnet_spark.engine.plan import Change, Visit, by_shard
from tagnet_spark.engine.worker import running_task


def _as_fed(_shard: int, elements: Iterator[Any]) -> Iterable[Any]:
    return elements


@dataclass(frozen=True, eq=False)
class RddPlan:
    """Steps wait in `compute`, so that they run after a zip, in the same worker as what follows."""

    cluster: Cluster
    source: RDD[Any] | FramePlan
    """A DataFrame's first steps run beside it, so that only their compact result is converted."""
    compute: Change = _as_fed
    is_single: bool = False
    """Whether the source has one element in each partition."""
    part: int | None = None
    """Which item of the source's persisted tuples the blocks are, if they are just that."""

    @property
    def shards(self) -> int:
        return self._source.getNumPartitions()

    @property
    def is_persisted(self) -> bool:
        return self.part is not None

    def map_shards(self, change: Change) -> RddPlan:
        if isinstance(self.source, FramePlan):
            return replace(self, source=self.source.map_shards(change))
        compute = self.compute
        return replace(
            self, compute=lambda shard, fed: change(shard, iter(compute(shard, fed))), part=None
        )

    def exchange(self, shards: int) -> RddPlan:
        def stamp(source: int, sent: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
            return ((shard, ((source, at), piece)) for at, (shard, piece) in enumerate(sent))

        def receive(_: int, arrived: Iterator[tuple[int, Any]]) -> list[list[Any]]:
            stamped = sorted((parcel for _, parcel in arrived), key=itemgetter(0))
            return [[piece for _, piece in stamped]]

        return RddPlan(
            self.cluster, self.map_shards(stamp)._rdd().partitionBy(shards, int), receive
        )

    def zip(self, other: RddPlan) -> RddPlan:
        mine, theirs = self._single(), other._single()
        first, second = mine.compute, theirs.compute

        def compute(shard: int, pairs: Iterator[tuple[Any, Any]]) -> Iterable[Any]:
            [(left, right)] = pairs
            return zip(first(shard, iter([left])), second(shard, iter([right])), strict=True)

        return RddPlan(self.cluster, mine._source.zip(theirs._source), compute, is_single=True)

    def union(self, others: Sequence[RddPlan]) -> RddPlan:
        # Spark would merge the partitions of shuffles that are alike, and not append them.
        plans = [plan._single() if plan._source.partitioner else plan for plan in (self, *others)]
        sources = self.cluster.spark.sparkContext.union([plan._source for plan in plans])
        compute = by_shard([plan.compute for plan in plans], [plan.shards for plan in plans])
        part = self.part if all(plan.part == self.part for plan in plans) else None
        return RddPlan(self.cluster, sources, compute, all(plan.is_single for plan in plans), part)

    def cross(self, others: RddPlan, visit: Visit) -> RddPlan:
        own, other = itemgetter(self.part), itemgetter(others.part)

        def compute(_: int, pairs: Iterator[tuple[Any, Any]]) -> Iterable[Any]:
            block, first = next(pairs)
            return visit(own(block), map(other, chain([first], map(itemgetter(1), pairs))))

        return RddPlan(self.cluster, self._source.cartesian(others._source.coalesce(1)), compute)

    def persist_parts(self, parts: int) -> tuple[list[RddPlan], list[Any]]:
        def pick(part: int) -> Change:
            return lambda _, tuples: map(itemgetter(part), tuples)

        kept = self.cluster.persist(self._rdd())
        found = RddPlan(
            self.cluster, kept, lambda _, tuples: [[own[parts:] for own in tuples]]
        ).collect()
        is_single = all(len(shard) == 1 for shard in found)
        plans = [RddPlan(self.cluster, kept, pick(at), is_single, at) for at in range(parts)]
        return plans, [summary for shard in found for rest in shard for summary in rest]

    def unpersist(self) -> None:
        self.cluster.unpersist(self.source)

    def collect(self) -> list[Any]:
        with self.cluster.job():
            return self._rdd().collect()

    def to_frame(self, schema: StructType) -> DataFrame:
        def cut(shard: int, blocks: Iterator[Any]) -> Iterator[tuple[Any, ...]]:
            cells = encode((Address(shard, 0, shard, at), block) for at, block in enumerate(blocks))
            return (tuple(row.values()) for batch in cells for row in batch.to_pylist())

        cells = self.cluster.spark.createDataFrame(
            self.map_shards(cut)._rdd(), SCHEMA, verifySchema=False
        )
        return FramePlan(self.cluster, self.shards, feeds.stored(cells)).to_frame(schema)

    @cached_property
    def _source(self) -> RDD[Any]:
        return (
            self.source.cells().rdd.mapPartitions(_join)
            if isinstance(self.source, FramePlan)
            else self.source
        )

    def _rdd(self) -> RDD[Any]:
        compute = self.compute

        def task(shard: int, elements: Iterable[Any]) -> Iterator[Any]:
            with running_task(elements) as stream:
                yield from compute(shard, stream)

        return self._source.mapPartitionsWithIndex(task)

    def _single(self) -> RddPlan:
        """Persisted, since computing it during the zip would take a second worker for each core."""
        if self.is_single:
            return self
        [lists], _ = self.map_shards(lambda _, blocks: [(list(blocks),)]).persist_parts(1)
        return lists.map_shards(lambda _, own: next(own))


def _join(rows: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    batches = (pa.record_batch([[value] for value in row], ARROW_SCHEMA) for row in rows)
    return (block for address, block in decode(batches) if address.channel != MARKER)

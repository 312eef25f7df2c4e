"""Blocks as Arrow cells in DataFrames. The steps within a shard fuse into one `mapInArrow`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType
from pyspark.storagelevel import StorageLevel

from tagnet_spark.engine import feeds
from tagnet_spark.engine.cells import MARKER, SCHEMA, Address, decode, encode
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.feeds import Batches, Feed, Inputs
from tagnet_spark.engine.plan import Change, Visit, by_shard
from tagnet_spark.engine.worker import running_task

_Compute = Callable[[int, Inputs], Iterable[Any]]
_Route = Callable[[int, Any], Iterable[tuple[int, int, Any]]]
"""From a shard and one of its blocks to what is sent: the shard, channel and block of each."""


def _as_fed(_shard: int, inputs: Inputs) -> Iterable[Any]:
    return inputs[0]


def _stay(shard: int, block: Any) -> Iterable[tuple[int, int, Any]]:
    return [(shard, 0, block)]


@dataclass(frozen=True, eq=False)
class FramePlan:
    cluster: Cluster
    shards: int
    feed: Feed
    compute: _Compute = _as_fed

    @property
    def is_persisted(self) -> bool:
        return self.feed.is_stored and self.compute is _as_fed

    def map_shards(self, change: Change) -> FramePlan:
        compute = self.compute
        return replace(self, compute=lambda shard, fed: change(shard, iter(compute(shard, fed))))

    def exchange(self, shards: int) -> FramePlan:
        cells = self.cells(lambda _, sent: [(sent[0], 0, sent[1])], mark_shards=False)
        feed = feeds.shuffled(self.cluster.spark, (cells,), shards)
        return FramePlan(self.cluster, shards, feed, lambda _, inputs: [list(inputs[0])])

    def zip(self, other: FramePlan) -> FramePlan:
        """What the sides are computed from meets in one shuffle, which includes their exchanges."""
        (mine, first), (theirs, second) = self._movable(), other._movable()
        count = len(mine)

        def compute(shard: int, inputs: Inputs) -> Iterable[Any]:
            return zip(first(shard, inputs[:count]), second(shard, inputs[count:]), strict=True)

        feed = feeds.shuffled(self.cluster.spark, mine + theirs, self.shards)
        return FramePlan(self.cluster, self.shards, feed, compute)

    def union(self, others: Sequence[FramePlan]) -> FramePlan:
        parts = [part if part.feed.is_stored else part._stored() for part in (self, *others)]
        counts, computes = [part.shards for part in parts], [part.compute for part in parts]
        starts = zip(parts, accumulate(counts, initial=0), strict=False)
        cells = feeds.union(feeds.on_channel(part.feed.frame(), 0, at) for part, at in starts)
        compute = _as_fed if set(computes) == {_as_fed} else by_shard(computes, counts)
        return FramePlan(self.cluster, sum(counts), feeds.stored(cells), compute)

    def cross(self, others: FramePlan, visit: Visit) -> FramePlan:
        feed = feeds.crossed(self.feed.frame(), others.feed.frame(), self.shards)
        return FramePlan(
            self.cluster, self.shards, feed, lambda _, fed: visit(next(iter(fed[0])), iter(fed[1]))
        )

    def persist_parts(self, parts: int) -> tuple[list[FramePlan], list[Any]]:
        cells = self.cells(lambda shard, block: [(shard, *part) for part in enumerate(block)])
        # A cached frame keeps its plan, which doubles at each step that reads it twice, until
        # planning never ends. A checkpoint forgets the plan, so a second copy has to stand in for
        # computing a lost block again.
        with self.cluster.job():
            cache = cells.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)
        found = self._fetch(cache.where(f"channel in ({MARKER}, {parts})"))
        shards = self.shards or 1 + max((address.shard for address, _ in found), default=0)
        frames = (cache.where(f"channel in ({MARKER}, {part})") for part in range(parts))
        return (
            [FramePlan(self.cluster, shards, feeds.stored(frame)) for frame in frames],
            [block for address, block in found if address.channel != MARKER],
        )

    def unpersist(self) -> None:
        """Spark frees a checkpoint by itself, once nothing refers to it."""

    def collect(self) -> list[Any]:
        cells = self.feed.frame() if self.is_persisted else self.cells()
        return [block for address, block in self._fetch(cells) if address.channel != MARKER]

    def to_frame(self, schema: StructType) -> DataFrame:
        read, compute = self.feed.read, self.compute
        return self.feed.frame().mapInArrow(
            lambda batches: (batch for fed in read(batches) for batch in compute(*fed)), schema
        )

    def cells(self, route: _Route = _stay, *, mark_shards: bool = True) -> DataFrame:
        """The blocks, computed and cut into cells."""
        read, compute = self.feed.read, self.compute

        def addressed(batches: Batches) -> Iterator[tuple[Address, Any]]:
            for source, inputs in read(batches):
                if mark_shards:
                    yield Address(source, MARKER, source, 0), None
                sent = (one for block in compute(source, inputs) for one in route(source, block))
                for number, (shard, channel, block) in enumerate(sent):
                    yield Address(shard, channel, source, number), block

        def task(batches: Batches) -> Iterator[pa.RecordBatch]:
            with running_task(batches) as stream:
                yield from encode(addressed(stream))

        return self.feed.frame().mapInArrow(task, SCHEMA)

    def _stored(self) -> FramePlan:
        return self.map_shards(lambda _, blocks: zip(blocks)).persist_parts(1)[0][0]

    def _movable(self) -> tuple[tuple[DataFrame, ...], _Compute]:
        if self.feed.cell_frames is None:
            return (self.cells(),), _as_fed
        return self.feed.cell_frames, self.compute

    def _fetch(self, cells: DataFrame) -> list[tuple[Address, Any]]:
        return sorted(decode(self.cluster.collect(cells).to_batches()), key=itemgetter(0))

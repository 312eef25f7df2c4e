"""The DataFrames that bring tasks their blocks, and how a task reads each kind.

A *cell frame* is a DataFrame with the columns of `cells.SCHEMA`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from tagnet_spark.engine.cells import MARKER, decode

_PLACE = ("source", "number", "cell", "cells")
Batches = Iterable[pa.RecordBatch]
Inputs = Sequence[Iterable[Any]]
"""What one shard is computed from: some blocks on each channel."""


class Feed(NamedTuple):
    frame: Callable[[], DataFrame]
    """Built when it is needed, since a zip replaces the feeds of both its sides."""
    read: Callable[[Batches], Iterator[tuple[int, Inputs]]]
    """From one partition's rows to the shards in it."""
    cell_frames: tuple[DataFrame, ...] | None = None
    """One for each channel, if the feed consists of nothing else and so can join a shuffle."""
    is_stored: bool = False


def numbered(spark: SparkSession, shards: int) -> Feed:
    """Shards that are computed from their numbers alone."""
    return Feed(lambda: spark.range(shards, numPartitions=shards), _read_numbers, ())


def stored(cells: DataFrame) -> Feed:
    """Cells that lie in their shards' partitions already, and stream from there."""
    return Feed(lambda: cells, _read_in_place, (cells,), is_stored=True)


def shuffled(spark: SparkSession, cell_frames: tuple[DataFrame, ...], shards: int) -> Feed:
    """One shuffle, which takes the cells of several frames to their shards."""

    def frame() -> DataFrame:
        markers = spark.range(shards, numPartitions=1).selectExpr(
            "int(id) as shard",
            f"{MARKER} as channel",
            *(f"0 as {name}" for name in _PLACE),
            "binary('') as data",
        )
        channels = [on_channel(cells, at) for at, cells in enumerate(cell_frames)]
        return union([markers, *channels]).repartitionById(shards, "shard")

    return Feed(frame, partial(_read_sorted, len(cell_frames)), cell_frames)


def crossed(own: DataFrame, others: DataFrame, shards: int) -> Feed:
    """Each shard's own cells, and then all of the others'. Both frames are persisted."""

    def frame() -> DataFrame:
        tasks = own.sparkSession.range(shards, numPartitions=shards)
        cells = union([on_channel(own, 0), on_channel(others, 1)]).coalesce(1)
        # The hint rules out a broadcast, which would pass through the driver. Spark buffers the
        # right side of such a join and streams the left.
        pairs = cells.crossJoin(tasks.hint("shuffle_replicate_nl"))
        return pairs.where("channel != 0 or shard = id")

    return Feed(frame, _read_crossed)


def partitions_of(frame: DataFrame) -> Feed:
    """A user's DataFrame, with a shard for each partition and a block for each Arrow batch."""
    # Spark computes a projection of local data on the driver, where every row is in partition 0.
    # This coalesce merges nothing, but keeps the projection in the tasks.
    placed = frame.coalesce(2**31 - 1)
    return Feed(lambda: placed.selectExpr("spark_partition_id()", "*"), _read_batches)


def union(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)


def on_channel(cells: DataFrame, channel: int, shift: int = 0) -> DataFrame:
    """The same cells on one channel, and `shift` shards further on."""
    return cells.selectExpr(
        f"shard + {shift} as shard" if shift else "shard",
        f"if(channel = {MARKER}, {MARKER}, {channel}) as channel",
        *_PLACE,
        "data",
    )


def _read_numbers(batches: Batches) -> Iterator[tuple[int, Inputs]]:
    return ((shard, ()) for batch in batches for shard in batch["id"].to_pylist())


def _read_in_place(batches: Batches) -> Iterator[tuple[int, Inputs]]:
    for shard, found in groupby(decode(batches), lambda pair: pair[0].shard):
        yield shard, [(block for address, block in found if address.channel != MARKER)]


def _read_sorted(channels: int, batches: Batches) -> Iterator[tuple[int, Inputs]]:
    """Blocks are put in the order of their sources, so the order of arrival never shows."""
    shards: dict[int, list[list[Any]]] = {}
    arrived = sorted(decode(batches), key=itemgetter(0), reverse=True)
    while arrived:
        address, block = arrived.pop()
        inputs = shards.setdefault(address.shard, [[] for _ in range(channels)])
        if address.channel != MARKER:
            inputs[address.channel].append(block)
    return iter(shards.items())


def _read_crossed(batches: Batches) -> Iterator[tuple[int, Inputs]]:
    stream = iter(batches)
    first = next(stream)
    blocks = (pair for pair in decode(chain([first], stream)) if pair[0].channel != MARKER)
    # The shard's own block comes first, unless Spark had to compute it again.
    early: list[Any] = []
    for address, block in blocks:
        if address.channel == 0:
            yield first["id"][0].as_py(), [[block], chain(early, map(itemgetter(1), blocks))]
            return
        early.append(block)


def _read_batches(batches: Batches) -> Iterator[tuple[int, Inputs]]:
    for shard, found in groupby(filter(len, batches), lambda batch: batch[0][0].as_py()):
        yield shard, [(batch.remove_column(0) for batch in found)]

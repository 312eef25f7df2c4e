"""The ways in which blocks of arrays move through Spark.

A block is one RDD element that holds many rows, so Spark pays its costs once per block and the
kernels see whole arrays. An RDD is *sharded* when each partition holds exactly one block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from math import ceil
from operator import itemgetter
from typing import TypeVar

from pyspark import RDD, SparkContext, StorageLevel

Block = TypeVar("Block")
Other = TypeVar("Other")
Question = TypeVar("Question")
Answer = TypeVar("Answer")


def shard_count(sc: SparkContext, rows: int, block_rows: int) -> int:
    """Enough shards for each to stay within `block_rows`, in whole waves of tasks."""
    cores = sc.defaultParallelism
    return cores * max(1, ceil(rows / block_rows / cores))


def keep(blocks: RDD[Block]) -> RDD[Block]:
    """Compute the blocks only once. On disk they need no heap, and the page cache serves them."""
    return blocks.persist(StorageLevel.DISK_ONLY)


def exchange(pieces: RDD[tuple[int, Block]], shards: int) -> RDD[list[Block]]:
    """Send each (shard, piece) to its shard, which gets them in the order of their sources."""

    def stamp(
        source: int, sent: Iterable[tuple[int, Block]]
    ) -> Iterator[tuple[int, tuple[tuple[int, int], Block]]]:
        return ((shard, ((source, place), piece)) for place, (shard, piece) in enumerate(sent))

    def receive(arrived: Iterable[tuple[int, tuple[tuple[int, int], Block]]]) -> list[list[Block]]:
        stamped = sorted((parcel for _, parcel in arrived), key=itemgetter(0))
        return [[piece for _, piece in stamped]]

    return pieces.mapPartitionsWithIndex(stamp).partitionBy(shards, int).mapPartitions(receive)


def detach(blocks: RDD[Block]) -> RDD[Block]:
    """Pass sharded blocks through a shuffle, so that later tasks do not carry the plan so far.

    Unlike with a local checkpoint, blocks lost with an executor can still be computed again.
    """
    to_self = blocks.mapPartitionsWithIndex(lambda shard, own: ((shard, block) for block in own))
    return exchange(to_self, blocks.getNumPartitions()).map(itemgetter(0))


def lookup(
    blocks: RDD[Block],
    ask: Callable[[Block], Sequence[Question]],
    sources: RDD[Other],
    answer: Callable[[Other, Question], Answer],
) -> RDD[tuple[Block, list[Answer]]]:
    """Pair each block with what it asks of each source, in order. Both are sharded and kept."""
    questions = exchange(
        blocks.flatMap(lambda block: enumerate(ask(block))), sources.getNumPartitions()
    )
    answers = sources.zip(questions).flatMap(
        lambda pair: enumerate(answer(pair[0], question) for question in pair[1])
    )
    return blocks.zip(exchange(answers, blocks.getNumPartitions()))


def sweep(
    blocks: RDD[Block],
    others: RDD[Other],
    visit: Callable[[Block, Iterator[Other]], Iterable[Answer]],
) -> RDD[Answer]:
    """Stream all of `others` past each block, one at a time and in no set order.

    Both are sharded and kept. Nothing passes through the driver.
    """

    def visit_all(pairs: Iterable[tuple[Block, Other]]) -> Iterable[Answer]:
        stream = iter(pairs)
        block, first = next(stream)
        return visit(block, chain([first], (other for _, other in stream)))

    # Computed up front, in parallel; otherwise each task would work through them in turn.
    others.count()
    return blocks.cartesian(others.coalesce(1)).mapPartitions(visit_all)

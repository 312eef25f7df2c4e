"""Cutting blocks finer, for steps that keep a list for every item of a block at once."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from math import ceil
from operator import itemgetter
from typing import TypeVar

import numpy as np

from tagnet_spark.core.arrays import Longs, run_bounds
from tagnet_spark.engine.blocks import Blocks

Block = TypeVar("Block")

BATCH_CELLS = 1 << 22
"""A cell is an id and a score, so this is 64 MB."""
TABLE_ROWS = 1 << 18


def in_batches(
    blocks: Blocks[Block],
    size: Callable[[Block], int],
    take: Callable[[Block, Longs], Block],
    length: int,
) -> Blocks[Block]:
    """The same items in order, with a shard for each batch whose lists of `length` fit a task."""
    per_batch = max(1, BATCH_CELLS // length)
    blocks, counts = blocks.persist_with(lambda block: max(1, ceil(size(block) / per_batch)))
    *firsts, total = accumulate(counts, initial=0)
    if total == blocks.shards:
        return blocks
    batches = blocks.map_shards(
        lambda shard, own: (
            (number, take(block, positions))
            for block in own
            for number, positions in enumerate(
                np.array_split(np.arange(size(block)), counts[shard]), firsts[shard]
            )
        )
    )
    return batches.exchange(total).map(itemgetter(0))


def table_ranges(indptr: Longs) -> list[Longs]:
    """The positions of the lists that go into each table, so that a reader can skip most."""
    bounds = run_bounds(indptr[:-1] // TABLE_ROWS)
    return [np.arange(start, end) for start, end in pairwise(bounds)]

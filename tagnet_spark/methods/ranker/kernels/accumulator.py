"""Running sums for the few users, groups, tags or documents that one query touches."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.methods.ranker.kernels.corpus import Float32s

BARRED = -1
"""The row of a key that must not be counted: the last, which is never read."""

_BUCKETS = 1024


class Accumulator(NamedTuple):
    """Keys get rows 1, 2, ... as they turn up. Row 0 stays zero and stands for all the others."""

    row_of: Codes
    keys: Codes
    sums: Float32s
    """Stored by column, so that passes over all the rows use vector instructions."""
    last: Codes
    """One number: the last row in use."""


def new_accumulator(keys: int, columns: int) -> Accumulator:
    """The system only provides the pages that come into use."""
    row_of, listed, last = (np.zeros(size, dtype=np.int32) for size in (keys, keys + 2, 1))
    return Accumulator(
        row_of, listed, np.zeros((keys + 2, columns), dtype=np.float32, order="F"), last
    )


@step
def enter(accumulator: Accumulator, key: int) -> int:
    """The key's row, which is new if need be."""
    row: int = accumulator.row_of[key]
    if row == 0:
        row = accumulator.last[0] + 1
        accumulator.last[0], accumulator.row_of[key], accumulator.keys[row] = row, row, key
    return row


@step
def prefetch_rows(accumulator: Accumulator, keys: Codes) -> None:
    """Start to load the keys' rows, so that the waits for memory overlap."""
    for key in keys:
        prefetch(accumulator.row_of, key)


@step
def clear(accumulator: Accumulator) -> None:
    for row in range(1, accumulator.last[0] + 1):
        accumulator.row_of[accumulator.keys[row]] = 0
    for column in range(accumulator.sums.shape[1]):
        used = accumulator.sums[: accumulator.last[0] + 1, column]
        for row in range(len(used)):
            used[row] = 0
    accumulator.last[0] = 0


class SortBuffer(NamedTuple):
    """Room to order the rows of a accumulator."""

    scores: Float32s
    bits: Codes
    """The same memory as `scores`."""
    places: Codes
    rows: Codes


def new_sort_buffer(keys: int) -> SortBuffer:
    scores = np.zeros(keys + 1, dtype=np.float32)
    places, rows = (np.zeros(size, dtype=np.int32) for size in (_BUCKETS + 1, keys))
    return SortBuffer(scores, scores.view(np.int32), places, rows)


@step
def order(buffer: SortBuffer, accumulator: Accumulator) -> int:
    """List the rows that score above zero, best first, and return how many there are.

    This is a counting sort on the floats' leading bits: linear in time, and blind to differences
    of about 1%, where the earlier row wins.
    """
    bits, places, end = buffer.bits, buffer.places, accumulator.last[0] + 1
    highest = 0
    for row in range(1, end):
        highest = max(highest, bits[row])
    for bucket in range(_BUCKETS + 1):
        places[bucket] = 0
    for row in range(1, end):
        if bits[row] > 0:
            places[min((highest - bits[row]) >> 17, _BUCKETS - 1) + 1] += 1
    count = 0
    for bucket in range(_BUCKETS + 1):
        count += places[bucket]
        places[bucket] = count
    for row in range(1, end):
        if bits[row] > 0:
            bucket = min((highest - bits[row]) >> 17, _BUCKETS - 1)
            buffer.rows[places[bucket]] = row
            places[bucket] += 1
    return count

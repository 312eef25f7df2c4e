"""Running sums for the few users, groups, tags or documents that one query touches."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.kernels.arrays import Codes
from tagnet_spark.kernels.ranker.corpus import Singles
from tagnet_spark.kernels.ranker.jit import prefetch, step

BARRED = -1
"""The row of a key that must not be counted: the last, which is never read."""

_BUCKETS = 1024


class Tally(NamedTuple):
    """Keys get rows 1, 2, ... as they turn up. Row 0 stays zero and stands for all the others."""

    row_of: Codes
    keys: Codes
    sums: Singles
    """Stored by column, so that passes over all the rows use vector instructions."""
    last: Codes
    """One number: the last row in use."""


def new_tally(keys: int, columns: int) -> Tally:
    """The system only provides the pages that come into use."""
    row_of, listed, last = (np.zeros(size, dtype=np.int32) for size in (keys, keys + 2, 1))
    return Tally(row_of, listed, np.zeros((keys + 2, columns), dtype=np.float32, order="F"), last)


@step
def enter(tally: Tally, key: int) -> int:
    """The key's row, which is new if need be."""
    row: int = tally.row_of[key]
    if row == 0:
        row = tally.last[0] + 1
        tally.last[0], tally.row_of[key], tally.keys[row] = row, row, key
    return row


@step
def expect(tally: Tally, keys: Codes) -> None:
    """Start to load the keys' rows, so that the waits for memory overlap."""
    for key in keys:
        prefetch(tally.row_of, key)


@step
def clear(tally: Tally) -> None:
    for row in range(1, tally.last[0] + 1):
        tally.row_of[tally.keys[row]] = 0
    for column in range(tally.sums.shape[1]):
        used = tally.sums[: tally.last[0] + 1, column]
        for row in range(len(used)):
            used[row] = 0
    tally.last[0] = 0


class Podium(NamedTuple):
    """Room to order the rows of a tally."""

    scores: Singles
    bits: Codes
    """The same memory as `scores`."""
    places: Codes
    rows: Codes


def new_podium(keys: int) -> Podium:
    scores = np.zeros(keys + 1, dtype=np.float32)
    places, rows = (np.zeros(size, dtype=np.int32) for size in (_BUCKETS + 1, keys))
    return Podium(scores, scores.view(np.int32), places, rows)


@step
def order(podium: Podium, tally: Tally) -> int:
    """List the rows that score above zero, best first, and return how many there are.

    This is a counting sort on the floats' leading bits: linear in time, and blind to differences
    of about 1%, where the earlier row wins.
    """
    bits, places, end = podium.bits, podium.places, tally.last[0] + 1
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
            podium.rows[places[bucket]] = row
            places[bucket] += 1
    return count

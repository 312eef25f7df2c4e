"""Putting an accumulator's open rows in order of some score, in linear time, and searching."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes, Integers
from tagnet_spark.core.jit import step
from tagnet_spark.core.pages import lazy_zeros
from tagnet_spark.methods.ranker.kernels.accumulator import Accumulator, open_rows
from tagnet_spark.methods.ranker.kernels.corpus import Float32s

_BUCKETS = 512
_DROPPED_BITS = 18


class SortBuffer(NamedTuple):
    scores: Float32s
    """By row, and never negative."""
    bits: Codes
    """The same memory as `scores`. Such floats are ordered as their bits are."""
    places: NDArray[np.uint32]
    rows: NDArray[np.uint32]


def new_sort_buffer(keys: int) -> SortBuffer:
    scores = lazy_zeros(2 * keys + 2, np.float32)
    places, rows = np.zeros(_BUCKETS, np.uint32), lazy_zeros(keys, np.uint32)
    return SortBuffer(scores, scores.view(np.int32), places, rows)


@step
def order(buffer: SortBuffer, accumulator: Accumulator, most: int) -> int:
    """Start `buffer.rows` with the best rows that score above zero, and return how many.

    This is a counting sort on the floats' leading bits. It is blind to differences of up to 3%,
    and to any among scores under 1/65,536 of the highest. The earlier row wins those ties.
    """
    rows = open_rows(accumulator)
    bits, places, highest = buffer.bits[rows.start : rows.stop], buffer.places, np.int32(0)
    for at in range(len(bits)):
        highest = max(highest, bits[at])
    for bucket in range(_BUCKETS):
        places[bucket] = 0
    for at in range(len(bits)):
        places[_bucket(highest - bits[at])] += bits[at] > 0

    count, lowest = 0, 1
    for bucket in range(_BUCKETS):
        places[bucket], count = count, count + places[bucket]
        if count >= min(most, len(bits)):
            if bucket < _BUCKETS - 1:
                lowest = max(1, int(highest) + 1 - (bucket + 1 << _DROPPED_BITS))
            break
    for at in range(len(bits)):
        if bits[at] >= lowest:
            chosen = _bucket(highest - bits[at])
            buffer.rows[places[chosen]] = rows.start + at
            places[chosen] += 1
    return min(most, count)


@step
def _bucket(behind: int) -> np.uint32:
    return np.uint32(min(behind >> _DROPPED_BITS, _BUCKETS - 1))


@step
def search_sorted(ascending: Integers, value: int) -> int:
    """`np.searchsorted`, which would add seconds of compiling."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low

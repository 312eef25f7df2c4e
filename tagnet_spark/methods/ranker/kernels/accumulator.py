"""Running sums for the few users, groups, tags or documents that one query touches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.core.lanes import LANES, Lanes, Table, load, store
from tagnet_spark.core.pages import lazy_zeros

_LAST, _FROZEN = range(2)


class Accumulator(NamedTuple):
    """Keys get rows 1, 2, ... as they turn up. Row 0 stays zero and stands for all the others.

    Rows can be *frozen*. Adding to one makes an open copy, which shadows it until the copy is
    dropped. So all of an owner's queries build on what was found from their library, and a single
    look-up gives both.
    """

    row_of: NDArray[np.uint32]
    keys: Codes
    shadowed: NDArray[np.uint32]
    """The row that each row's key had before."""
    sums: Table
    ends: NDArray[np.int64]
    """The last row, and the last frozen one."""


def new_accumulator(keys: int) -> Accumulator:
    """There is room for every key to be both frozen and open, though a query touches few."""
    rows = 2 * keys + 2
    by_row = lazy_zeros(rows, np.int32), lazy_zeros(rows, np.uint32)
    sums = lazy_zeros(rows * LANES, np.float32).reshape(rows, LANES)
    return Accumulator(np.zeros(keys, np.uint32), *by_row, sums, np.zeros(2, np.int64))


@step
def add(accumulator: Accumulator, keys: Codes, values: Lanes) -> None:
    for key in keys:
        prefetch(accumulator.row_of, key)
    for key in keys:
        add_one(accumulator, key, values)


@step
def add_one(accumulator: Accumulator, key: int, values: Lanes) -> int:
    """Returns the key's row. Whether it is new is a coin toss, so there is no branch to guess."""
    row_of, keys, shadowed, sums, ends = accumulator
    before, spare = np.int64(row_of[np.uint32(key)]), ends[_LAST] + 1
    keys[np.uint64(spare)], shadowed[np.uint64(spare)] = key, before
    is_new = np.int64(before <= ends[_FROZEN])
    row: int = before + is_new * (spare - before)
    store(sums, row, 0, load(sums, before, 0) + values)
    row_of[np.uint32(key)], ends[_LAST] = row, spare - 1 + is_new
    return row


@step
def sums_of(accumulator: Accumulator, key: int) -> Lanes:
    return load(accumulator.sums, accumulator.row_of[np.uint32(key)], 0)


@step
def open_rows(accumulator: Accumulator) -> range:
    return range(accumulator.ends[_FROZEN] + 1, accumulator.ends[_LAST] + 1)


@step
def length(accumulator: Accumulator, lane: int) -> np.float32:
    """Of the vector that a lane of the open rows makes. It is never quite 0."""
    squares = np.float32(1e-9)
    for row in open_rows(accumulator):
        squares += accumulator.sums[row, lane] * accumulator.sums[row, lane]
    return np.float32(np.sqrt(squares))


@step
def scale(accumulator: Accumulator, factors: Lanes) -> None:
    for row in open_rows(accumulator):
        store(accumulator.sums, row, 0, load(accumulator.sums, row, 0) * factors)


@step
def freeze(accumulator: Accumulator) -> None:
    accumulator.ends[_FROZEN] = accumulator.ends[_LAST]


@step
def drop_open(accumulator: Accumulator) -> None:
    for row in open_rows(accumulator):
        key = np.uint32(accumulator.keys[np.uint64(row)])
        accumulator.row_of[key] = accumulator.shadowed[np.uint64(row)]
    accumulator.ends[_LAST] = accumulator.ends[_FROZEN]


@step
def clear(accumulator: Accumulator) -> None:
    for key in accumulator.keys[1 : accumulator.ends[_LAST] + 1]:
        accumulator.row_of[np.uint32(key)] = 0
    accumulator.ends[_LAST] = accumulator.ends[_FROZEN] = 0

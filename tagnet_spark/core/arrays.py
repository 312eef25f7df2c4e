"""Sorting, grouping and renumbering of integer arrays."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Codes: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.integer[Any]]
Integer = TypeVar("Integer", bound=np.integer[Any])

SPARSE_CODES = 32
"""Where codes span this many times their number, sorting them beats a table of all codes."""


def pack(high: Integers, low: Integers) -> Longs:
    """One key per pair of codes, ordered as the pairs are. `low` may be -1."""
    return (high.astype(np.int64) << 32) + low + 1


def unpack(keys: Longs) -> tuple[Codes, Codes]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32) - np.int32(1)


def starts_run(values: Integers) -> Mask:
    """Whether each value differs from the one before."""
    starts = np.ones(len(values), dtype=np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def run_bounds(values: Integers) -> Longs:
    """Where each run of equal values starts, and where the last one ends."""
    return np.append(np.flatnonzero(starts_run(values)), len(values))


def distinct(values: NDArray[Integer]) -> NDArray[Integer]:
    """The sorted distinct values. On long arrays, sorting beats `np.unique`'s hash table."""
    ordered = np.sort(values)
    return ordered.compress(starts_run(ordered))


def renumber(codes: Integers) -> tuple[Codes, Codes]:
    """The distinct codes in order, and each code's position among them. -1 stays -1."""
    width = int(codes.max(initial=-1)) + 2
    if width > SPARSE_CODES * len(codes):
        used = distinct(codes[codes >= 0]).astype(np.int32)
        return used, (np.searchsorted(used, codes, side="right") - 1).astype(np.int32)
    seen = np.zeros(width, dtype=np.bool_)
    seen[codes] = True
    used = np.flatnonzero(seen[:-1]).astype(np.int32)
    position = np.empty(len(seen), dtype=np.int32)
    position[used], position[-1] = np.arange(len(used)), -1
    return used, position[codes]


def find(ordered: Integers, values: Integers) -> Longs:
    """Each value's position in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1, dtype=np.int64)
    positions = np.searchsorted(ordered, values).clip(max=len(ordered) - 1)
    return np.where(ordered[positions] == values, positions, -1)


def spans(starts: Integers, ends: Integers) -> Longs:
    """The ranges from each start to its end, one after another."""
    sizes = (ends - starts).astype(np.int64)
    shifts = ends.astype(np.int64) - np.cumsum(sizes)
    return np.repeat(shifts, sizes) + np.arange(sizes.sum(), dtype=np.int64)


def split_sorted(ordered: NDArray[Integer], bounds: Longs) -> list[NDArray[Integer]]:
    """Cut a sorted array into the ranges from each bound up to the next."""
    return np.split(ordered, np.searchsorted(ordered, bounds[1:-1]))


def split_positions(parts: Integers, count: int) -> list[Longs]:
    """For each part below `count`, the positions that belong to it, in order."""
    # A stable sort of a narrow type is a radix sort.
    order = np.argsort(parts.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(parts, minlength=count))[:-1])

"""Turning sets inside out and cutting them short, in room that follows the result."""

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Integers, Longs, spans
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import narrow, offsets, owners


def invert(sets: Sets, among: slice) -> tuple[Sets, Longs]:
    """For each item in a range, the sets that hold it, and its positions in `sets.items`."""
    counts = np.zeros(among.stop - among.start, dtype=np.int64)
    _count_holding(sets.items, among.start, counts)
    indptr = offsets(counts)
    holding, positions = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int64)
    _list_holding(sets, among.start, indptr[:-1].copy(), holding, positions)
    return Sets(indptr, holding), positions


def positions_of(values: Codes, among: slice) -> Sets:
    """For each value in a range, where it occurs."""
    found = np.flatnonzero((values >= among.start) & (values < among.stop)).astype(np.int32)
    sizes = np.bincount(values[found] - among.start, minlength=among.stop - among.start)
    return Sets(offsets(sizes), found[np.argsort(values[found], kind="stable")])


def count_items(bags: Sets, width: int) -> csr_array:
    """How often each row has each item."""
    counts = bags.matrix(width).copy()
    counts.sum_duplicates()
    return counts


def lowest(indptr: Longs, keys: Integers, limit: int) -> tuple[Longs, Longs]:
    """The bounds and positions of each row's lowest 32-bit keys, in order."""
    order = np.argsort((owners(indptr).astype(np.int64) << 32) + keys, kind="stable")
    starts, sizes = indptr[:-1], np.diff(indptr).clip(max=limit)
    return narrow(offsets(sizes)), order[spans(starts, starts + sizes)]


def total_sizes(sets: Sets, labels: Codes, width: int) -> Longs:
    """The items of all the sets with each label."""
    totals = np.zeros(width, dtype=np.int64)
    _add_sizes(sets.indptr, labels, totals)
    return totals


@entry
def _add_sizes(indptr: Longs, labels: Codes, totals: Longs) -> None:
    for number, label in enumerate(labels):
        totals[label] += indptr[number + 1] - indptr[number]


@entry
def _count_holding(items: Codes, first: int, counts: Longs) -> None:
    for item in items:
        if 0 <= item - first < len(counts):
            counts[item - first] += 1


@entry
def _list_holding(sets: Sets, first: int, ends: Longs, holding: Codes, positions: Longs) -> None:
    for number in range(len(sets.indptr) - 1):
        for at in range(sets.indptr[number], sets.indptr[number + 1]):
            row = sets.items[at] - first
            if 0 <= row < len(ends):
                holding[ends[row]], positions[ends[row]] = number, at
                ends[row] += 1

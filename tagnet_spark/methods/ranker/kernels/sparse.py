"""Turning sets inside out and cutting them short, in room that follows the result."""

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Integers, Longs, spans
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, narrow, offsets, owners


def occurrences(values: Codes, among: slice) -> Longs:
    """Of each value in a range. `np.bincount` would first copy all the values to 64 bits."""
    counts = np.zeros(among.stop - among.start, dtype=np.int64)
    _count_holding(values, among.start, counts)
    return counts


def invert(sets: Sets, among: slice) -> tuple[Sets, Longs]:
    """For each item in a range, the sets that hold it, and its positions in `sets.items`."""
    indptr = offsets(occurrences(sets.items, among))
    holding, positions = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int64)
    _list_holding(sets, among.start, indptr[:-1].copy(), holding, positions)
    return Sets(indptr, holding), positions


def positions_of(values: Codes, among: slice) -> Sets:
    """For each value in a range, where it occurs."""
    return invert(Sets(narrow(np.arange(len(values) + 1)), values), among)[0]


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


def highest(indptr: Longs, weights: Float32s, limit: int) -> tuple[Longs, Longs]:
    """Likewise for the highest weights. Positive floats are ordered as their bits are."""
    return lowest(indptr, np.iinfo(np.int32).max - weights.view(np.int32), limit)


def merge_sets(sets: Sets, chosen: Sets, width: int) -> tuple[Longs, Codes, Float32s, Float32s]:
    """The union of each row's `chosen` sets, as bounds and items.

    With them come how many of the sets hold each item, and the sum of those sets' inverse roots.
    """
    room = int((sets.indptr[chosen.items + 1] - sets.indptr[chosen.items]).sum())
    merged = Sets(np.zeros(len(chosen.indptr), np.int64), np.empty(room, np.int32))
    sums = np.zeros((2, room), dtype=np.float32)
    _merge(sets, chosen, np.full(width, -1), merged, sums)
    end = merged.indptr[-1]
    return merged.indptr, merged.items[:end], sums[0, :end], sums[1, :end]


def total_sizes(sets: Sets, labels: Codes, width: int) -> Longs:
    """The items of all the sets with each label."""
    totals = np.zeros(width, dtype=np.int64)
    _add_sizes(sets.indptr, labels, totals)
    return totals


@entry
def _merge(sets: Sets, chosen: Sets, place_of: Longs, merged: Sets, sums: Float32s) -> None:
    end = 0
    for row in range(len(chosen.indptr) - 1):
        for number in chosen.items[chosen.indptr[row] : chosen.indptr[row + 1]]:
            items = sets.items[sets.indptr[number] : sets.indptr[number + 1]]
            for item in items:
                if place_of[item] < merged.indptr[row]:
                    place_of[item], merged.items[end], end = end, item, end + 1
                sums[0, place_of[item]] += 1
                sums[1, place_of[item]] += 1 / np.sqrt(len(items))
        merged.indptr[row + 1] = end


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

"""Class counts by value for every attribute, in bins that are refined where the rows are.

Counts, least and greatest values merge exactly, so the bins do not depend on the rows' order.
"""

from typing import NamedTuple, Self

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs, Mask, spans
from tagnet_spark.core.jit import kernel

SEARCHES = 128
ZOOM_BINS = 128
CROWDED = 4
"""A bin is cut up while it holds this many times its fair share of the rows."""


class Bins(NamedTuple):
    """Attribute `a` has the bins `indptr[a]:indptr[a + 1]`, in ascending order."""

    indptr: Longs
    upper: Floats
    """The greatest value that belongs in each bin."""

    @classmethod
    def by_sign(cls, width: int) -> Self:
        return cls(3 * np.arange(width + 1), np.tile([np.nextafter(0, -1), 0, np.inf], width))

    def owners(self) -> Longs:
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    def take(self, attributes: Longs) -> Self:
        starts, ends = self.indptr[attributes], self.indptr[attributes + 1]
        return type(self)(np.append(0, np.cumsum(ends - starts)), self.upper[spans(starts, ends)])


class BinCounts(NamedTuple):
    """What each bin holds."""

    counts: Longs
    low: Floats
    high: Floats

    def merge(self, other: Self) -> Self:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return type(self)(self.counts + other.counts, low, high)


class Histogram(NamedTuple):
    """Bins that all hold rows, each ending at the greatest value in it."""

    bins: Bins
    counts: Longs
    low: Floats

    def up_to(self, cuts: Longs) -> Longs:
        """For each of the given bins, the class counts in it and its attribute's lower ones."""
        running = np.cumsum(self.counts, axis=0)
        first = self.bins.indptr[self.bins.owners()[cuts]]
        return np.asarray(running[cuts] - running[first] + self.counts[first])


def tally(bins: Bins, attributes: Codes, values: Floats, labels: Codes, classes: int) -> BinCounts:
    """Count the cells of a table, each given with the class of its row."""
    size = len(bins.upper)
    found = BinCounts(
        np.zeros((size, classes), np.int64), np.full(size, np.inf), np.full(size, -np.inf)
    )
    _count(bins, attributes, values, labels, found)
    return found


@kernel
def _count(bins: Bins, attributes: Codes, values: Floats, labels: Codes, found: BinCounts) -> None:
    indptr, upper = bins
    counts, low, high = found
    steps, size = 0, 1
    for attribute in range(len(indptr) - 1):
        while indptr[attribute + 1] - indptr[attribute] > size:
            steps, size = steps + 1, 2 * size
    places, lasts = np.empty(SEARCHES, np.int64), np.empty(SEARCHES, np.int64)
    # Many binary searches advance together, so that none waits for the memory it reads.
    for start in range(0, len(values), SEARCHES):
        own = values[start : start + SEARCHES]
        for cell, attribute in enumerate(attributes[start : start + SEARCHES]):
            places[cell], lasts[cell] = indptr[attribute], indptr[attribute + 1] - 1
        for step in range(steps - 1, -1, -1):
            for cell in range(len(own)):
                probe = np.uint64(min(places[cell] + (1 << step) - 1, lasts[cell]))
                places[cell] += (upper[probe] < own[cell]) << step
        for cell in range(len(own)):
            place = places[cell]
            counts[place, labels[start + cell]] += 1
            low[place], high[place] = min(low[place], own[cell]), max(high[place], own[cell])


def with_zeros(bins: Bins, found: BinCounts, totals: Longs) -> BinCounts:
    """Add the cells that a sparse table leaves out, given the class counts of all its rows."""
    counts, low, high = found
    first = bins.indptr[:-1]
    unseen = totals - np.add.reduceat(counts, first)
    has_zeros = unseen.any(axis=1)
    zero = (first + np.add.reduceat(bins.upper < 0, first, dtype=np.int64))[has_zeros]
    counts[zero] += unseen[has_zeros]
    low[zero], high[zero] = np.minimum(low[zero], 0), np.maximum(high[zero], 0)
    return found


def compact(bins: Bins, found: BinCounts) -> Histogram:
    filled = found.low <= found.high
    indptr = np.append(0, np.cumsum(filled))[bins.indptr]
    return Histogram(Bins(indptr, found.high[filled]), found.counts[filled], found.low[filled])


def zoom(histogram: Histogram, cuts: Longs) -> Bins:
    """For each cut, fine bins across the two beside it, and one for all on either side."""
    low, high = histogram.low[cuts], histogram.bins.upper[cuts + 1]
    fine = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, ZOOM_BINS - 4)
    # The cut itself stays an edge, so the split can only get better.
    edges = [np.nextafter(low, -np.inf), fine, histogram.bins.upper[cuts], high, high + np.inf]
    return Bins(ZOOM_BINS * np.arange(len(cuts) + 1), np.sort(np.column_stack(edges)).ravel())


def refine(histogram: Histogram, resolution: int, geometric: bool) -> Bins | None:
    """Cut crowded bins into pieces of about 1/`resolution` of the non-zeros; None if none is.

    Equal steps resolve values far from zero, and equal ratios resolve heavy tails.
    """
    (indptr, high), counts, low = histogram
    rows = np.where((low == 0) & (high == 0), 0, counts.sum(axis=1))
    non_zeros = np.add.reduceat(rows, indptr[:-1])[histogram.bins.owners()]
    fair_shares = rows * resolution / non_zeros.clip(min=1)
    crowded: Mask = (low < high) & (fair_shares > CROWDED)
    if not crowded.any():
        return None
    pieces = np.where(crowded, np.minimum(np.ceil(fair_shares), 2 * rows), 1).astype(np.int64)
    source = np.repeat(np.arange(len(rows)), pieces)
    upper = high[source]
    cut = np.flatnonzero(source[:-1] == source[1:])
    start, end = low[source[cut]], upper[cut]
    # The first piece is the least value alone, so even neighbouring floats come apart.
    along = (cut - (np.cumsum(pieces) - pieces)[source[cut]]) / (pieces[source[cut]] - 1)
    if geometric:
        sizes = np.abs(start) ** (1 - along) * np.abs(end) ** along
        upper[cut] = np.copysign(sizes, start).clip(start, end)
    else:
        upper[cut] = start + (end - start) * along
    return Bins(np.append(0, np.cumsum(pieces))[indptr], upper)

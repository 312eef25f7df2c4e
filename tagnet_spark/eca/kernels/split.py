"""Where to split a numeric attribute: from its median, by Newton-Raphson on a smoothed gain.

A *cut* is the last bin on the low side. Counts come as bins by strata by classes, and the gain is
summed over the strata, so the same search serves an attribute alone or beside a partner.
"""

import numpy as np

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.core.jit import kernel
from tagnet_spark.eca.kernels.histogram import Histogram
from tagnet_spark.eca.kernels.information import information, informations

STEPS_PER_WIDTH = 5
FINEST_WIDTH = 0.25


@kernel
def find_cuts(indptr: Longs, counts: Longs) -> tuple[Longs, Longs]:
    """Each attribute's cut at the median, and the best one met from there, which is no worse."""
    medians, bests = indptr[:-1].copy(), indptr[:-1].copy()
    for attribute in range(len(medians)):
        own = counts[indptr[attribute] : indptr[attribute + 1]]
        if len(own) > 2:
            running = _running(own)
            median = _median(running)
            medians[attribute] += median
            bests[attribute] += _climb(own, running, median)
    return medians, bests


def best_cuts(histogram: Histogram, totals: Longs) -> Longs:
    """Each attribute's best cut, from a scan of them all."""
    gains = informations(histogram.up_to(np.arange(len(histogram.low))), totals).round(6)
    return np.lexsort((-gains, histogram.bins.owners()))[histogram.bins.indptr[:-1]]


@kernel
def _running(counts: Longs) -> Longs:
    running = counts.copy()
    cells, stride = running.ravel(), counts[0].size
    for cell in range(stride, len(cells)):
        cells[cell] += cells[cell - stride]
    return running


@kernel
def _median(running: Longs) -> int:
    rows, cut = running[-1].sum(), 0
    while cut < len(running) - 2 and running[cut].sum() + running[cut + 1].sum() < rows:
        cut += 1
    return cut


@kernel
def _climb(counts: Longs, running: Longs, median: int) -> int:
    """Wide smoothing finds the right hill, and narrower and narrower smoothing its top."""
    last = len(counts) - 2
    best, highest = median, _gain(running, median)
    point, width = median + 0.5, max(len(counts) / 8, 0.5)
    sums = np.empty((3, counts.shape[1], counts.shape[2]))
    while width >= FINEST_WIDTH:
        for _ in range(STEPS_PER_WIDTH):
            slope, curve = _derivatives(counts, running[-1], point, width, sums)
            # Newton's step leads uphill only where the curve bends down.
            step = min(abs(slope / curve), width) if curve < 0 else width
            point += step if slope >= 0 else -step
            point = min(max(point, 0.5), last + 0.5)
            for cut in range(max(int(point) - 2, 0), min(int(point) + 2, last) + 1):
                gain = _gain(running, cut)
                if gain > highest + 1e-9:
                    best, highest = cut, gain
            if step < 0.05 * width:
                break
        width /= 2
    return best


@kernel
def _gain(running: Longs, cut: int) -> float:
    gain = 0.0
    for stratum in range(running.shape[1]):
        gain += information(running[cut, stratum], running[-1, stratum])
    return gain


@kernel
def _derivatives(
    counts: Longs, totals: Longs, point: float, width: float, sums: Floats
) -> tuple[float, float]:
    """The gain's first two derivatives, when bins fade from one side to the other logistically."""
    sums.fill(0)
    for place in range(len(counts)):
        share = 1 / (1 + np.exp(min((place - point) / width, 50.0)))
        rise = share * (1 - share) / width
        bend = rise * (1 - 2 * share) / width
        for stratum in range(len(totals)):
            for label in range(totals.shape[1]):
                count = counts[place, stratum, label]
                sums[0, stratum, label] += count * share
                sums[1, stratum, label] += count * rise
                sums[2, stratum, label] += count * bend
    slope = curve = 0.0
    for stratum in range(len(totals)):
        lows, rises, bends = sums[0, stratum], sums[1, stratum], sums[2, stratum]
        for label in range(len(lows)):
            first, second = _term(lows[label], rises[label], bends[label], totals[stratum, label])
            slope, curve = slope + first, curve + second
        first, second = _term(lows.sum(), rises.sum(), bends.sum(), totals[stratum].sum())
        slope, curve = slope - first, curve - second
    return slope, curve


@kernel
def _term(low: float, rise: float, bend: float, total: int) -> tuple[float, float]:
    """The derivatives of xlogx(low) + xlogx(total - low), given those of `low`."""
    low, high = max(low, 1e-9), max(total - low, 1e-9)
    odds = np.log(low / high)
    return rise * odds, bend * odds + rise * rise * (1 / low + 1 / high)

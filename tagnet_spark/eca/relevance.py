"""Step 1: what each attribute says about the class by itself."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc

from tagnet_spark.core.arrays import Floats, Longs, Mask
from tagnet_spark.eca.binning import Classified, count_in
from tagnet_spark.eca.kernels.histogram import ZOOM_BINS, Histogram, zoom
from tagnet_spark.eca.kernels.information import discoveries, entropy, g_statistic, informations
from tagnet_spark.eca.kernels.split import best_cuts, find_cuts
from tagnet_spark.eca.table import STATISTIC_CELLS, RowBlock

SEARCH_TRIALS = 24
"""Neighbouring cuts give much the same gain, so a search is worth at most this many tries."""
TESTABLE_ROWS = 3
WORTH_SHARPENING, ZOOMS = 0.01, 2


@dataclass(frozen=True)
class Relevance:
    varies: Mask
    gain: Floats
    """I(attribute; class) / H(class) at the best split."""
    point: Floats
    """The greatest value on the low side of the best split."""
    evidence: Floats
    """The G statistic, less what searching for the split could have added by luck."""
    chance: Floats
    """The probability of such evidence from noise."""
    median: Floats
    low_side: Longs
    """The class counts up to the median."""
    smaller_side: Longs

    def beyond_chance(self, false_share: float) -> Mask:
        # Attributes too rare to pass would only raise the bar for the others.
        tests = max(1, int(np.count_nonzero(self.smaller_side >= TESTABLE_ROWS)))
        return self.varies & discoveries(self.chance, tests, false_share)


def measure_relevance(data: Classified, histogram: Histogram) -> Relevance:
    (indptr, upper), totals = histogram.bins, data.totals
    medians, bests = find_cuts(indptr, histogram.counts[:, None, :])
    at_median, at_best = histogram.up_to(medians), histogram.up_to(bests)
    cuts = np.diff(indptr) - 1
    searched = g_statistic(at_best, totals) - 2 * np.log(cuts.clip(1, SEARCH_TRIALS))
    # Rounded, so that attributes which tie on paper are ranked by position.
    evidence = np.maximum(g_statistic(at_median, totals), searched).clip(min=0).round(6)
    found = Relevance(
        varies=cuts > 0,
        gain=np.where(cuts > 0, informations(at_best, totals) / entropy(totals), 0),
        point=upper[bests],
        evidence=evidence,
        chance=chdtrc(len(totals) - 1, evidence),
        median=upper[medians],
        low_side=at_median,
        smaller_side=np.minimum(at_median.sum(axis=1), (totals - at_median).sum(axis=1)),
    )
    promising = np.flatnonzero(found.chance < WORTH_SHARPENING)
    _sharpen(data, histogram, promising, bests[promising], found)
    return found


def _sharpen(
    data: Classified, histogram: Histogram, attributes: Longs, cuts: Longs, found: Relevance
) -> None:
    """The best split may lie inside one of the two bins beside the cut, so look closer there."""
    most = STATISTIC_CELLS // (ZOOM_BINS * len(data.totals))
    for _ in range(ZOOMS):
        blurred = histogram.low < histogram.bins.upper
        chosen = np.flatnonzero(blurred[cuts] | blurred[cuts + 1])
        chosen = chosen[np.argsort(-found.evidence[attributes[chosen]], kind="stable")[:most]]
        if not len(chosen):
            return
        attributes = attributes[chosen]
        own = data.table.map(partial(RowBlock.columns, attributes=attributes))
        histogram = count_in(zoom(histogram, cuts[chosen]), Classified(own, data.totals))
        cuts = best_cuts(histogram, data.totals)
        gain = informations(histogram.up_to(cuts), data.totals) / entropy(data.totals)
        found.gain[attributes], found.point[attributes] = gain, histogram.bins.upper[cuts]

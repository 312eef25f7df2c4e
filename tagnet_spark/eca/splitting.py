"""Step 2: attributes that matter because splitting the rows on them raises another's gain."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.eca.binning import Classified
from tagnet_spark.eca.kernels.histogram import BinCounts, Histogram, tally, with_zeros
from tagnet_spark.eca.kernels.information import entropy, information
from tagnet_spark.eca.kernels.pairs import PairCounts, Partners, credit, sample_rows
from tagnet_spark.eca.kernels.split import find_cuts
from tagnet_spark.eca.relevance import Relevance
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.table import STATISTIC_CELLS, LabelledTable, RowBlock

Form = Literal["exhaustive", "randomised"]

FALSE_ALARM = 0.05
"""The probability that any pair of noise attributes passes."""
MIN_SIDE_ROWS = 8
MIN_PARTNERS = 32
MIN_SAMPLE_ROWS = 20_000
PAIR_VISITS = 2e10
"""The randomised form samples rows to keep to about this many visits of a pair in a row."""


@dataclass(frozen=True)
class Splitting:
    form: Form
    gain: Floats
    """(I(partner; class | attribute) - I(partner; class)) / H(class), for the best partner."""
    partner: Longs
    """-1 if no partner gained."""
    point: Floats
    evidence: Floats
    """The G statistic where it is beyond chance, and otherwise zero."""


def measure_splitting(
    data: Classified, histogram: Histogram, relevance: Relevance, settings: EcaSettings
) -> Splitting:
    classes, width = len(data.totals), len(relevance.gain)
    tried = np.flatnonzero(relevance.smaller_side >= MIN_SIDE_ROWS)
    form, partners, share = _plan(tried, relevance, data.totals, settings)
    found = Splitting(
        form, np.zeros(width), np.full(width, -1), relevance.median.copy(), np.zeros(width)
    )
    if len(tried) < 2:
        return found
    sides = data.table.map(partial(_sides, tried, relevance.median, share, settings.eca_seed))
    best, totals = _best_partners(sides, len(tried), partners, classes)
    pairs = min(len(tried) * len(partners), len(tried) * (len(tried) - 1) // 2)
    # Given one split, the other has a degree of freedom per class, less one, on each side.
    by_chance = chdtri(2 * (classes - 1), FALSE_ALARM / pairs)
    found.gain[tried] = best.synergy / max(entropy(totals), 1e-9)
    found.partner[tried] = np.where(best.partner < 0, -1, tried[best.partner])
    found.evidence[tried] = np.where(2 * best.synergy > by_chance, 2 * best.synergy, 0).round(5)
    _move_points(data, histogram, relevance, found)
    return found


def _plan(
    tried: Longs, relevance: Relevance, totals: Longs, settings: EcaSettings
) -> tuple[Form, Longs, float]:
    """The form, the partners as positions in `tried`, and the share of rows to look at."""
    rows, count = int(totals.sum()), len(tried)
    affordable = max(MIN_PARTNERS, STATISTIC_CELLS // max(1, count * len(totals)))
    low = relevance.low_side[tried].sum(axis=1)
    marked = np.where(relevance.median[tried] < 0, low, rows - low)
    small = count <= affordable and float(marked.sum()) ** 2 / rows <= PAIR_VISITS
    if settings.eca_form == "exhaustive" or (settings.eca_form == "auto" and small):
        return "exhaustive", np.arange(count), 1.0
    # Half are the most relevant; the rest are drawn by how evenly they split the rows.
    race = np.random.default_rng(settings.eca_seed).exponential(size=count)
    race /= relevance.smaller_side[tried]
    race[np.argsort(-relevance.evidence[tried], kind="stable")[: affordable // 2]] = 0
    partners = np.sort(np.argsort(race, kind="stable")[:affordable])
    visits = float(marked.sum()) * float(marked[partners].sum()) / rows
    return "randomised", partners, max(PAIR_VISITS / max(visits, 1), MIN_SAMPLE_ROWS / rows)


def _sides(attributes: Longs, points: Floats, share: float, seed: int, block: RowBlock) -> RowBlock:
    """Mark the cells that lie across the split from zero, so that a sparse table stays sparse."""
    values = block.values
    cut = points.take(values.indices)
    marked = csr_array(
        ((values.data > cut) != (cut < 0), values.indices, values.indptr), values.shape
    )
    sides = marked[:, attributes]
    sides.eliminate_zeros()
    sides.data = sides.data.astype(np.float32)
    if share >= 1:
        return RowBlock(sides, block.labels)
    rows = sample_rows(sides, share, seed)
    return RowBlock(sides[rows], block.labels[rows])


def _best_partners(
    sides: LabelledTable, width: int, partners: Longs, classes: int
) -> tuple[Partners, Longs]:
    def count(batch: Longs, block: RowBlock) -> PairCounts:
        return PairCounts.of(block.values, block.labels, classes, batch)

    best = Partners(np.zeros(width), np.full(width, -1))
    passes = min(ceil(width * len(partners) * classes / STATISTIC_CELLS), len(partners))
    for batch in np.array_split(partners, passes):
        counts = sides.total(partial(count, batch), PairCounts.merge)
        credit(counts, batch, best)
    return best, counts.totals


def _move_points(
    data: Classified, histogram: Histogram, relevance: Relevance, found: Splitting
) -> None:
    """Search again for the splits of numeric attributes that passed, now beside their partners."""
    numeric = np.flatnonzero((found.evidence > 0) & (np.diff(histogram.bins.indptr) > 2))
    if not len(numeric):
        return
    classes, partners, bins = len(data.totals), found.partner[numeric], histogram.bins.take(numeric)
    points = relevance.median[partners]

    def count(block: RowBlock) -> BinCounts:
        own = block.columns(numeric)
        attributes = own.values.indices.astype(np.int32, copy=False)
        strata = np.zeros(len(attributes), dtype=np.int32)
        if len(attributes):
            beside = block.columns(partners).values.sorted_indices()
            rows = own.per_cell(np.arange(len(own.labels)))
            strata[beside[rows, attributes] > points[attributes]] = classes
        labels = own.per_cell(own.labels) + strata
        return tally(bins, attributes, own.values.data, labels, 2 * classes)

    low = relevance.low_side[partners]
    totals = np.hstack([low, data.totals - low])
    counts = with_zeros(bins, data.table.total(count, BinCounts.merge), totals).counts
    cuts = find_cuts(bins.indptr, counts.reshape(-1, 2, classes))[1]
    below = Histogram(bins, counts, bins.upper).up_to(cuts).reshape(-1, 2, classes)
    for attribute, cut, side, whole in zip(
        numeric, cuts, below, totals.reshape(below.shape), strict=True
    ):
        raised = sum(map(information, side, whole)) - information(side.sum(axis=0), data.totals)
        if (gain := raised / entropy(data.totals)) > found.gain[attribute]:
            found.gain[attribute], found.point[attribute] = gain, bins.upper[cut]

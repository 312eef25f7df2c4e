"""Which attributes and components to keep: by the four thresholds, or for a given width."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Floats, Longs, Mask
from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.binning import Classified
from tagnet_spark.eca.compression import Component, Goal, compress, pool
from tagnet_spark.eca.kernels.histogram import Histogram
from tagnet_spark.eca.model import Reason
from tagnet_spark.eca.redundancy import MAX_CLUSTER, ScaledColumns, cluster
from tagnet_spark.eca.relevance import Relevance
from tagnet_spark.eca.settings import DEFAULT_GAIN, EcaSettings
from tagnet_spark.eca.splitting import Splitting

# Shares of false discoveries. Noise in the pool, whose loadings follow the training labels, would
# mislead the next model, so it is strict; noise in a cluster of fixed width only dilutes it.
STRICT, LENIENT = 0.01, 0.2
LEAST_WEIGHT = 1e-3
SUPPORT_SIGMAS = 4
"""An attribute with no gain of its own joins a leader that it tracks by this many errors."""


class Measured(NamedTuple):
    data: Classified
    histogram: Histogram
    relevance: Relevance
    splitting: Splitting

    def strength(self) -> Floats:
        return np.maximum(self.relevance.evidence, self.splitting.evidence)

    def strongest_first(self, chosen: Mask) -> Longs:
        attributes = np.flatnonzero(chosen)
        return attributes[np.argsort(-self.strength()[attributes], kind="stable")]


class Allocation(NamedTuple):
    reasons: Longs
    attributes: Longs
    columns: ScaledColumns
    components: list[Component]
    """Their members are positions in `attributes`."""


def by_thresholds(measured: Measured, settings: EcaSettings, seed: int | None) -> Allocation:
    data, histogram, relevance, splitting = measured
    least = DEFAULT_GAIN if settings.threshold_a is None else settings.threshold_a
    relevant = above = relevance.gain > least
    if settings.threshold_a is None:
        relevant = above & relevance.beyond_chance(STRICT)
    splits = (splitting.gain > settings.threshold_b) & (splitting.evidence > 0)
    reasons = np.select(
        [relevant, splits, above],
        [Reason.RELEVANT, Reason.SPLITS, Reason.WITHIN_CHANCE],
        Reason.BELOW_THRESHOLDS,
    )
    attributes = measured.strongest_first(relevant | splits)
    if not len(attributes):
        if settings.threshold_a is not None:
            raise InputError(
                f"no attribute passes the thresholds: the best gain is {relevance.gain.max():.3g}"
                f" against threshold a = {least:g}, and no split beats chance and threshold"
                f" b = {settings.threshold_b:g}. Lower them, or ask for a number of components"
            )
        attributes = measured.strongest_first(relevance.varies)[:1]
        reasons[attributes] = Reason.BEST_AVAILABLE
    count = len(attributes)
    columns = ScaledColumns.of(data, histogram, attributes)
    clusters = cluster(columns, settings.threshold_c, np.zeros(count), count)
    goal = Goal(settings.threshold_d, count, seed)
    return Allocation(
        reasons, attributes, columns, compress(columns, clusters, np.ones(count), goal)
    )


def by_width(measured: Measured, width: int, threshold_c: float, seed: int | None) -> Allocation:
    """Share the strongest attributes among `width` clusters, each weighted by its evidence."""
    data, histogram, relevance, splitting = measured
    certain, likely = relevance.beyond_chance(STRICT), relevance.beyond_chance(LENIENT)
    splits = splitting.evidence > 0
    ranked = measured.strongest_first(relevance.varies)
    count = min(len(ranked), max(MAX_CLUSTER, 2 * width))
    attributes = ranked[(np.arange(len(ranked)) < count) | certain[ranked]]
    columns = ScaledColumns.of(data, histogram, attributes)
    found = []
    if np.count_nonzero(certain) > width:
        found = pool(columns, np.flatnonzero(certain[attributes]), data.totals, (width + 1) // 2)
    if room := width - len(found):
        signal = (likely | splits)[attributes[:count]]
        floors = np.where(signal, 0, SUPPORT_SIGMAS / np.sqrt(columns.rows))
        clusters = cluster(columns, threshold_c, floors, room)
        weights = measured.strength()[attributes] + LEAST_WEIGHT
        spare = room - sum(int(signal[members[0]]) for members in clusters)
        parts = compress(columns, clusters, weights, Goal(1, 1 + max(spare, 0), seed))
        found += _in_order_of_use(parts, signal, weights)[:room]
    reasons = np.full(len(splits), Reason.OUTRANKED)
    reasons[attributes[np.concatenate([part.members for part in found])]] = Reason.SUPPORTS
    reasons[attributes[[part.members[0] for part in found]]] = Reason.BEST_AVAILABLE
    used = reasons != Reason.OUTRANKED
    reasons[used & splits] = Reason.SPLITS
    reasons[used & (certain | (likely & ~splits))] = Reason.RELEVANT
    return Allocation(reasons, attributes, columns, found)


def _in_order_of_use(parts: list[Component], signal: Mask, weights: Floats) -> list[Component]:
    """Each cluster's first component, then the others, then its members alone, and noise last.

    Trees gain from seeing the signal along more axes, and lose by every column of noise.
    """
    firsts, others, alone, noise = tiers = tuple(list[Component]() for _ in range(4))
    for before, part in zip([None, *parts], parts, strict=False):
        if not signal[part.members[0]]:
            noise.append(part)
        elif before and before.cluster == part.cluster:
            others.append(part)
        else:
            firsts.append(part)
            for member in part.members[signal[part.members]] if len(part.members) > 1 else ():
                one = np.array([member])
                alone.append(Component(part.cluster, one, np.ones(1), weights[member], 0.0))
    return [part for tier in tiers for part in sorted(tier, key=lambda p: -round(p.worth, 4))]

"""Step 4: an SVD of each cluster, and the components that span clusters."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Floats, Longs, run_bounds
from tagnet_spark.eca.kernels.algebra import cross, fix_signs, randomised_axes
from tagnet_spark.eca.kernels.clusters import leading_axes
from tagnet_spark.eca.redundancy import ScaledColumns
from tagnet_spark.eca.table import RowBlock

POOL = -1
PACK = 64


class Component(NamedTuple):
    cluster: int
    """Or POOL."""
    members: Longs
    loadings: Floats
    """On the standardised members; of unit length."""
    worth: float
    """The weighted variance along it."""
    variance_share: float
    """How much of the variance of its cluster's standardised members it can restore."""


class Goal(NamedTuple):
    """A cluster's components stop at this share of its variance, or at this many."""

    share: float
    most: int
    seed: int | None
    """None asks for the exact SVD."""


def compress(
    columns: ScaledColumns, clusters: list[Longs], weights: Floats, goal: Goal
) -> list[Component]:
    """Every cluster's components, where a column's variance counts `weights` times."""
    correlate = columns.correlator()
    several = [(at, members) for at, members in enumerate(clusters) if len(members) > 1]
    # Small clusters share a product, whose fixed cost would otherwise be most of the fit's.
    bounds = run_bounds(np.cumsum([len(members) for _, members in several], dtype=int) // PACK)
    packs = [[members for _, members in several[start:end]] for start, end in pairwise(bounds)]

    def products(block: RowBlock) -> Iterator[Floats]:
        by_column = block.values.tocsc()
        for pack in packs:
            own = by_column[:, np.concatenate(pack)].tocsr()
            product = cross(own, own)
            for start, end in pairwise(accumulate(map(len, pack), initial=0)):
                yield product[start:end, start:end].copy()

    def decompose(index: int, summed: Floats) -> list[Component]:
        at, members = several[index]
        correlations = correlate(summed, members, members)
        return _components(at, members, correlations, weights[members], goal)

    found = [
        Component(at, members, np.ones(1), weights[members[0]], 1.0)
        for at, members in enumerate(clusters)
        if len(members) == 1
    ]
    if several:
        found += (
            part for parts in columns.table.decide_each(products, decompose) for part in parts
        )
    return sorted(found, key=lambda component: component.cluster)


def pool(columns: ScaledColumns, members: Longs, totals: Longs, most: int) -> list[Component]:
    """An SVD of the variance between classes, which adds up many weak, uncorrelated attributes."""
    between = columns.class_means[members] * np.sqrt(totals / totals.sum())
    vectors, sizes, _ = np.linalg.svd(between, full_matrices=False)
    # The greatest singular value of noise of this shape, with a margin for having been selected.
    noise = 2 * (np.sqrt(len(members)) + np.sqrt(len(totals) - 1)) ** 2 / columns.rows
    count = min(most, int(np.count_nonzero(sizes**2 > noise)))
    return [Component(POOL, members, axis, np.inf, np.nan) for axis in fix_signs(vectors).T[:count]]


def _components(
    at: int, members: Longs, correlations: Floats, weights: Floats, goal: Goal
) -> list[Component]:
    scales = np.sqrt(weights)[:, None]
    covariance, share = np.ascontiguousarray(correlations * scales * scales.T), float(goal.share)
    if goal.seed is None:
        variances, vectors = leading_axes(covariance, share, np.trace(covariance), goal.most)
    else:
        variances, vectors = randomised_axes(covariance, share, goal.most, goal.seed)
    shares = variances * ((vectors / scales) ** 2).sum(axis=0) / len(members)
    loadings = fix_signs(vectors * scales)
    loadings /= np.linalg.norm(loadings, axis=0)
    return [
        Component(at, members, *parts) for parts in zip(loadings.T, variances, shares, strict=True)
    ]

"""Steps 3 and 4 on plain matrices, for the estimator and the recommender alike.

Attributes come strongest first. One that resembles no leader becomes a leader, and every other
follows the leader that it resembles most. Members are compared with the leader itself, so a chain
of weak links joins nothing. Each cluster is then replaced by its leading principal axes.
"""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.core.jit import kernel

NEGLIGIBLE_SHARE = 1e-9
_CORRELATION_SCALE = 1e9


class Membership(NamedTuple):
    """For each attribute, the closest of the leaders so far."""

    cluster: Longs
    closeness: Floats
    """The absolute correlation with that leader: infinite for the leader, and -1 before any."""


class Axes(NamedTuple):
    """A covariance matrix's leading eigenvalues, greatest first, and their vectors as columns."""

    variances: Floats
    vectors: Floats


@kernel
def no_clusters(attributes: int) -> Membership:
    return Membership(np.zeros(attributes, np.int64), np.full(attributes, -1.0))


@kernel
def add_leaders(
    membership: Membership,
    clusters: int,
    most: int,
    candidates: Longs,
    correlations: Floats,
    threshold: float,
) -> int:
    """Make leaders of the candidates that resemble none; return the new number of clusters.

    `correlations` has a row for each candidate, and a column for each attribute.
    """
    cluster, closeness = membership
    for row, candidate in enumerate(candidates):
        if clusters < most and closeness[candidate] <= threshold:
            for attribute, correlation in enumerate(correlations[row]):
                # Rounded, so that the stronger of two leaders that are equally close wins.
                alike = np.rint(abs(correlation) * _CORRELATION_SCALE) / _CORRELATION_SCALE
                alike = np.inf if attribute == candidate else alike
                if alike > closeness[attribute]:
                    cluster[attribute], closeness[attribute] = clusters, alike
            clusters += 1
    return clusters


@kernel
def leading_axes(covariance: Floats, share: float, whole: float, most: int) -> Axes:
    """The fewest principal axes whose variances reach a share of `whole`, but at most `most`."""
    values, vectors = np.linalg.eigh(covariance)
    size, count, wanted = len(values), 1, (share - NEGLIGIBLE_SHARE) * whole - values[-1]
    while wanted > 0 and count < min(most, size):
        count += 1
        wanted -= values[size - count]
    return Axes(values[::-1][:count], vectors[:, ::-1][:, :count])

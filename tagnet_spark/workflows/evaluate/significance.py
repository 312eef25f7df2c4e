"""Means over targets, with standard errors that treat each user as one observation.

A user is a target in every split, often with the same group. Counting those as independent would
shrink the intervals with each split added, though no new user was seen.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from tagnet_spark.core.arrays import Floats

CONFIDENCE = 0.95


class Moments(NamedTuple):
    """Sums over users, so that shards' moments add up. Each has a value per estimated mean."""

    users: Floats
    totals: Floats
    counts: Floats
    total_squares: Floats
    count_squares: Floats
    products: Floats

    @staticmethod
    def of(totals: Floats, counts: Floats) -> "Moments":
        """From each user's sum of values and number of values, along the first axis."""
        terms = counts > 0, totals, counts, totals**2, counts**2, totals * counts
        return Moments(*(term.sum(axis=0, dtype=np.float64) for term in terms))

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*map(np.add, self, other))

    def mean(self) -> Floats:
        """NaN where there is no value."""
        return self.totals / np.where(self.counts > 0, self.counts, np.nan)

    def error(self) -> Floats:
        """The cluster-robust standard error of the mean; NaN with fewer than two users."""
        mean = self.mean()
        residual = self.total_squares - 2 * mean * self.products + mean**2 * self.count_squares
        return np.asarray(
            np.sqrt(residual.clip(min=0) * self.users / self._freedom()) / self.counts
        )

    def margin(self) -> Floats:
        """Half the width of the confidence interval."""
        return np.asarray(stats.t.ppf((1 + CONFIDENCE) / 2, self._freedom()) * self.error())

    def p_value(self) -> Floats:
        """Of a two-sided t-test that the mean is zero."""
        t = np.abs(self.mean()) / np.maximum(self.error(), 1e-100)
        return np.asarray(2 * stats.t.sf(t, self._freedom()))

    def _freedom(self) -> Floats:
        return np.where(self.users > 1, self.users - 1, np.nan)


def holm(p_values: Floats) -> Floats:
    """Adjust p-values for having made that many tests."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)

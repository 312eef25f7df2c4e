"""Recent popularity: a count of posts in which each one fades with its age."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from tagnet_spark.core.arrays import Floats, Integers, Longs
from tagnet_spark.corpus.rows import NO_TIME

DAY = 86_400_000_000
"""In microseconds."""
MISDATED_SHARE = 0.001
"""The present is set before this share of the posts, so that a wrong date cannot age the rest."""
RESOLUTION = 2.0**-20
"""Weights are multiples of this, so that their sums are exact in any order."""


class Decay(NamedTuple):
    """How much a post counts, given its time."""

    present: int
    """The day from which on a post counts in full."""
    median: int
    """The day that stands in for a missing time."""
    half_life: float

    @classmethod
    def of(cls, days: Counter[int], half_life: float) -> Self:
        """From the number of posts on each day, as `count_days` gives it."""
        if not days:
            return cls(0, 0, half_life)
        ordered = sorted(days)
        so_far = np.cumsum([days[day] for day in ordered])
        present, median = np.searchsorted(so_far, so_far[-1] * np.array([1 - MISDATED_SHARE, 0.5]))
        return cls(ordered[present], ordered[median], half_life)

    def weights(self, times: Longs) -> Floats:
        """At most 1, and never 0."""
        days = np.where(times == NO_TIME, self.median, times // DAY)
        faded = np.exp2(-(self.present - days).clip(min=0) / self.half_life)
        return np.asarray(np.rint(faded / RESOLUTION).clip(min=1) * RESOLUTION)


class Sums(NamedTuple):
    """A total for each of some ascending keys."""

    keys: Longs
    values: Longs

    @classmethod
    def of(cls, keys: Integers) -> Self:
        """Each key counts 1."""
        own, counts = np.unique_counts(keys)
        return cls(own.astype(np.int64), counts)

    @classmethod
    def total(cls, pieces: Iterable[Self]) -> Self:
        keys, values = map(np.concatenate, zip(*pieces, strict=True))
        own, positions = np.unique_inverse(keys)
        return cls(own, np.bincount(positions, values).astype(np.int64))

    def split(self, bounds: Longs) -> list["Sums"]:
        """The totals of the keys from each bound up to the next."""
        cuts = np.searchsorted(self.keys, bounds[1:-1])
        return list(map(Sums, np.split(self.keys, cuts), np.split(self.values, cuts)))

    def highest(self, count: int) -> "Sums":
        """Of equal totals, the lower key stays."""
        kept = np.sort(np.argsort(-self.values, kind="stable")[:count])
        return Sums(self.keys[kept], self.values[kept])


def count_days(times: Longs) -> Counter[int]:
    days, counts = np.unique_counts(times[times != NO_TIME] // DAY)
    return Counter(dict(zip(days.tolist(), counts.tolist(), strict=True)))

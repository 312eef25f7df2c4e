"""Splitting power: how much splitting the rows on one attribute raises another's gain.

I(q; class | m) - I(q; class) is symmetric in m and q, so one number credits both.
"""

from operator import add
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Floats, Longs
from tagnet_spark.core.jit import kernel
from tagnet_spark.eca.kernels.algebra import cross
from tagnet_spark.eca.kernels.information import entropy, informations, xlogx


class PairCounts(NamedTuple):
    """Rows on the marked side of the splits, by class."""

    both: Codes
    """Classes by attributes by partners."""
    single: Longs
    """Attributes by classes."""
    totals: Longs

    @classmethod
    def of(cls, sides: csr_array, labels: Codes, classes: int, partners: Longs) -> Self:
        both = np.empty((classes, sides.shape[1], len(partners)), dtype=np.int32)
        single = np.empty((sides.shape[1], classes), dtype=np.int64)
        for label in range(classes):
            rows = sides[labels == label]
            both[label] = cross(rows, rows[:, partners])
            single[:, label] = np.bincount(rows.indices, minlength=rows.shape[1])
        return cls(both, single, np.bincount(labels, minlength=classes))

    def merge(self, other: Self) -> Self:
        return type(self)(*map(add, self, other))


class Partners(NamedTuple):
    """The best that has been found for each attribute."""

    synergy: Floats
    partner: Longs


@kernel
def credit(counts: PairCounts, partners: Longs, best: Partners) -> None:
    """Improve `best` with the pairs of every attribute and some partners."""
    both, single, totals = counts
    synergy, partner = best
    prior, alone = entropy(totals), informations(single, totals)
    for first in range(len(single)):
        for column, second in enumerate(partners):
            shared = only_first = only_second = neither = 0
            left = 0.0  # the entropy of the class once both splits are known
            for label in range(len(totals)):
                a = both[label, first, column]
                b, c = single[first, label] - a, single[second, label] - a
                d = totals[label] - a - b - c
                left -= xlogx(a) + xlogx(b) + xlogx(c) + xlogx(d)
                shared, only_first = shared + a, only_first + b
                only_second, neither = only_second + c, neither + d
            left += xlogx(shared) + xlogx(only_first) + xlogx(only_second) + xlogx(neither)
            raised = prior - left - alone[first] - alone[second]
            # The margin leaves ties to the earlier pair, whatever the rounding.
            if raised > synergy[first] + 1e-6:
                synergy[first], partner[first] = raised, second
            if raised > synergy[second] + 1e-6:
                synergy[second], partner[second] = raised, first


def sample_rows(sides: csr_array, share: float, seed: int) -> Longs:
    """Choose rows by a hash of their cells, so that order and partitioning do not matter.

    Equal rows are chosen together. The class has no say, so it depends on them as in the whole.
    """
    salts = np.random.default_rng(seed).integers(1 << 64, size=sides.shape[1], dtype=np.uint64)
    running = np.append(np.uint64(0), np.cumsum(salts[sides.indices]))
    hashes = np.diff(running[sides.indptr]) + salts[0]
    return np.flatnonzero(hashes < share * 2.0**64)

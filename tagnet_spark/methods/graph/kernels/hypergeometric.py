"""How unlikely it is that sets of `a` and `b` among `total` things share `c` or more by chance."""

import math

import numpy as np
from scipy.special import gammaln

from tagnet_spark.core.arrays import Floats
from tagnet_spark.core.jit import kernel


def log_factorials(largest: int) -> Floats:
    return np.asarray(gammaln(np.arange(largest + 1) + 1))


@kernel(error_model="numpy")
def surprise(total: int, a: int, b: int, c: int, table: Floats) -> float:
    """-ln P(overlap >= c), given a table of log factorials up to `total`.

    The sum runs away from the mean, in units of its first term, so it cannot underflow and ends
    soon. At or below the mean it is the other tail that is summed.
    """
    rest = total - a - b
    if c <= max(0, -rest):
        return 0.0
    term = terms = 1.0
    if c * total > a * b:
        for i in range(c, min(a, b)):
            term *= (a - i) * (b - i) / ((i + 1) * (rest + i + 1))
            terms += term
            if term < 1e-17 * terms:
                break
        return -_log_chance(total, a, b, c, table) - math.log(terms)
    for i in range(c - 1, max(0, -rest), -1):
        term *= i * (rest + i) / ((a - i + 1) * (b - i + 1))
        terms += term
        if term < 1e-17 * terms:
            break
    return -math.log1p(-terms * math.exp(_log_chance(total, a, b, c - 1, table)))


@kernel(inline="always")
def surprise_bound(total: int, a: int, b: int, c: int, table: Floats) -> float:
    """At least `surprise`, without the sum.

    A tail is at least its first term, and at least a half if it starts at or below the mean.
    """
    return -_log_chance(total, a, b, c, table) if c * total > a * b else math.log(2)


@kernel(inline="always")
def _log_chance(total: int, a: int, b: int, c: int, table: Floats) -> float:
    """ln P(overlap = c)."""
    margins = table[a] + table[total - a] + table[b] + table[total - b] - table[total]
    return float(margins - table[c] - table[a - c] - table[b - c] - table[total - a - b + c])


@kernel(error_model="numpy")
def weighted_surprise(total: int, a: float, b: float, c: float) -> float:
    """The leading term of `surprise` under Stirling's formula, which needs no whole numbers.

    It is the log-likelihood ratio of the two-by-two table, and zero at or below the mean.
    """
    if c * total <= a * b:
        return 0.0
    return (
        _cell(c, a * b / total)
        + _cell(a - c, a * (total - b) / total)
        + _cell(b - c, (total - a) * b / total)
        + _cell(total - a - b + c, (total - a) * (total - b) / total)
    )


@kernel(error_model="numpy")
def _cell(seen: float, expected: float) -> float:
    return seen * math.log(seen / expected) if seen > 0 else 0.0

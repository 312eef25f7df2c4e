"""Entropy and mutual information from counts, in nats times rows, and what chance can explain.

Twice such an amount of information is a G statistic, which under independence is chi-squared.
"""

import numpy as np

from tagnet_spark.core.arrays import Floats, Longs, Mask
from tagnet_spark.core.jit import kernel

_TABLE_SIZE = 1 << 14
_XLOGX = np.arange(_TABLE_SIZE) * np.log(np.arange(_TABLE_SIZE).clip(min=1))

# Half of Yates's correction: the whole of it buries the rare attributes of a sparse table.
CONTINUITY = 0.25


@kernel
def xlogx(count: int) -> float:
    return float(_XLOGX[count] if count < _TABLE_SIZE else count * np.log(count))


@kernel
def entropy(counts: Longs) -> float:
    rows, spread = 0, 0.0
    for count in counts:
        rows += count
        spread += xlogx(count)
    return xlogx(rows) - spread


@kernel
def information(side: Longs, totals: Longs) -> float:
    """What a split says about the class, from the class counts of one side and of all rows."""
    inside, outside, spread = 0, 0, 0.0
    for label in range(len(totals)):
        rest = totals[label] - side[label]
        inside, outside = inside + side[label], outside + rest
        spread += xlogx(side[label]) + xlogx(rest)
    return max(0.0, entropy(totals) - xlogx(inside) - xlogx(outside) + spread)


@kernel
def informations(sides: Longs, totals: Longs) -> Floats:
    found = np.empty(len(sides))
    for split in range(len(sides)):
        found[split] = information(sides[split], totals)
    return found


def g_statistic(sides: Longs, totals: Longs) -> Floats:
    """Each split's G, with every count moved a little towards what independence predicts."""
    expected = sides.sum(axis=1, keepdims=True) * (totals / totals.sum())
    seen = sides - (sides - expected).clip(-CONTINUITY, CONTINUITY)
    g = np.zeros(len(sides))
    for cells, even in ((seen, expected), (totals - seen, totals - expected)):
        ratio = np.divide(cells, even, out=np.ones_like(cells), where=(cells > 0) & (even > 0))
        g += 2 * (cells * np.log(ratio)).sum(axis=1)
    return g


def discoveries(chances: Floats, tests: int, false_share: float) -> Mask:
    """The p-values that pass Benjamini and Hochberg's (1995) bound on false discoveries."""
    ordered = np.sort(chances)[:tests]
    passing = ordered[ordered * tests <= false_share * np.arange(1, len(ordered) + 1)]
    return chances <= float(passing.max(initial=-1))

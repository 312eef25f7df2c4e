"""Small labelled tables, and a table cut into blocks without Spark."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def mixed(seed, rows=400, noise=30):
    """Binary, count and continuous attributes, an XOR, near-copies, a copy and a constant."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=rows)
    left, right = rng.normal(size=(2, rows))
    labels = (hidden > 0.3) + 2 * ((left > 0) ^ (right > 0))
    copies = hidden[:, None] + 0.5 * rng.normal(size=(rows, 4))
    flag = (hidden + rng.normal(size=rows) > 1).astype(float)
    counts = rng.poisson(0.2 + (labels == 1))
    sparse = rng.random((rows, noise)) < 0.1
    columns = [copies, flag, flag, counts, left, right > 0, np.full(rows, 3), sparse]
    return np.column_stack(columns).astype(float), labels


def assert_same_model(found, expected):
    for name in ("reason", "partner", "cluster", "output_cluster"):
        assert_array_equal(getattr(found, name), getattr(expected, name), err_msg=name)
    for name in ("gain", "gain_point", "split_gain", "split_point", "mean", "variance_share"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-9, err_msg=name)
    assert_allclose(found.loadings.toarray(), expected.loadings.toarray(), atol=1e-7)


@dataclass
class InPieces:
    blocks: list

    def map(self, change):
        return InPieces([change(block) for block in self.blocks])

    def total(self, measure, merge):
        return reduce(merge, map(measure, self.blocks))

    def decide_each(self, measure, decide):
        sums = zip(*map(measure, self.blocks), strict=True)
        return [decide(index, sum(parts)) for index, parts in enumerate(sums)]

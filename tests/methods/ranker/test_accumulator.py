from collections import Counter

import numpy as np
import pytest

from tagnet_spark.core.jit import entry
from tagnet_spark.core.lanes import splat
from tagnet_spark.methods.ranker.kernels import accumulator, ordering

ADD, FREEZE, DROP, CLEAR = range(4)


@entry
def act(sums, action, keys, value):
    if action == ADD:
        accumulator.add(sums, keys, splat(value))
    elif action == FREEZE:
        accumulator.freeze(sums)
    elif action == DROP:
        accumulator.drop_open(sums)
    else:
        accumulator.clear(sums)


@entry
def order(buffer, sums, most):
    return ordering.order(buffer, sums, most)


@pytest.mark.parametrize("seed", range(3))
def test_queries_build_on_the_frozen_sums_and_leave_them_as_they_were(seed):
    rng, sums = np.random.default_rng(seed), accumulator.new_accumulator(12)
    frozen, added = Counter(), Counter()
    for action in [ADD, ADD, FREEZE, *[ADD, ADD, DROP] * 3, ADD, CLEAR] * 3:
        keys = rng.integers(12, size=rng.integers(40), dtype=np.int32)
        act(sums, action, keys, 1.0)
        if action == ADD:
            added.update(keys.tolist())
        else:
            frozen, added = {FREEZE: added, DROP: frozen, CLEAR: Counter()}[action], Counter()
        assert sums.sums[sums.row_of, -1].tolist() == [
            frozen[key] + added[key] for key in range(12)
        ]


@pytest.mark.parametrize("most", [0, 1, 20, 500])
def test_ordering_agrees_with_sorting_up_to_near_ties(most):
    sums, buffer = accumulator.new_accumulator(200), ordering.new_sort_buffer(200)
    act(sums, ADD, np.arange(200, dtype=np.int32), 1.0)
    rng = np.random.default_rng(0)
    buffer.scores[1:201] = scores = rng.lognormal(size=200) * (rng.random(200) < 0.8)
    rows = buffer.rows[: order(buffer, sums, most)]
    assert len(set(rows)) == len(rows)
    assert buffer.scores[rows] == pytest.approx(-np.sort(-scores[scores > 0])[:most], rel=0.04)

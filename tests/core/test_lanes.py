import numpy as np
import pytest

from tagnet_spark.core import lanes
from tagnet_spark.core.jit import entry
from tagnet_spark.core.lanes import LANES, load, new_table, splat, store


@entry
def compute(given, out):
    left, right = load(given, 0, 0), load(given, 1, 3)
    store(out, 0, 0, (left + right) * left / splat(4))
    store(out, 1, 0, lanes.with_lane(lanes.maximum(left, right), 5, -1))
    store(out, 2, 0, lanes.rough_log(left))
    return lanes.total(left), lanes.argmax(right), lanes.lane(right, 7)


@pytest.mark.parametrize("seed", range(5))
def test_each_operation_agrees_with_numpy(seed):
    given = np.random.default_rng(seed).lognormal(sigma=3, size=(2, LANES + 3)).astype(np.float32)
    given[1, -1] = given[1, 3:].max()
    left, right, out = given[0, :LANES], given[1, 3:], new_table(3)
    assert compute(given, out) == pytest.approx((left.sum(), right.argmax(), right[7]))
    assert out[0] == pytest.approx((left + right) * left / 4)
    assert out[1].tolist() == np.where(np.arange(LANES) == 5, -1, np.maximum(left, right)).tolist()
    assert out[2] == pytest.approx(np.log2(left) - 0.043, abs=0.044)


def test_rows_start_on_cache_lines():
    assert all(new_table(rows).ctypes.data % 64 == 0 for rows in range(1, 20))

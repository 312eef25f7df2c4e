import numpy as np
import pytest
from scipy.stats import hypergeom

from tagnet_spark.methods.graph.kernels.hypergeometric import (
    log_factorials,
    surprise,
    surprise_bound,
    weighted_surprise,
)


def random_tables(count, largest):
    rng = np.random.default_rng(0)
    for total in rng.integers(1, largest, count).tolist():
        a, b = rng.integers(0, total + 1, 2).tolist()
        yield total, a, b, int(rng.integers(max(0, a + b - total), min(a, b) + 1))


@pytest.mark.parametrize("largest", [12, 3000])
def test_the_tail_equals_scipys_and_stays_under_its_bound(largest):
    table = log_factorials(largest)
    for total, a, b, c in random_tables(300, largest):
        found = surprise(total, a, b, c, table)
        assert found == pytest.approx(-hypergeom.logsf(c - 1, total, a, b), rel=1e-9, abs=1e-11)
        assert found <= surprise_bound(total, a, b, c, table) + 1e-9


def test_a_tail_far_below_the_smallest_float_equals_rs_phyper():
    found = surprise(10**7, 10**6, 50_000, 10_001, log_factorials(10**7))
    assert found == pytest.approx(2239.771, abs=1e-3)


def test_the_weighted_form_approaches_the_tail_on_large_counts():
    exact = surprise(100_000, 10_000, 5_000, 2_000, log_factorials(100_000))
    assert weighted_surprise(100_000, 10_000.0, 5_000.0, 2_000.0) == pytest.approx(exact, rel=0.01)

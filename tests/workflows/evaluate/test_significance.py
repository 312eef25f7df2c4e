import numpy as np
import pytest
from scipy import stats

from tagnet_spark.workflows.evaluate.significance import Moments, holm

VALUES = np.random.default_rng(0).normal(0.3, 1, 25)


def test_one_value_per_user_gives_students_test_and_interval():
    ones = np.ones_like(VALUES)
    moments = Moments.of(VALUES[:10], ones[:10]).plus(Moments.of(VALUES[10:], ones[10:]))
    expected = stats.ttest_1samp(VALUES, 0)

    assert moments.p_value() == pytest.approx(expected.pvalue)
    assert moments.mean() + moments.margin() == pytest.approx(expected.confidence_interval().high)


def test_repeating_a_split_does_not_narrow_the_interval():
    once, five_times = (Moments.of(VALUES * n, np.full_like(VALUES, n)) for n in (1, 5))

    assert five_times.margin() == pytest.approx(once.margin())


def test_intervals_cover_the_true_mean_when_users_differ_in_level_and_count():
    rng = np.random.default_rng(1)
    counts = rng.integers(0, 6, (100, 2000)).astype(float)
    totals = counts * rng.normal(size=counts.shape) + rng.normal(0, np.sqrt(counts))

    moments = Moments.of(totals, counts)

    assert np.mean(np.abs(moments.mean()) < moments.margin()) == pytest.approx(0.95, abs=0.015)


@pytest.mark.filterwarnings("error")
def test_no_user_one_user_and_no_difference():
    counts = np.array([[0.0, 1, 1], [0, 0, 1]])
    moments = Moments.of(np.zeros_like(counts), counts)

    np.testing.assert_equal(moments.mean(), [np.nan, 0, 0])
    np.testing.assert_equal(moments.margin(), [np.nan, np.nan, 0])
    np.testing.assert_equal(moments.p_value(), [np.nan, np.nan, 1])


def test_holm_worked_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm(np.array([0.8, 0.9])) == pytest.approx([1, 1])

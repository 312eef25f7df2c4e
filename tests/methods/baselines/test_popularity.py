import numpy as np
import pytest

from tagnet_spark.corpus.rows import NO_TIME
from tagnet_spark.methods.baselines.kernels.popularity import DAY, recent_popularity


def test_a_post_counts_half_as_much_after_each_half_life():
    scores = recent_popularity(np.array([0, 1, 1, 2]), np.array([20, 10, 0, 20]) * DAY, 4, 10)

    assert scores.tolist() == [1, 0.75, 1, 0]


def test_without_times_it_is_a_plain_count():
    assert recent_popularity(np.array([0, 1, 1]), np.full(3, NO_TIME), 2).tolist() == [1, 2]


def test_a_post_from_the_far_future_does_not_age_the_others():
    times = np.append(np.zeros(2000, np.int64), 30_000 * DAY)

    assert recent_popularity(np.append(np.zeros(2000, int), 1), times, 2).tolist() == [2000, 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_posts_changes_no_bit(seed):
    rng = np.random.default_rng(seed)
    docs, times = rng.integers(0, 9, 5000), rng.integers(0, 9000 * DAY, 5000)
    order = rng.permutation(5000)

    shuffled = recent_popularity(docs[order], times[order], 9)

    assert shuffled.tolist() == recent_popularity(docs, times, 9).tolist()

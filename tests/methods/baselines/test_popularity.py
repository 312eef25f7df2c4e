from collections import Counter

import numpy as np
import pytest

from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.methods.baselines.kernels.popularity import DAY, Decay, count_days
from tagnet_spark.methods.baselines.kernels.votes import cast_votes, leaders


def weights(times, half_life=10):
    return Decay.of(count_days(times), half_life).weights(times).tolist()


def test_a_post_counts_half_as_much_after_each_half_life():
    assert weights(np.array([20, 10, 0]) * DAY) == [1, 0.5, 0.25]


def test_a_post_without_a_time_is_of_median_age():
    assert weights(np.full(2, NO_TIME)) == [1, 1]
    assert weights(np.array([20 * DAY, 10 * DAY, 0, NO_TIME]))[-1] == 0.5


def test_a_post_from_the_far_future_does_not_age_the_others():
    assert set(weights(np.append(np.zeros(2000, np.int64), 30_000 * DAY))) == {1}


@pytest.mark.parametrize("seed", range(5))
def test_the_leaders_are_those_of_plain_sums(seed):
    rng, first, length = np.random.default_rng(seed), 2**31 - 30, 3
    user, tag, doc = rng.integers([0, -1, first], [9, 4, first + 20], (150, 3), np.int32).T
    rows = Rows(user, tag, doc, rng.integers(0, 3, 150) * DAY).canonical()
    tags, allowed = np.array([1, 3, 7], np.int32), rng.random(20) < 0.8

    found = leaders(cast_votes(rows, tags, Decay(2, 0, 1)), allowed, first, length)

    posts, sums = {}, Counter()
    for user, tag, doc, time in zip(rows.user, rows.tag, rows.doc, rows.time, strict=True):
        weight = 2.0 ** (time // DAY - 2) * allowed[doc - first]
        posts[user, doc] = min(weight, posts.get((user, doc), 1))
        sums[{1: 1, 3: 2}.get(tag), doc] += weight
    for (_, doc), weight in posts.items():
        sums[0, doc] += weight
    expected = {
        (chart, doc, score)
        for (chart, doc), score in (+sums).items()
        if chart is not None
        and sum(c == chart and s > score for (c, _), s in sums.items()) < length
    }
    assert set(zip(*found, strict=True)) == expected


def test_no_votes_have_no_leaders():
    votes = cast_votes(Rows.of(user=np.empty(0, np.int32)), np.empty(0, np.int32), Decay(0, 0, 1))

    assert [len(column) for column in leaders(votes, np.ones(0, bool), 0, 5)] == [0, 0, 0]

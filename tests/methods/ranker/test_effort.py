from itertools import pairwise

import numpy as np

from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus
from tagnet_spark.methods.ranker.kernels.effort import LOWEST_LEVEL, at_level, effort_for

CAPS = slice(0, 5)


def shaped(users, posts):
    """Only the sizes are real."""
    docs, none = np.zeros(users * posts, np.int32), np.empty(0, np.int32)
    timeline = np.arange(users + 1) * posts, docs, docs.view(np.uint32)
    return CompactCorpus(*timeline, Sets(np.zeros(1), none), none, none, docs[:users], none, none)


def test_caps_shrink_smoothly_down_to_a_floor():
    efforts = [effort_for(shaped(int(users), 2)) for users in np.geomspace(1e4, 1e6, 50)]
    for smaller, larger in pairwise(np.array(effort[CAPS]) for effort in efforts):
        assert ((0.9 * smaller <= larger) & (larger <= smaller)).all()
    assert efforts[0][CAPS] == at_level(1)[CAPS]
    assert efforts[-1][CAPS] == at_level(LOWEST_LEVEL)[CAPS]


def test_many_short_libraries_get_neither_walks_nor_factors():
    effort = effort_for(shaped(200_000, 2))
    assert (effort.diffuses, effort.core) == (0, 0)
    assert effort_for(shaped(2000, 20)).diffuses
    assert 0 < effort_for(shaped(4000, 10)).core < effort_for(shaped(30_000, 20)).core


def test_the_setting_moves_every_cap_both_ways():
    corpus = shaped(30_000, 20)
    less, usual, more = (effort_for(corpus, setting) for setting in (0.3, 1, 3))
    assert (np.diff([less[CAPS], usual[CAPS], more[CAPS]], axis=0) > 0).all()
    assert less.core < usual.core < more.core

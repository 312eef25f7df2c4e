import numpy as np
import pytest

from tagnet_spark.core.arrays import find, pack
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED
from tagnet_spark.methods.ranker.kernels import training
from tagnet_spark.methods.ranker.kernels.corpus import owners, without
from tagnet_spark.methods.ranker.kernels.fitting import Examples
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.queries import group_keys, library_keys, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, rank
from tagnet_spark.methods.ranker.kernels.shortlist import shortlist
from tagnet_spark.methods.ranker.kernels.splits import plan_split, remainder
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tests.methods.ranker.worlds import SMALL, corpus_of, holdings, pairs, random_rows, rows_of


def split_of(corpus, seed=0):
    split = plan_split(corpus, SMALL._replace(examples=10**5), seed)
    rest = remainder(corpus, split)
    return split, rest, queries_for(rest, split.keys)


def test_half_of_each_target_is_hidden_and_its_owner_has_no_trace_of_it():
    corpus = corpus_of(random_rows(0))
    split, rest, queries = split_of(corpus)
    before, after = holdings(corpus), holdings(rest)
    for at, (user, tag) in enumerate(pairs(split.keys)):
        hidden = set(split.answers.take(np.array([at])).items.tolist())
        asked = set(queries.docs.take(np.array([at])).items.tolist())
        half = len(before[user, tag]) // 2
        assert 1 <= len(hidden) <= half if tag == UNTAGGED else len(hidden) == half
        assert asked == before[user, tag] - hidden
        assert all(after[key] == docs - hidden for key, docs in before.items() if key[0] == user)


def test_a_large_library_gives_several_targets_and_each_is_asked_for_all_that_it_lost():
    rng = np.random.default_rng(0)
    posts = zip(*rng.integers([6, 70, 300], size=(3000, 3)).T, [NO_TIME] * 3000, strict=True)
    corpus = corpus_of(rows_of(posts))
    split, rest, _ = split_of(corpus)
    before, after = holdings(corpus), holdings(rest)
    assert np.bincount(split.keys >> 32).max() == 4
    for at, key in enumerate(pairs(split.keys)):
        assert set(split.answers.take(np.array([at])).items) == before[key] - after[key]


def test_a_cut_hides_all_later_posts_and_asks_for_those_that_come_next():
    rng = np.random.default_rng(0)
    user = np.arange(900) // 30 + rng.integers(8, size=900)
    posts = zip(user, rng.integers(2, size=900), range(900), np.arange(1, 901) * 10**6, strict=True)
    corpus = corpus_of(rows_of(posts))
    split, rest, _ = split_of(corpus, SMALL.halvings + 1)
    # Document d is saved once, in second d + 1.
    assert set(rest.post_doc) == set(rest.groups.items) == set(range(split.cut - 1))
    queries, held = queries_for(rest, split.keys, split.first_posts), holdings(corpus)
    newcomers, last = 0, split.answers.items.max()
    assert last == pytest.approx(1.1 * split.cut, abs=4)
    for at, key in enumerate(pairs(split.keys)):
        known = {doc for doc in held[key] if doc < split.cut - 1}
        newcomers += not known
        known = known or {min(held[key])}
        assert set(queries.docs.take(np.array([at])).items) == known
        coming = {doc for doc in held[key] - known if doc <= last}
        assert set(split.answers.take(np.array([at])).items) == coming
    assert newcomers


def test_what_is_left_after_a_cut_gives_the_signals_of_a_corpus_that_ended_there():
    rng = np.random.default_rng(0)
    saved = rng.permutation(40 * 60)[:900]
    # The early posts use every id, so that both corpora are numbered alike.
    posts = [(at % 40, at % 12, 60 + at, 10**6) for at in range(40)]
    posts += [(40, 0, doc, 10**6) for doc in range(60)]
    tags, times = rng.integers(12, size=900), np.arange(2, 902) * 10**6
    posts += zip(saved // 60, tags, saved % 60, times, strict=True)
    ended = corpus_of(rows_of([post for post in posts if post[3] < 400 * 10**6]))
    left = without(corpus_of(rows_of(posts)), np.zeros(0, np.int64), 400)
    assert len(left.group_tag) > len(ended.group_tag)

    keys = np.sort(np.append(group_keys(ended, 2), library_keys(ended, 2)))
    indexes = (build_index(corpus, SMALL._replace(diffuses=1)) for corpus in (left, ended))
    found, expected = (
        shortlist(index, new_workspace(index), queries_for(index.corpus, keys)) for index in indexes
    )
    np.testing.assert_array_equal(found.docs, expected.docs)
    np.testing.assert_allclose(found.signals, expected.signals, rtol=1e-5)


def test_the_held_back_score_is_the_mean_average_precision():
    class FirstSignal:
        def score(self, signals):
            return signals[:, 0]

    signals, hidden = np.float32([[4, 3, 2, 1, 1, 2]]).T, np.isin(np.arange(6), [0, 2, 4])
    lists = Examples(np.array([0, 4, 6]), signals, hidden, np.float32([9, 1, 9, 1, 9, 3]))
    score = training.held_back_score([FirstSignal()], lists)
    assert score == pytest.approx(((1 + 2 / 3) / 2 + 1 / 4) / 2)


def test_a_corpus_too_small_to_learn_from_gets_no_network():
    assert training.train(corpus_of(random_rows(0)), SMALL) == ()


def test_the_network_learns_what_the_blend_cannot_know():
    """Everyone has the same tag, and saves documents in the week that those appear."""
    rng, posts = np.random.default_rng(0), []
    for user, start in enumerate(rng.integers(280, size=400)):
        for doc in start + rng.choice(20, 6, replace=False):
            posts.append((user, 0, doc, (doc + 1) * 10**11))
        posts += [(user, 1, doc, NO_TIME) for doc in 300 + rng.choice(20, 6, replace=False)]
        posts.append((user, UNTAGGED, 320 + user, NO_TIME))
    split, rest, queries = split_of(corpus_of(rows_of(posts)))
    index, networks = (
        build_index(rest, SMALL),
        training.train(rest, SMALL),
    )

    def hits(networks):
        found = rank(Ranker(index, networks), new_workspace(index), queries, 5)
        answers = pack(owners(split.answers.indptr), split.answers.items)
        asked = pack(np.repeat(np.arange(len(found.sizes)), found.sizes), found.docs)
        return np.count_nonzero((find(answers, asked) >= 0) & (queries.tag[asked >> 32] == 0))

    assert hits(networks) > 1.1 * hits(())

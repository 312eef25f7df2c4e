import numpy as np
import pytest

from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.diffusion import DiffusionSource
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.queries import NOBODY, library_keys, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, rank
from tagnet_spark.methods.ranker.kernels.shortlist import shortlist, signal_count
from tagnet_spark.methods.ranker.kernels.signals import SIGNALS, Signal
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tests.methods.ranker.definitions import Definitions
from tests.methods.ranker.worlds import (
    FACTORED,
    SMALL,
    TIGHT,
    all_keys,
    corpus_of,
    each_list,
    holdings,
    pairs,
    random_network,
    random_rows,
    rows_of,
)


def lists(ranker, queries, top):
    return each_list(rank(ranker, new_workspace(ranker.indexed), queries, top))


@pytest.fixture(
    params=[(SMALL, True, True), (TIGHT, True, True), (SMALL, False, False), (FACTORED, True, True)]
)
def world(request):
    effort, dated, learnt = request.param
    corpus = corpus_of(random_rows(3, dated=dated))
    networks = (random_network(signal_count(effort)),) * learnt
    return Ranker(build_index(corpus, effort), networks), corpus, all_keys(corpus)


def test_a_whole_list_has_everything_but_the_library_and_starts_with_any_shorter_one(world):
    ranker, corpus, keys = world
    queries, held = queries_for(corpus, keys), holdings(corpus)
    whole = lists(ranker, queries, 10_000)
    for (user, _), (docs, scores, *_) in zip(pairs(keys), whole, strict=True):
        assert sorted(docs) == sorted(set(range(corpus.docs)) - held[user, UNTAGGED])
        assert scores == sorted(scores, reverse=True)
        assert scores[-1] > 0
    for top in (1, 10, 41, 100):
        assert lists(ranker, queries, top) == [[part[:top] for part in each] for each in whole]


def test_a_list_does_not_depend_on_the_queries_around_it(world):
    ranker, corpus, keys = world
    queries = queries_for(corpus, keys)
    queries.anonymous[::7] = True
    together, work = lists(ranker, queries, 50), new_workspace(ranker.indexed)
    order = np.random.default_rng(0).permutation(len(keys))
    assert lists(ranker, queries.take(order), 50) == [together[at] for at in order]
    for at in order:
        assert each_list(rank(ranker, work, queries.take(np.array([at])), 50)) == [together[at]]


def test_documents_from_outside_the_library_are_barred_too(world):
    ranker, corpus, keys = world
    queries, held = queries_for(corpus, keys), holdings(corpus)
    lent = queries._replace(owner=0 * queries.owner, library=0 * queries.library)
    nobodys = queries._replace(owner=lent.owner + NOBODY, anonymous=~queries.anonymous)
    for asked, library in ((lent, held[0, UNTAGGED]), (nobodys, set())):
        for key, (docs, *_) in zip(pairs(keys), lists(ranker, asked, 1000), strict=True):
            assert sorted(docs) == sorted(set(range(corpus.docs)) - library - held[key])


def test_every_signal_agrees_with_its_definition():
    corpus, effort = corpus_of(random_rows(4)), SMALL._replace(candidates=150, votes=10**5)
    index, keys = build_index(corpus, effort), all_keys(corpus)[::5]
    found = shortlist(index, new_workspace(index), queries_for(corpus, keys))
    plain = Definitions(corpus, index.popular, effort.candidates)
    assert found.signals.max(axis=(0, 1)).all()
    for (owner, tag), docs, rows in zip(pairs(keys), found.docs, found.signals, strict=True):
        for doc, row in zip(docs[:100:9], rows[:100:9], strict=True):
            expected = plain.signals(owner, tag, doc, docs[:15])
            if tag == UNTAGGED:
                assert row[Signal.LIBRARY_BLEND] == row[Signal.BLEND]
            actual = dict(zip(Signal, row[:SIGNALS], strict=True))
            assert actual == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_a_source_votes_by_rank_and_adds_its_own_signals():
    class Fixed:
        signals = 1

        def propose(self, queries, count):
            return np.tile(np.int32([7, NONE, 3]), (len(queries.owner), 1))

        def describe(self, queries, docs, leaders):
            return docs[..., None].clip(min=0)

    corpus = corpus_of(random_rows(4))
    index = build_index(corpus, SMALL._replace(candidates=150))
    queries = queries_for(corpus, all_keys(corpus)[:20])
    docs, signals, _ = shortlist(index, new_workspace(index), queries, sources=[Fixed()])
    votes, tagged = (docs == 7) / 30 + (docs == 3) / 32, queries.tag != UNTAGGED
    assert signals[tagged, :, Signal.PROPOSED] == pytest.approx(votes[tagged])
    assert np.array_equal(signals[..., -1], docs.clip(min=0))


@pytest.mark.parametrize(("cosine", "cited"), [(0.01, 0), (0.9, 1)])
def test_text_gives_the_reason_if_it_is_closer_than_tags_and_no_holder_gives_one(cosine, cited):
    class Texts:
        signals = 0

        def propose(self, queries, count):
            return np.empty((len(queries.owner), 0), np.int32)

        def describe(self, queries, docs, leaders):
            return np.empty((*docs.shape, 0))

        def closest(self, queries, docs):
            return np.ones_like(docs), np.full(docs.shape, cosine)

    # User 0 has documents 0 and 1. The first shares a tag with 2, and a holder with 3.
    posts = (0, 0, 0), (0, 1, 1), (1, 0, 2), (2, 2, 0), (2, 2, 3)
    corpus = corpus_of(rows_of((*post, NO_TIME) for post in posts))
    index, queries = build_index(corpus, SMALL), queries_for(corpus, library_keys(corpus, 1)[:1])
    found = rank(Ranker(index, ()), new_workspace(index), queries, 5, [Texts()])
    assert dict(zip(found.docs, found.closest, strict=True)) == {2: cited, 3: 0}


def test_diffusion_equals_dense_matrix_powers():
    corpus = corpus_of(random_rows(5))
    index, held, keys = build_index(corpus, SMALL), holdings(corpus), all_keys(corpus)
    found = shortlist(index, new_workspace(index), queries_for(corpus, keys))

    def vector(docs, tag=UNTAGGED):
        items = [*docs, corpus.docs + tag] if tag != UNTAGGED else list(docs)
        return np.bincount(items, minlength=corpus.docs + corpus.tags)

    def spread(rows, start, rounds):
        scales = (rows.sum(axis=0) + 3) ** -0.5
        rows, start = rows / np.linalg.norm(rows, axis=1)[:, None] * scales, start * scales
        return np.linalg.matrix_power(rows.T @ rows, rounds) @ start / np.linalg.norm(start)

    named = [(tag, docs) for (_, tag), docs in held.items() if tag != UNTAGGED]
    loose = [
        docs.difference(*(held[key] for key in held if key[0] == user and key[1] != UNTAGGED))
        for (user, tag), docs in held.items()
        if tag == UNTAGGED
    ]
    groups = np.array(
        [*(vector(docs, tag) for tag, docs in named), *map(vector, filter(None, loose))]
    )
    tags = np.sqrt([sum(vector(docs) for name, docs in named if name == tag) for tag in range(5)])
    for at, (owner, tag) in list(enumerate(pairs(keys)))[::9]:
        walks = [spread(groups, vector(held[owner, tag], tag), rounds) for rounds in (1, 2)]
        walks += [spread(tags, vector(held[owner, tag]), rounds) for rounds in (1, 2)]
        walks += [spread(groups, vector(held[owner, UNTAGGED]), 1)]
        for signal, expected in enumerate(walks, SIGNALS):
            assert found.signals[at, :, signal] == pytest.approx(expected[found.docs[at]], 1e-4)


def test_the_walk_from_a_library_does_not_depend_on_the_query():
    corpus = corpus_of(random_rows(5))
    index = build_index(corpus, SMALL)
    source, docs = DiffusionSource(index.graphs, corpus), np.arange(40, dtype=np.int32)[None]
    library = queries_for(corpus, library_keys(corpus, 5)[:1])
    part = library.with_docs(library.docs.items[:2])
    whole, asked = (source.describe(query, docs, docs)[0] for query in (library, part))
    assert not np.allclose(asked[:, 0], whole[:, 0])
    assert np.array_equal(asked[:, 4], whole[:, 0])


def first_list(posts, top=3):
    corpus = corpus_of(rows_of(posts))
    ranker = Ranker(build_index(corpus, SMALL), ())
    return lists(ranker, queries_for(corpus, all_keys(corpus)[:1]), top)[0]


def test_a_document_with_one_holder_is_found_by_the_session_it_was_saved_in():
    days = {doc: (doc * 17 % 41 + 1) * 86_400 * 10**6 for doc in range(1, 40)}
    days[0] = days[23] + 60 * 10**6
    posts = [(0, UNTAGGED, 0, 10**6), *((1, UNTAGGED, doc, time) for doc, time in days.items())]
    docs, _, closest, savers = first_list(posts)
    assert (docs[0], closest[0], savers[0]) == (23, 0, 1)


def test_with_no_neighbour_the_list_is_by_popularity_and_gives_no_reason():
    others = [(user, 1, doc, NO_TIME) for doc in (1, 2, 3) for user in range(1, doc + 1)]
    docs, _, closest, savers = first_list([(0, 0, 0, NO_TIME), *others])
    assert (docs, closest, savers) == ([3, 2, 1], [NONE] * 3, [0] * 3)


def test_a_lone_user_gets_an_empty_list():
    assert first_list([(0, 0, doc, NO_TIME) for doc in range(5)]) == [[], [], [], []]

"""Suggested tags, against the rows that they come from."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from tagnet_spark.core.arrays import pack
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.queries import NOBODY, NOTHING_PERSONAL
from tagnet_spark.methods.tags.kernels import model, posts
from tagnet_spark.methods.tags.kernels.baselines import bll_mp, most_popular
from tagnet_spark.methods.tags.kernels.candidates import Evidence, candidates, count_tags
from tagnet_spark.methods.tags.kernels.model import UNLEARNT, Tagger, learn_tags
from tagnet_spark.methods.tags.kernels.posts import NOTHING, Post, history_of
from tagnet_spark.methods.tags.kernels.signals import TagSignal
from tests.methods.ranker.worlds import SMALL, corpus_of, rows_of

USERS, DOCS, TOPICS = 40, 120, 6
SECOND = 10**6


def site(seed):
    """(user, tag, doc, time). Each user has a word of their own for each topic, and some add a
    word that everyone knows."""
    rng, rows = np.random.default_rng(seed), []
    for user in range(USERS):
        for place, doc in enumerate(rng.choice(DOCS, 25, replace=False)):
            topic, time = doc % TOPICS, (1 + place) * 60 * SECOND
            rows.append((user, (1 + user) * TOPICS + topic, doc, time))
            if user % 4 == 0:
                rows.append((user, topic, doc, time))
    numbered = rows_of(rows).renumbered()
    return list(zip(*(column.tolist() for column in vars(numbered).values()), strict=True))


def index_of(rows):
    return build_index(corpus_of(rows_of(rows)), SMALL)


def untrained(index):
    return Tagger(index, (), UNLEARNT._replace(counts=count_tags(index)))


@pytest.mark.parametrize("seed", range(2))
def test_only_own_and_shared_tags_are_offered(seed):
    rows = site(seed)
    tagger, users_of = untrained(index_of(rows)), defaultdict(set)
    for user, tag, *_ in rows:
        users_of[tag].add(user)
    for user in (NOBODY, 0, 1, USERS - 1, USERS + 3):
        offered = {tag for tag, users in users_of.items() if user in users or len(users) >= 3}
        for doc in (-1, 0, 7):
            tags, scores = tagger.suggest(tagger.post(user, doc, NOTHING_PERSONAL), 999)
            assert set(tags) == offered
            assert (np.diff(scores) <= 0).all()
            assert scores.sum() == pytest.approx(1)


def test_a_private_post_informs_its_owner_alone():
    index = index_of(site(0))
    tagger, secret = untrained(index), index.corpus.tags + 5
    private = NOTHING_PERSONAL._replace(
        group=pack(np.array([1, 1]), np.array([secret, secret])),
        doc=np.array([7, DOCS + 9], np.int32),
        time=np.array([10**6, 10**6], np.uint32),
    )
    assert secret in tagger.suggest(tagger.post(1, 7, private), 3)[0]
    for user in (NOBODY, 0, 2):
        with_it, without = (tagger.post(user, 7, each) for each in (private, NOTHING_PERSONAL))
        np.testing.assert_equal(tagger.suggest(with_it, 99), tagger.suggest(without, 99))


def test_a_history_is_the_latest_posts_with_their_tags(monkeypatch):
    monkeypatch.setattr(posts, "LONGEST_HISTORY", 10)
    rows = site(1)
    history = history_of(index_of(rows).corpus, NOTHING_PERSONAL, 4)
    found = zip(history.tag, history.docs[history.post], history.times[history.post], strict=True)
    own = [(tag, doc, time // SECOND) for user, tag, doc, time in rows if user == 4]
    assert list(found) == sorted(own, key=lambda use: (use[2], use[0]))[-20:]


def test_an_example_counts_what_an_index_without_its_post_would():
    rows, user = site(0), 4
    index = index_of(rows)
    history = history_of(index.corpus, NOTHING_PERSONAL, user)
    last, doc = len(history.docs) - 1, int(history.docs[-1])
    post = Post(user, history.before(last), doc, NOTHING, history.tags_of(last))
    tags, signals = candidates(Evidence(index, count_tags(index), None), post)

    rest = index_of([row for row in rows if (row[0], row[2]) != (user, doc)])
    post = untrained(rest).post(user, doc, NOTHING_PERSONAL)
    expected = candidates(Evidence(rest, count_tags(rest), None), post)
    np.testing.assert_array_equal(tags, expected[0])
    # Rarities, which weigh the other signals, count the post once among many.
    weighed = ("SIMILAR", "CLOSE", "COSINE")
    exact = [signal for signal in TagSignal if not any(word in signal.name for word in weighed)]
    np.testing.assert_allclose(signals[:, exact], expected[1][:, exact], rtol=1e-5)
    others = Counter(tag for owner, tag, item, _ in rows if item == doc and owner != user)
    assert signals[:, TagSignal.DOC_COUNT].tolist() == [others[tag] for tag in tags]


def test_it_learns_that_people_keep_to_their_own_words(monkeypatch):
    monkeypatch.setattr(model, "EXAMPLES", 400)
    rows = site(2)
    last = max(time for *_, time in rows)
    hidden = defaultdict(set)
    for user, tag, doc, _ in (row for row in rows if row[3] == last):
        hidden[user, doc].add(tag)
    index = index_of([(u, tag if t < last else -1, doc, t) for u, tag, doc, t in rows])
    tagger = Tagger(index, (), learn_tags(index, ()))

    def hits(first):
        asked = ((tagger.post(*key, NOTHING_PERSONAL), tags) for key, tags in hidden.items())
        return np.mean([first(post)[0] in tags for post, tags in asked])

    assert hits(lambda post: tagger.suggest(post, 1)[0]) > 0.9
    assert hits(lambda post: untrained(index).suggest(post, 1)[0]) < 0.7


def test_baselines_follow_their_definitions():
    mine = [(0, 0, 0, SECOND), (0, 0, 1, 2 * SECOND), (0, 1, 2, 101 * SECOND)]
    others = [(1, 2, 3, 1), (2, 2, 3, 1), (3, 2, 3, 1), (1, 3, 3, 1), (2, 3, 3, 1), (3, 0, 4, 1)]
    index = index_of(mine + others)
    assert most_popular(index.corpus, 3).tolist() == [0, 2, 3]
    # The user's shares are .17 and .83, and the document's e / (e + 1) and 1 / (e + 1).
    assert bll_mp(index, untrained(index).post(0, 3, NOTHING_PERSONAL), 9).tolist() == [1, 2, 3, 0]

"""Private posts and barred documents, against plain sets."""

from collections import defaultdict

import numpy as np
import pytest

from tagnet_spark.core.arrays import pack
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.ranker.kernels.corpus import seconds
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.queries import Personal, list_keys, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, rank
from tagnet_spark.methods.ranker.kernels.shortlist import shortlist
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tests.methods.ranker.worlds import (
    SMALL,
    corpus_of,
    each_list,
    holdings,
    pairs,
    random_rows,
    rows_of,
)


def private_world(seed):
    """Some users, tags and documents are only in private posts."""
    rng, corpus = np.random.default_rng(seed), corpus_of(random_rows(seed))
    held = holdings(corpus)
    ranges = (0, corpus.users + 3), (-1, corpus.tags + 2), (0, corpus.docs + 40), (10**6, 10**11)
    posts = [[rng.integers(*each) for each in ranges] for _ in range(300)]
    posts = [post for post in posts if post[1] < 0 or post[2] not in held.get(tuple(post[:2]), ())]
    private = rows_of([*posts, (corpus.users + 3, UNTAGGED, corpus.docs, 0)])
    for user, tag, doc in zip(private.user, private.tag, private.doc, strict=True):
        held[user, tag].add(doc)
        held[user, UNTAGGED].add(doc)
    barred = np.unique(pack(rng.integers(corpus.users, size=400), rng.integers(40, size=400)))
    return corpus, Personal(private.group, private.doc, seconds(private.time), barred), held


@pytest.mark.parametrize("seed", range(3))
def test_private_posts_join_their_owners_groups_and_libraries(seed):
    corpus, personal, held = private_world(seed)
    keys = list_keys(corpus, personal, range(corpus.users + 6), 3)
    assert pairs(keys) == sorted(
        key for key, docs in held.items() if key[1] == UNTAGGED or len(docs) >= 3
    )
    queries = queries_for(corpus, keys, personal)
    for at, key in enumerate(pairs(keys)):
        indexed = sorted(doc for doc in held[key] if doc < corpus.docs)
        assert queries.docs.take(np.array([at])).items.tolist() == indexed
    for times in np.split(queries.libraries.time, queries.libraries.docs.indptr[1:-1]):
        assert times.tolist() == sorted(times)


@pytest.mark.parametrize("seed", range(3))
def test_lists_are_filled_from_exactly_what_their_owners_may_be_offered(seed):
    corpus, personal, held = private_world(seed)
    allowed = np.random.default_rng(seed).random(corpus.docs) < 0.6
    index, barred = build_index(corpus, SMALL, allowed), defaultdict(set)
    for user, doc in pairs(personal.excluded):
        barred[user].add(doc)
    keys = list_keys(corpus, personal, range(corpus.users + 6), 1)
    queries, work = queries_for(corpus, keys, personal), new_workspace(index)
    assert not queries.docs.sizes().all()
    signals = shortlist(index, work, queries).signals
    assert np.isfinite(signals).all()
    assert signals.min() >= 0

    whole, short = (each_list(rank(Ranker(index, ()), work, queries, top)) for top in (999, 10))
    for (user, _), (docs, *_), (first, *_) in zip(pairs(keys), whole, short, strict=True):
        offered = set(np.flatnonzero(allowed)) - held[user, UNTAGGED] - barred[user]
        assert sorted(docs) == sorted(offered)
        assert first == docs[:10]

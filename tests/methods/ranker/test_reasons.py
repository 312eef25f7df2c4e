from collections import Counter
from math import log1p, sqrt

import numpy as np
import pytest

from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.naming import nearest_neighbours
from tagnet_spark.methods.ranker.kernels.queries import queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, rank
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tests.methods.ranker.worlds import (
    SMALL,
    TIGHT,
    all_keys,
    corpus_of,
    each_list,
    holdings,
    pairs,
    random_rows,
    rows_of,
)


def suggestions(corpus, effort):
    """Each suggestion as (owner, tag, doc, closest, savers), and the index."""
    index, keys = build_index(corpus, effort), all_keys(corpus)
    found = rank(Ranker(index, ()), new_workspace(index), queries_for(corpus, keys), 12)
    lists = zip(pairs(keys), each_list(found), strict=True)
    return [
        (*key, *row) for key, (docs, _, *why) in lists for row in zip(docs, *why, strict=True)
    ], index


def holders_of(held):
    holders = {}
    for (user, tag), docs in held.items():
        for doc in docs if tag == UNTAGGED else ():
            holders.setdefault(doc, set()).add(user)
    return holders


def test_the_closest_document_and_the_savers_agree_with_their_definitions():
    corpus = corpus_of(random_rows(6, rows=400))
    held = holdings(corpus)
    holders = holders_of(held)
    filed = Counter((doc, tag) for (_, tag), docs in held.items() for doc in docs)
    uses = [sum(filed[doc, tag] for doc in holders) for tag in range(corpus.tags)]
    rarity = np.array([log1p(len(corpus.post_doc) / count) for count in uses])
    profiles = np.array([[filed[doc, tag] for tag in range(5)] for doc in sorted(holders)]) * rarity
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True).clip(min=1e-9)

    def closeness(one, other, owner):
        first, second = len(holders[one]), len(holders[other])
        shared = len(holders[one] & holders[other] - {owner})
        by_tags = profiles[one] @ profiles[other] * sqrt(first * second)
        return (shared + by_tags) / sqrt((first + 5) * (second + 5))

    for owner, tag, doc, closest, savers in suggestions(corpus, SMALL)[0]:
        seeds = {seed: closeness(doc, seed, owner) for seed in held[owner, tag]}
        assert (0 if closest == NONE else seeds[closest]) == pytest.approx(max(seeds.values()))
        assert savers == sum(bool(held[user, UNTAGGED] & set(seeds)) for user in holders[doc])


@pytest.mark.parametrize("effort", [SMALL, TIGHT])
def test_savers_are_never_overstated_and_a_named_neighbour_has_both_documents(effort):
    corpus = corpus_of(random_rows(3))
    held, (rows, index) = holdings(corpus), suggestions(corpus, effort)
    holders = holders_of(held)
    owners, _, docs, seeds, _ = np.array(rows, dtype=np.int32).T.copy()
    users, tags = nearest_neighbours(index, owners, docs, seeds)
    for (owner, tag, doc, seed, savers), user, name in zip(rows, users, tags, strict=True):
        assert savers <= sum(bool(held[one, UNTAGGED] & held[owner, tag]) for one in holders[doc])
        assert user != owner
        if user != NONE:
            assert {doc, seed} <= held[user, name]
        elif effort is SMALL and seed != NONE:
            assert not holders[doc] & holders[seed]
    assert {True, False} == set(tags[users != NONE] == NONE)


def test_a_rare_document_that_one_collector_has_does_not_explain_everything():
    """User 0 has the rare 0 and the common 1. User 1 has everything, and many have 1 and 2."""
    libraries = [[0, 1], [0, 1, 2], *[[1, 2]] * 4, *[[1]] * 4]
    posts = [(user, UNTAGGED, doc, NO_TIME) for user, docs in enumerate(libraries) for doc in docs]
    assert suggestions(corpus_of(rows_of(posts)), SMALL)[0][0] == (0, UNTAGGED, 2, 1, 5)

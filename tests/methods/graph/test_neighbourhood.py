import math
import tracemalloc
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest

from tagnet_spark.core.arrays import find, pack, unpack
from tagnet_spark.core.errors import InputError
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.corpus.sets import by_user
from tagnet_spark.methods.graph import mutual
from tagnet_spark.methods.neighbours.block import NeighbourBlock
from tagnet_spark.methods.neighbours.cosine import index_candidates, nearest
from tagnet_spark.methods.registry import load_method
from tagnet_spark.workflows.settings import Settings
from tests.methods.graph.graph_oracle import graph_lists

VARIANTS = [
    {"method": "hybrid"},
    {"method": "hybrid", "cohesion": 0.5},
    {"method": "mutual"},
    {"method": "mutual", "mutual_threshold": 0.25},
    {"method": "mutual", "mutual_weighted": True},
    {"method": "mutual", "mutual_weighted": True, "mutual_threshold": 0.25},
    {"method": "walk", "steps": 1},
    {"method": "walk", "steps": 2},
    {"method": "walk", "steps": 3, "cohesion": 2},
    {"method": "walk", "steps": 7},
]
each_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: str([*v.values()]))


def vicinity_of(triples, k, wanted=None):
    user, tag, doc = np.array(triples, dtype=np.int32).reshape(-1, 3).T
    rows = Rows(user, tag, doc, np.zeros(len(user), dtype=np.int64)).canonical()
    users = by_user(rows)
    near = nearest(users, [index_candidates(users, k)], k)
    near = near._replace(ids=find(users.keys, near.ids))
    ids = pa.array([f"id{code}" for code in range(100)])
    return NeighbourBlock(
        rows, Names(ids, ids, ids), users, np.arange(len(users.keys)), near, wanted
    )


def lists_of(block, settings):
    found = {}
    for keys, docs in load_method(settings.method).lists(block, settings):
        for row, key in enumerate(zip(*(part.tolist() for part in unpack(keys)), strict=True)):
            one = docs.take(np.array([row]))
            if len(one.ids):
                found[key] = list(zip(one.ids.tolist(), one.scores.tolist(), strict=True))
    return found


def random_triples(seed, users=7, tags=4, docs=30, rows=90):
    """With untagged posts, a group that touches no other, and a user who shares nothing."""
    rng = np.random.default_rng(seed)
    triples = rng.integers([0, UNTAGGED, 0], [users, tags, docs], (rows, 3)).tolist()
    return [*triples, (0, tags, docs), (0, tags, docs + 1), (users, 0, docs + 2)]


def assert_matches_oracle(triples, settings):
    groups, libraries = defaultdict(set), defaultdict(set)
    for user, tag, doc in triples:
        libraries[user].add(doc)
        if tag != UNTAGGED:
            groups[user, tag].add(doc)
    expected = graph_lists(groups, libraries, settings)
    found = lists_of(vicinity_of(triples, settings.k), settings)
    assert expected
    assert found.keys() == expected.keys()
    for key, wanted in expected.items():
        assert dict(found[key]) == pytest.approx(dict(wanted), abs=1e-9), key
        assert found[key] == sorted(found[key], key=lambda item: (-item[1], item[0]))


@each_variant
@pytest.mark.parametrize(("seed", "k", "z"), [(0, 1, None), (1, 3, 2), (2, 3, None), (3, 9, 1000)])
def test_lists_equal_the_dense_version(variant, seed, k, z):
    assert_matches_oracle(random_triples(seed), Settings(k=k, z=z, top=1000, **variant))


@pytest.mark.parametrize("block_words", [1, 20, mutual.BLOCK_WORDS])
def test_mutual_over_several_words_and_blocks(monkeypatch, block_words):
    monkeypatch.setattr(mutual, "BLOCK_WORDS", block_words)
    triples = random_triples(4, users=3, tags=50, docs=80, rows=400)
    assert_matches_oracle(triples, Settings(method="mutual", k=2, z=4, top=1000))


@each_variant
def test_a_short_list_is_a_prefix_of_a_long_one(variant):
    block = vicinity_of(random_triples(5), 4)
    long = lists_of(block, Settings(k=4, top=1000, **variant))
    assert lists_of(block, Settings(k=4, top=3, **variant)) == {
        key: docs[:3] for key, docs in long.items()
    }


@each_variant
def test_wanted_lists_from_a_wider_vicinity_are_the_same(variant):
    triples, settings = random_triples(6), Settings(k=2, **variant)
    everything = lists_of(vicinity_of(triples, 2), settings)
    some = sorted(everything)[::3]
    wider = vicinity_of(triples, 6, wanted=pack(*np.array(some).T))
    assert lists_of(wider, settings) == {key: everything[key] for key in some}


@each_variant
@pytest.mark.parametrize("triples", [[], [(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 2)]])
def test_nobody_or_a_lone_user_gets_no_list(variant, triples):
    assert lists_of(vicinity_of(triples, 3), Settings(**variant)) == {}


def test_a_walk_reaches_a_group_that_shares_nothing_with_the_target():
    # A path of three nodes, whose two edges both weigh 1/2.
    path = [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 2), (1, 1, 2), (1, 1, 3)]
    block = vicinity_of(path, 1)
    assert lists_of(block, Settings(method="hybrid"))[0, 0] == [(2, 0.5)]
    assert lists_of(block, Settings(method="walk"))[0, 0] == [(2, 1.5), (3, 0.5)]
    by_mutual = lists_of(block, Settings(method="mutual"))[0, 0]
    assert dict(by_mutual) == pytest.approx({2: math.log(3), 3: math.log(3)})


@pytest.mark.parametrize("method", ["hybrid", "walk", "mutual"])
def test_20000_groups_that_share_a_document_need_little_memory(method):
    """Their 400 million edges would take 1.6 GB as bare 32-bit indices."""
    triples = [(group // 2000, group, doc) for group in range(20_000) for doc in (0, group + 1)]
    triples += [(user, 20_000, doc) for user in range(10) for doc in (1, 30_000 + user)]
    block = vicinity_of(triples, 9, wanted=pack(np.zeros(3, int), np.arange(1, 4)))
    settings = Settings(method=method, k=9, steps=3)
    lists_of(vicinity_of(random_triples(0), 9), settings)  # Compiling takes memory too.
    tracemalloc.start()
    lists = lists_of(block, settings)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(lists) == 3
    assert peak < 50e6


def test_an_oversized_neighbourhood_is_refused():
    block = vicinity_of([(user, tag, 0) for user in range(2) for tag in range(3)], 1)
    lists_of(block, Settings(method="walk", max_neighbourhood=6))
    with pytest.raises(InputError, match=r"'id0' .* 6 tag groups, over the limit of 5"):
        lists_of(block, Settings(method="walk", max_neighbourhood=5))

import numpy as np
import pytest

from tagnet_spark.core.arrays import find, unpack
from tagnet_spark.corpus.sets import by_group, by_user, libraries
from tagnet_spark.methods import lists
from tagnet_spark.methods.neighbours import cosine
from tagnet_spark.methods.neighbours.cosine import index_candidates, nearest
from tests import oracle
from tests.corpora import assert_same_lists, coded_rows, triples_of

LEVELS = {"tag": by_group, "user": by_user}


def random_rows(seed):
    """Few documents, so that most cosines tie. Tag -1 rows are only in libraries."""
    return coded_rows(np.random.default_rng(seed).integers([0, 0, -1], [25, 40, 4], (300, 3)))


def keys_of(packed):
    pairs = zip(*(column.tolist() for column in unpack(packed)), strict=True)
    return [(user, None if tag < 0 else tag) for user, tag in pairs]


def as_dict(keys, ranked, name=np.ndarray.tolist):
    ids, scores = (np.split(column, ranked.indptr[1:-1]) for column in ranked[1:])
    entries = (list(zip(name(i), s, strict=True)) for i, s in zip(ids, scores, strict=True))
    return dict(zip(keys_of(keys), entries, strict=True))


def make_lists(rows, method, k, top):
    held = LEVELS[method](rows)
    near = nearest(held, [index_candidates(held, k)], k)
    chosen = near._replace(ids=find(held.keys, near.ids))
    batches = lists.vote(held.keys, chosen, held.docs, libraries(rows), top)
    return {key: docs for batch in batches for key, docs in as_dict(*batch).items() if docs}


@pytest.mark.parametrize("method", LEVELS)
@pytest.mark.parametrize(("seed", "blocks", "k"), [(0, 1, 1), (1, 3, 5), (2, 40, 12), (3, 2, 500)])
def test_neighbours_equal_the_oracle_for_any_blocks_in_any_order(method, seed, blocks, k):
    rows = random_rows(seed)
    held = LEVELS[method](rows)
    cuts = np.array_split(np.arange(len(held.keys)), blocks)[::-1]

    near = nearest(held, (index_candidates(held.take(cut), k) for cut in cuts), k)

    expected = oracle.nearest(oracle.holdings(triples_of(rows.tagged()), method), k)
    assert as_dict(held.keys, near, keys_of) == expected


@pytest.mark.parametrize("method", LEVELS)
@pytest.mark.parametrize(("seed", "top", "batch"), [(0, 1, 1), (1, 5, 17), (2, 10**9, 10**6)])
def test_lists_equal_the_oracle(method, seed, top, batch, monkeypatch):
    monkeypatch.setattr(lists, "BATCH_ROWS", batch)
    rows = random_rows(seed)
    expected = oracle.lists(triples_of(rows.tagged()), triples_of(rows), method, 6, top)
    assert_same_lists(make_lists(rows, method, 6, top), expected)


@pytest.mark.parametrize("method", LEVELS)
@pytest.mark.parametrize("seed", range(8))
def test_hubs_change_no_neighbour(method, seed, monkeypatch):
    monkeypatch.setattr(cosine, "HUB_FACTOR", 1)
    monkeypatch.setattr(cosine, "MOST_HUBS", 1 + seed % 4)
    rng, k = np.random.default_rng(seed), 1 + seed % 3
    users, docs, tags = rng.integers(80, size=700), rng.zipf(1.5, 700), rng.integers(3, size=700)
    rows = coded_rows(zip(users, docs % 90, tags, strict=True))
    held = LEVELS[method](rows)
    index = index_candidates(held, k)
    assert index.unlisted_hubs.any()
    expected = oracle.nearest(oracle.holdings(triples_of(rows), method), k)
    assert as_dict(held.keys, nearest(held, [index], k), keys_of) == expected


def test_a_document_that_everyone_holds_lists_only_a_few():
    held = by_group(coded_rows((u, doc, 0) for u in range(5000) for doc in (0, 1 + u // 2)))
    assert index_candidates(held, 12).holders.sizes().max() == 13


def test_a_short_list_is_a_prefix_of_a_long_one():
    short, long = (make_lists(random_rows(4), "tag", 12, top) for top in (10, 100))
    assert max(map(len, long.values())) > 10
    assert short == {key: docs[:10] for key, docs in long.items()}


def test_the_library_does_not_shorten_a_list():
    mine = [(0, 0, 0), (0, 1, 0), *((0, doc, -1) for doc in range(2, 500))]
    theirs = [(1, doc, 0) for doc in range(510)]
    made = make_lists(coded_rows(mine + theirs), "tag", 12, 10)
    assert [doc for doc, _ in made[0, 0]] == list(range(500, 510))


def test_one_document_in_50_000_groups_and_one_user_with_60_000_rows():
    popular = [(user, doc, 0) for user in range(50_000) for doc in (0, 1 + user // 2)]
    heavy = [(50_000, 1 + row // 2, row % 2) for row in range(60_000)]
    held = by_group(coded_rows(popular + heavy))
    targets = held.take(np.array([0, 777, 50_000]))

    near = as_dict(targets.keys, nearest(targets, [index_candidates(held, 2)], 2), keys_of)

    assert near[0, 0] == [((1, 0), 1.0), ((2, 0), 0.5)]
    assert near[777, 0] == [((776, 0), 1.0), ((0, 0), 0.5)]
    assert near[50_000, 0] == [((user, 0), pytest.approx(60_000**-0.5)) for user in (0, 1)]

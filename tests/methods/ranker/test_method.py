"""The ranker's Spark jobs, against the kernels in one process."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import pack
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Bounds, Catalogue, Corpora, Corpus, split_by_user
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.ranker import learning
from tagnet_spark.methods.ranker.kernels.corpus import corpus_of_rows
from tagnet_spark.methods.ranker.kernels.flat import flatten
from tagnet_spark.methods.ranker.kernels.ids import Ids
from tagnet_spark.methods.ranker.kernels.training import train
from tagnet_spark.methods.ranker.method import METHOD
from tagnet_spark.methods.ranker.numbering import number
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.ranker.shared import Shared
from tests.methods.ranker.worlds import SMALL, random_rows, rows_of

CODES = 1000
NAMES = pa.array([f"{code:03}" for code in range(CODES)])
EFFORT = SMALL._replace(halvings=1, cuts=1, examples=2000, epochs=2, networks=2)


def corpora_of(cluster, rows, private=None, excluded=None, allowed=None):
    """Three shards of rows, of which one is empty, and two of the vocabulary."""
    user_bounds, halves = np.array([0, 30, 30, CODES]), (slice(0, 40), slice(40, CODES))

    def sharded(rows):
        return rows and Blocks.of(cluster, [part for _, part in split_by_user(rows, user_bounds)])

    vocabulary = Blocks.of(cluster, [Names(*[NAMES[half]] * 3) for half in halves])
    bounds = Bounds(*[np.array([0, 40, CODES])] * 3)
    corpus, catalogue = Corpus(sharded(rows), vocabulary, bounds, user_bounds), None
    if allowed is not None:
        pages = [Catalogue(allowed[at], pa.nulls(len(allowed[at]), "string")) for at in halves]
        catalogue = Blocks.of(cluster, pages)
    return Corpora(corpus, corpus, sharded(private), sharded(excluded), catalogue)


def lists_of(recommendations):
    lists = {}
    for table in recommendations.tables.collect():
        for row in table.to_pylist():
            lists.setdefault((row.pop("user"), row.pop("tag")), []).append(row)
    return lists


def assert_same(left, right):
    np.testing.assert_equal(dict(flatten(left)), dict(flatten(right)))


def test_splits_that_are_indexed_in_bands_teach_what_one_process_learns(cluster, monkeypatch):
    rows = random_rows(0, users=330, docs=200, rows=12_000)
    hashes = (
        Ids.of(NAMES.take(np.unique(c[c >= 0]))).hashes() for c in (rows.user, rows.tag, rows.doc)
    )
    expected = train(corpus_of_rows(rows.renumbered(), *hashes), EFFORT._replace(halvings=2))
    assert len(expected) == 2

    monkeypatch.setattr(learning, "BAND_ROWS", 100)
    effort, shared = EFFORT._replace(halvings=2), number(corpora_of(cluster, rows)).shared
    _, examples = learning.index_and_examples(shared, Shared(shared.tasks), effort, len(rows))
    backwards = tuple(network._replace(output=-network.output) for network in expected)
    networks, replaced = learning.fit_networks(examples, effort, backwards)
    assert_same(networks, expected)
    assert replaced.retrained

    networks, defended = learning.fit_networks(examples, effort._replace(epochs=0), expected)
    assert_same(networks, expected)
    assert defended == (False, replaced.held_back)


def test_whatever_is_private_no_other_users_lists_change(cluster, tmp_path):
    """Public codes are even or multiples of 3, so private ones fall between them."""
    rows, settings = random_rows(1, users=60, rows=1500), RankerSettings(name_neighbours=True)
    plain = METHOD.recommend(corpora_of(cluster, rows), settings)
    plain.save_model(Location.of(tmp_path))
    assert plain.training.retrained
    assert 0 < plain.training.held_back <= 1
    expected, owners = lists_of(plain), (0, 1, 100)

    kept = METHOD.continuing(Location.of(tmp_path))
    for seed, method in enumerate((METHOD, kept)):
        rng = np.random.default_rng(seed)
        posts = [(user, *rng.integers([-1, 0], [4, 300]), 10**9) for user in owners * 25]
        result = method.recommend(corpora_of(cluster, rows, rows_of(posts)), settings)
        assert result.training == (plain.training if method is METHOD else (False, None))
        found = lists_of(result)
        for user in owners:
            own = {f"{doc:03}" for owner, _, doc, _ in posts if owner == user}
            theirs = [found.pop(key) for key in list(found) if key[0] == f"{user:03}"]
            assert len(theirs) > 3
            assert not own & {row["doc"] for entries in theirs for row in entries}
            assert own & {row["because_doc"] for entries in theirs for row in entries}
        assert found == {key: entries for key, entries in expected.items() if key[0] != "000"}


def test_only_the_wanted_lists_are_made_and_from_what_may_be_offered(cluster):
    rows, allowed = random_rows(2), np.arange(CODES) % 4 == 0
    excluded = rows_of((user, UNTAGGED, doc, 0) for user in (3, 4) for doc in range(50))
    keys = pack(np.array([3, 3, 4, 6]), np.array([UNTAGGED, 77, UNTAGGED, UNTAGGED]))
    wanted = Blocks.of(cluster, [keys, keys[:0], keys[:0]])
    corpora = corpora_of(cluster, rows, excluded=excluded, allowed=allowed)
    found = lists_of(METHOD.recommend(corpora, RankerSettings(top=500), wanted))
    assert found.keys() == {("003", None), ("006", None)}
    for user, barred in ((3, range(50)), (6, ())):
        offered = set(rows.doc[allowed[rows.doc]]) - set(rows.doc[rows.user == user]) - set(barred)
        entries = found[f"{user:03}", None]
        assert sorted(int(row["doc"]) for row in entries) == sorted(offered)
        assert {row[column] for row in entries for column in ("via_user", "via_tag")} == {None}


def test_a_corpus_with_no_public_post_has_no_lists(cluster):
    rows = random_rows(3)
    corpora = corpora_of(cluster, rows, private=rows)
    empty = corpora.unpruned.rows.map(lambda block: block[:0])
    corpora = corpora._replace(unpruned=replace(corpora.unpruned, rows=empty))
    assert not lists_of(METHOD.recommend(corpora, RankerSettings()))

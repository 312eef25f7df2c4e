from dataclasses import replace
from functools import partial
from uuid import uuid4

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.ranker.kernels.corpus import WHOLE, Band, compact, owners, without
from tagnet_spark.methods.ranker.kernels.flat import flatten, unflatten
from tagnet_spark.methods.ranker.kernels.index import Index, build_index, postings
from tagnet_spark.methods.ranker.pieces import cut, host_copy, lay_out
from tests.methods.ranker.worlds import SMALL, TIGHT, corpus_of, holdings, random_rows, rows_of


def assert_same(left, right):
    np.testing.assert_equal(dict(flatten(left, "")), dict(flatten(right, "")))


def row(matrix, number, column=1):
    return matrix[column][matrix.indptr[number] : matrix.indptr[number + 1]].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_the_corpus_holds_the_rows_however_they_are_cut(seed):
    rows = random_rows(seed)
    corpus, numbering = compact([rows])
    found = {
        (numbering.users[user], UNTAGGED if tag == UNTAGGED else numbering.tags[tag], doc)
        for (user, tag), docs in holdings(corpus).items()
        for doc in numbering.docs[list(docs)]
    }
    expected = set(zip(rows.user, rows.tag, rows.doc, strict=True))
    assert found == expected | {(user, UNTAGGED, doc) for user, _, doc in expected}
    for times in np.split(corpus.post_time, corpus.timeline[1:-1]):
        assert times.tolist() == sorted(times)
    assert_same(compact([rows[rows.user >= 30], rows[:0], rows[rows.user < 30]])[0], corpus)


def test_a_hidden_post_leaves_all_of_its_owners_groups_and_no_one_elses():
    corpus = corpus_of(random_rows(0))
    hidden = np.random.default_rng(0).random(len(corpus.post_doc)) < 0.3
    gone = set(zip(owners(corpus.timeline)[hidden], corpus.post_doc[hidden], strict=True))
    assert holdings(without(corpus, np.flatnonzero(hidden))) == {
        key: {doc for doc in docs if (key[0], doc) not in gone}
        for key, docs in holdings(corpus).items()
    }


@pytest.mark.parametrize("effort", [SMALL, TIGHT])
def test_look_ups_agree_with_a_plain_search_up_to_their_caps(effort):
    corpus = corpus_of(random_rows(1))
    index, held = build_index(corpus, effort), holdings(corpus)
    groups = [(key, docs) for key, docs in held.items() if key[1] != UNTAGGED]
    groups.sort()
    counts = np.zeros((corpus.docs, corpus.tags))
    for (_, tag), docs in groups:
        counts[list(docs), tag] += 1
    profiles = normalize(counts * np.log1p(len(corpus.post_doc) / counts.sum(axis=0)))

    for doc in range(corpus.docs):
        users = {user for (user, _), docs in held.items() if doc in docs}
        holding = {at for at, (_, docs) in enumerate(groups) if doc in docs and len(docs) > 1}
        for found, whole, cap in (
            (row(index.holders, doc), users, effort.fan_out),
            (row(index.doc_groups, doc), holding, 2 * effort.fan_out),
        ):
            assert len(found) == len(whole.intersection(found)) == min(len(whole), cap)
        weights = row(index.doc_tags, doc, 2)
        heaviest = sorted(filter(None, profiles[doc]), reverse=True)[: effort.profile_tags]
        assert weights == pytest.approx(heaviest)
        assert weights == pytest.approx(profiles[doc, row(index.doc_tags, doc)])
    for tag in range(corpus.tags):
        shares = np.zeros(corpus.docs)
        for docs in (docs for (_, name), docs in groups if name == tag):
            shares[list(docs)] += len(docs) ** -0.5
        shares /= np.sqrt(np.bincount(corpus.post_doc) + 2)
        filed, strengths = row(index.tag_docs, tag), counts[:, tag] + shares
        strongest = sorted(filter(None, strengths), reverse=True)[: effort.votes // 4]
        assert strengths[filed] == pytest.approx(strongest)
        assert row(index.tag_docs, tag, 2) == counts[filed, tag].tolist()
        assert row(index.tag_docs, tag, 3) == pytest.approx(shares[filed])


def test_an_index_survives_flattening():
    index = build_index(corpus_of(random_rows(2)), SMALL)
    restored = unflatten(Index, dict(flatten(index, "index")), "index")
    assert_same(restored, index)
    assert type(restored.effort.votes) is int


@pytest.mark.parametrize("bands", [2, 200])
def test_parts_join_into_what_one_process_makes(bands):
    corpus = corpus_of(random_rows(3))
    hidden, cut_time = np.arange(0, len(corpus.post_doc), 7), int(np.median(corpus.post_time))
    whole = without(corpus, hidden, cut_time)
    assert len(whole.post_doc) < len(corpus.post_doc) / 2
    for make in (partial(without, corpus, hidden, cut_time), partial(postings, whole, TIGHT)):
        pieces = [piece for at in range(bands) for piece in cut(make(Band(at, bands)), "", at)]
        with host_copy(uuid4().hex, lay_out(label for label, _ in pieces), pieces) as arrays:
            for path, expected in flatten(make(WHOLE)):
                np.testing.assert_array_equal(arrays[path], expected, strict=True)


def test_a_new_user_and_document_leave_the_samples_alone():
    rows = random_rows(4)
    rows = replace(rows, user=rows.user + 1, doc=rows.doc + 1)
    samples = []
    for blocks in ([rows], [rows, rows_of([(0, 0, 0, 10**6)])]):
        corpus, codes = compact(blocks)
        index = build_index(corpus, TIGHT)
        group_owners = codes.users[corpus.group_user[index.doc_groups.items]]
        holders = codes.users[index.holders.user]
        samples.append((holders[holders > 0].tolist(), group_owners.tolist()))
    assert samples[0] == samples[1]

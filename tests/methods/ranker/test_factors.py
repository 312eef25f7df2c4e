import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array
from scipy.special import logsumexp

from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED
from tagnet_spark.methods.ranker.kernels import embedding
from tagnet_spark.methods.ranker.kernels.corpus import scramble
from tagnet_spark.methods.ranker.kernels.factors import GRID, FactorSource, fit_factors
from tagnet_spark.methods.ranker.kernels.queries import library_keys, queries_for
from tests.methods.ranker.worlds import FACTORED, corpus_of, holdings, random_rows, rows_of


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def communities():
    """User `u` holds 8 of the 15 documents that are equal to `u` modulo 4."""
    rng = np.random.default_rng(0)
    return corpus_of(
        rows_of(
            (user, UNTAGGED, 4 * doc + user % 4, NO_TIME)
            for user in range(200)
            for doc in rng.choice(15, 8, replace=False)
        )
    )


def test_singular_vectors_span_what_a_dense_decomposition_finds():
    corpus = communities()
    matrix = corpus.libraries().matrix(corpus.docs)
    incidence = embedding.Incidence(matrix, corpus.user_hash, scramble(np.arange(corpus.docs)))
    found, dense = embedding.singular_vectors(incidence, 12)[:, :4], matrix.toarray()
    exact = np.linalg.svd(dense / np.sqrt(np.outer(dense.sum(1), dense.sum(0))))[2][:4]
    assert found @ found.T == pytest.approx(exact.T @ exact, abs=1e-3)


def test_the_softmax_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    vectors, wanted = rng.standard_normal((2, 7, 3)), (rng.random((4, 7)) < 0.6).astype(float)
    shown = wanted * rng.random(wanted.shape)

    def loss(flat):
        inputs, outputs = flat.reshape(vectors.shape)
        logits = unit(shown @ inputs) @ unit(outputs).T / embedding.TEMPERATURE
        lost = (wanted * (logsumexp(logits, axis=1, keepdims=True) - logits)).sum(axis=1)
        return embedding.TEMPERATURE * lost @ wanted.sum(axis=1) ** -0.3

    found = embedding.softmax_gradients(*vectors, csr_array(shown), csr_array(wanted), np.arange(7))
    assert np.ravel(found) == pytest.approx(approx_fprime(vectors.ravel(), loss), abs=1e-4)


def test_proposals_are_the_allowed_rest_of_the_owners_community():
    corpus = communities()
    allowed = np.arange(corpus.docs) != 4
    source, held = FactorSource(fit_factors(corpus, FACTORED), allowed), holdings(corpus)
    for user, docs in enumerate(source.propose(queries_for(corpus, library_keys(corpus, 1)), 6)):
        assert set(docs) <= set(range(user % 4, 60, 4)) - held[user, UNTAGGED] - {4}


def test_signals_agree_with_their_definitions_and_are_zero_outside_the_core():
    corpus = corpus_of(random_rows(1))
    factors = fit_factors(corpus, FACTORED)
    queries, docs = queries_for(corpus, library_keys(corpus, 1)[:1]), np.arange(-1, corpus.docs)
    [found] = FactorSource(factors, np.ones(corpus.docs, bool)).describe(queries, docs[None], None)
    assert not found[~np.isin(docs, factors.core)].any()

    seeds = np.isin(factors.core, queries.docs.items)
    scales, spectrum, inputs, outputs = (array[:-1] for array in factors[2:])
    outputs, halves = outputs / GRID, unit(spectrum[:, :20])
    odds = np.exp(outputs @ unit(inputs[seeds].sum(axis=0)) / embedding.TEMPERATURE)
    learnt, spectral = (np.exp(8 * each @ each[seeds].T) for each in (outputs, halves))
    low_passes = (spectrum[:, :rank] @ spectrum[:, :rank].T for rank in (5, 20, 40))
    expected = [odds, odds / odds.max(), learnt.max(axis=1), learnt.mean(axis=1)]
    expected += [(passed @ (seeds * scales) / scales).clip(min=0) for passed in low_passes]
    expected += [spectral.max(axis=1), spectral.mean(axis=1)]
    assert found[factors.core + 1] == pytest.approx(np.transpose(expected), rel=0.02, abs=1e-4)


def test_a_corpus_with_no_core_proposes_nothing():
    corpus = corpus_of(rows_of((user, UNTAGGED, user, NO_TIME) for user in range(5)))
    source = FactorSource(fit_factors(corpus, FACTORED), np.ones(5, bool))
    queries = queries_for(corpus, library_keys(corpus, 1))
    assert not source.propose(queries, 3).size
    assert not source.describe(queries, np.zeros((5, 2), np.int32), None).any()

"""The vectors' index against all pairs, their cache, and the real encoder."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.text.cache import Encoded, VectorCache, keys_of, part_of
from tagnet_spark.methods.text.encoder import Encoder, find_encoder
from tagnet_spark.methods.text.kernels.topics import topics_from
from tagnet_spark.methods.text.kernels.vector_matcher import VectorMatcher, VectorSignal
from tagnet_spark.methods.text.kernels.vectors import (
    LANDMARKS,
    LENGTH,
    fit_projection,
    index_vectors,
    vector_part,
)

DOCS = 1500


@pytest.fixture(scope="module")
def clusters():
    """The last document has no text."""
    rng = np.random.default_rng(0)
    raw = rng.normal(size=(30, 200))[np.arange(DOCS) % 30] + 0.5 * rng.normal(size=(DOCS, 200))
    projection, order = fit_projection(raw, DOCS), rng.permutation(DOCS)
    vectors = index_vectors(projection, vector_part(projection, order, raw[order]), DOCS + 1)
    again = index_vectors(projection, vector_part(projection, np.arange(DOCS), raw), DOCS + 1)
    np.testing.assert_array_equal(vectors.inverted_file, again.inverted_file)
    return vectors


@pytest.mark.parametrize("every", [1, 7])
def test_a_search_of_few_cells_finds_the_nearest_allowed_documents(clusters, every):
    allowed, seeds = np.arange(DOCS + 1) % every == 0, np.arange(60, dtype=np.int32)
    matcher = VectorMatcher(clusters, allowed, votes=150)
    found = matcher.search(topics_from(Sets(np.arange(61), seeds)), 5)
    products = clusters.codes[seeds].astype(int) @ clusters.codes.T * allowed
    products[seeds, seeds] = 0
    best = np.sort(products, axis=1)[:, :-6:-1]
    assert np.mean(np.take_along_axis(products, found, axis=1) == best) > 0.95
    assert allowed[found].all()
    for seed in seeds[:9]:
        assert matcher.search(topics_from(Sets.of(seed[None])), 5).tolist() == [
            found[seed].tolist()
        ]
    assert (matcher.search(topics_from(Sets.of(np.array([DOCS]))), 5) == -1).all()


def test_signals_are_the_cosines(clusters):
    seeds, docs = np.array([0, 30, 7]), np.array([[60, 37, 1, DOCS, -1]], np.int32)
    matcher = VectorMatcher(clusters, np.ones(DOCS + 1, np.bool_), votes=1)
    [signals], unit = matcher.compare(topics_from(Sets.of(seeds)), docs), clusters.codes / LENGTH
    centre, cosines = unit[seeds].sum(axis=0), (unit[seeds] @ unit[docs[0]].T).clip(min=0)
    expected = (unit[docs[0]] @ centre / np.linalg.norm(centre)).clip(min=0)
    np.testing.assert_allclose(signals[:, VectorSignal.COSINE], expected, atol=1e-5)
    np.testing.assert_allclose(signals[:, VectorSignal.BEST_COSINE], cosines.max(0), atol=1e-5)
    ridge = Ridge(alpha=2, fit_intercept=False).fit(unit[seeds], np.ones(3))
    expected = ridge.predict(unit[docs[0]]).clip(min=0)
    np.testing.assert_allclose(signals[:, VectorSignal.RIDGE], expected, atol=1e-5)
    others = np.delete(unit[:LANDMARKS], 60, axis=0) @ unit[60]
    expected = (others.clip(min=0) ** 3).sum() / LANDMARKS
    assert signals[0, VectorSignal.CROWDING] == pytest.approx(expected, rel=1e-4)
    [cited], [closeness] = matcher.closest(topics_from(Sets.of(seeds)), docs)
    assert cited[[1, 3]].tolist() == [7, -1]
    np.testing.assert_allclose(closeness.clip(min=0), cosines.max(0), atol=1e-5)


def test_kept_vectors_are_found_again_by_their_texts(tmp_path):
    cache = VectorCache(Location.of(tmp_path), Encoder("model", None, "digest", 1), parts=3)
    keys = np.sort(keys_of(map(str, range(50))))
    for part in range(3):
        own = keys[part_of(keys, 3) == part]
        cache.save(part, Encoded(own, (own[:, None] % 1000).astype(np.float16)))
    cache.save_header()

    asked = np.sort(keys_of(map(str, range(40, 60))))
    wanted = Encoded(asked, np.zeros((20, 1), np.float16))
    missing = VectorCache.of(Location.of(tmp_path)).fill(wanted)
    assert set(asked[missing]) == set(keys_of(map(str, range(50, 60))))
    assert wanted.vectors[:, 0].tolist() == (asked % 1000 * np.isin(asked, keys)).tolist()


def test_the_encoder_gives_the_published_similarities_in_any_batch(encoder):
    """The example and its cosines are from the documentation of Sentence Transformers."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = encoder.encode(texts)
    cosines = vectors.astype(float) @ vectors.T
    np.testing.assert_allclose(cosines[np.triu_indices(3, 1)], [0.6660, 0.1046, 0.1411], atol=2e-3)
    np.testing.assert_array_equal(vectors, [encoder.encode([text])[0] for text in texts])


def test_a_folder_that_is_not_an_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder, nor"):
        find_encoder(str(tmp_path / "missing"))
    with pytest.raises(InputError, match=r"needs tokenizer\.json"):
        find_encoder(str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not a sentence encoder"):
        find_encoder(str(tmp_path))

"""Terms, and cosines against scikit-learn's dense arithmetic."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import offsets
from tagnet_spark.methods.text.kernels import words as words_module
from tagnet_spark.methods.text.kernels.index import text_index
from tagnet_spark.methods.text.kernels.terms import MOST_TERMS, PAIR, terms_of
from tagnet_spark.methods.text.kernels.topics import topics_from
from tagnet_spark.methods.text.kernels.word_matcher import WordMatcher, WordSignal
from tagnet_spark.methods.text.kernels.words import index_words
from tagnet_spark.methods.text.search import PhraseSearch
from tests.methods.ranker.worlds import corpus_of, rows_of

NO_TAGS, NO_DOCS = terms_of([]), np.empty(0, np.int32)


def terms(text):
    return terms_of([text]).items.tolist()


def sets_of(lists):
    return Sets(
        offsets(np.array([len(each) for each in lists])), np.concatenate(lists).astype("i4")
    )


def random_texts(rng, count):
    return [
        " ".join(f"w{word}" for word in (40 * rng.random(rng.integers(7)) ** 2).astype(int))
        for _ in range(count)
    ]


def dense(texts):
    """Unit TF-IDF rows, from the definition in docs/text.md."""
    split = [text.split() for text in texts]
    bags = [{*own, *map(" ".join, pairwise(own))} for own in split]
    table = (binary := MultiLabelBinarizer()).fit_transform(bags)
    counts, is_pair = table.sum(axis=0), np.array([" " in term for term in binary.classes_])
    weight = np.log((table.any(axis=1).sum() + 1) / counts) ** 1.5
    return normalize(table * weight * np.where(is_pair, 0.7 * (counts > 1), 1))


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("machine-learning", "Machine  Learning!"),
        ("neural_networks", "neural network"),
        ("Café Müller", "CAFE\u0301 muller"),
        ("Straße", "STRASSE"),
        ("ΟΔΥΣΣΕΥΣ", "οδυσσεύς"),
        ("\uff33\uff50\uff41\uff52\uff4b", "spark"),
        ("机器学习", "机 器 学 习"),
        ("Spark入门", "spark 入 门"),
        ("ภาษา", "ภ า ษ า"),
        ("a\udcffb\0c", "a b c"),
    ],
)
def test_spellings_of_the_same_words_give_the_same_terms(text, same):
    assert terms(text) == terms(same) != []


def test_different_words_give_different_terms():
    assert terms("paper1000001") != terms("paper1000002")
    assert terms("か") != terms("が")
    assert len(terms("हिन्दी")) == 1
    assert set(terms("学习")) - set(terms("习学")) == {t for t in terms("学习") if t & PAIR}


def test_a_text_gets_the_same_terms_in_any_company():
    texts = [None, "", "...", "学" * 3, " ".join(map(str, range(999))), "x" * 9999, "学习"]
    together = terms_of(texts)
    assert [part.tolist() for part in np.split(together.items, together.indptr[1:-1])] == [
        terms(text) for text in texts
    ]
    assert together.sizes().tolist() == [0, 0, 0, 2, MOST_TERMS, 1, 3]


@pytest.mark.parametrize("seed", range(3))
def test_signals_and_searches_agree_with_the_dense_product(seed, monkeypatch):
    monkeypatch.setattr(words_module, "BAND_ENTRIES", 10 ** (seed + 1))
    rng = np.random.default_rng(seed)
    texts, allowed = random_texts(rng, 120), rng.random(120) < (0.2, 0.8, 1)[seed]
    words, rows = index_words(terms_of(texts), NO_TAGS), dense(texts)
    seeds, named = [rng.choice(120, size, replace=False) for size in (0, 1, 5, 9)], [3, 4, 5, 6]
    topics = topics_from(sets_of(seeds), words.numbered(terms_of([texts[at] for at in named])))
    matcher = WordMatcher(words, allowed, votes=10**5)
    docs = np.tile(np.append(np.arange(120), NONE).astype(np.int32), (4, 1))
    led = topics._replace(leaders=sets_of([np.array([8, 9])] * 4))
    signals, found = matcher.compare(led, docs), matcher.search(topics, 120)

    assert not signals[:, -1].any()
    results = signals[:, :-1], matcher.closest(topics, docs)[0][:, :-1], found
    for own, name, actual, closest, listed in zip(seeds, named, *results, strict=True):
        cosines, centre = rows[own] @ rows.T, normalize([rows[own].sum(axis=0)])[0]
        expected = {
            WordSignal.COSINE: rows @ centre,
            WordSignal.BEST_COSINE: cosines.max(axis=0, initial=0),
            WordSignal.SQUARED_COSINES: (cosines**2).sum(axis=0),
            WordSignal.LEADERS_COSINE: rows @ normalize([rows[8] + rows[9]])[0],
            WordSignal.NAME_COSINE: rows @ rows[name],
        }
        for signal, values in expected.items():
            np.testing.assert_allclose(actual[:, signal], values, atol=1e-5)
        cited = (rows * rows[closest]).sum(axis=1) * (closest != NONE)
        np.testing.assert_allclose(cited, expected[WordSignal.BEST_COSINE], atol=1e-5)
        assert set(closest) <= {NONE, *own}
        score = rows @ (centre + rows[name]) * allowed
        score[own], listed = 0, listed[listed != NONE]
        assert set(listed) == set(np.flatnonzero(score))
        assert (score[listed[1:]] < (1 + 1 / 32 + 1e-6) * score[listed[:-1]]).all()


@pytest.mark.parametrize("telling", [True, False])
def test_titles_are_trusted_only_if_they_foretell_the_posts(telling):
    rng = np.random.default_rng(0)
    posts = [(u, -1, 20 * (u % 10) + d, d) for u in range(150) for d in rng.choice(20, 8)]
    texts = [f"topic{doc // 20} {noise}" for doc, noise in enumerate(random_texts(rng, 200))]
    words = index_words(terms_of(texts if telling else rng.permutation(texts)), NO_TAGS)
    assert text_index(words, (), corpus_of(rows_of(posts))).trusted.tolist() == [telling]


def test_a_phrase_finds_its_documents_and_a_tag_only_those_with_all_its_words():
    texts = ["机器学习导论", "机器人", "中国历史", "Machine learning", "The time machine", None]
    corpus = corpus_of(rows_of([(0, -1, doc, 0) for doc in range(6)]))
    text = text_index(index_words(terms_of(texts), NO_TAGS), (), corpus)
    search = PhraseSearch(text, np.ones(6, np.bool_), None)

    def find(phrase, barred=NO_DOCS, literal=False):
        return search.find(phrase, barred, 5, literal=literal)[0].tolist()

    assert find("机器学习") == [0, 1]
    assert find("machine-learning") == [3, 4]
    assert find("machine-learning", np.array([3], np.int32)) == [4]
    assert find("machine-learning", literal=True) == [3]
    assert find("machine-tools", literal=True) == find("") == find("?") == []

"""Training meets documents that nobody holds, as far as the run will offer them."""

import numpy as np

from tagnet_spark.methods.ranker.kernels.splits import plan_split, remainder
from tests.methods.ranker.worlds import SMALL, corpus_of, holdings, pairs, random_rows


def with_unsaved():
    """The corpus, and which documents are held."""
    saved = corpus_of(random_rows(0, users=200, docs=900, rows=9000))
    corpus = saved._replace(doc_hash=np.arange(saved.docs + 100, dtype=np.uint32))
    return corpus, np.arange(corpus.docs) < saved.docs


def test_a_run_for_unsaved_documents_learns_from_documents_taken_from_everyone():
    corpus, held = with_unsaved()
    split, libraries = plan_split(corpus, SMALL, 0, ~held), holdings(corpus)
    assert set(remainder(corpus, split).post_doc) == set(corpus.post_doc) - set(split.offered)
    answers = np.split(split.answers.items, split.answers.indptr[1:-1])
    assert len(answers) > 50
    for key, docs in zip(pairs(split.keys), answers, strict=True):
        assert set(docs) == libraries[key] & set(split.offered)


def test_any_other_run_offers_everything_and_hides_a_few_documents_whole():
    corpus, held = with_unsaved()
    for allowed in (np.ones_like(held), held, held & (np.arange(len(held)) < 9)):
        split = plan_split(corpus, SMALL, 0, allowed)
        assert split.offered is None
    common = np.flatnonzero(np.bincount(corpus.post_doc) >= 5)
    assert 0 < len(set(common) - set(remainder(corpus, split).post_doc)) < len(common) / 20

"""Documents for a phrase."""

from threading import Lock

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Mask, find
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import owners
from tagnet_spark.methods.text.encoder import Encoder
from tagnet_spark.methods.text.kernels.index import TextIndex
from tagnet_spark.methods.text.kernels.terms import PAIR, terms_of
from tagnet_spark.methods.text.kernels.topics import topics_from
from tagnet_spark.methods.text.kernels.vector_matcher import VectorMatcher
from tagnet_spark.methods.text.kernels.vectors import LENGTH
from tagnet_spark.methods.text.kernels.word_matcher import FEWEST_TERMS, WordMatcher, WordSignal
from tagnet_spark.methods.text.kernels.words import MOST_POSTINGS

VOTES = FEWEST_TERMS * MOST_POSTINGS
SPARE = 200
"""Candidates beyond those asked for, which exact cosines may move up."""


class PhraseSearch:
    """Threads may share it."""

    def __init__(self, text: TextIndex, allowed: Mask, encoder: Encoder | None) -> None:
        self._text, self._encoder, self._lock = text, encoder, Lock()
        self._words = WordMatcher(text.words, allowed, VOTES)
        self._vectors = [VectorMatcher(each, allowed, VOTES) for each in text.vectors]

    def narrowed(self, allowed: Mask) -> "PhraseSearch":
        return PhraseSearch(self._text, allowed, self._encoder)

    def find(self, phrase: str, barred: Codes, top: int, *, literal: bool) -> tuple[Codes, Floats]:
        """The best documents, by the mean of their cosines in words and in vectors.

        A `literal` search uses no encoder, and wants every word of the phrase.
        """
        words, hashed = self._text.words, terms_of([phrase])
        topic = topics_from(Sets.of(barred[:0]), words.numbered(hashed))
        topic, count = topic._replace(libraries=Sets.of(barred)), top + SPARE
        with self._lock:
            docs, code = self._words.search(topic, count)[0], None
            if self._encoder and not literal and len(hashed.items):
                clean = phrase.encode(errors="replace").decode()  # a command line may be any bytes
                code = self._text.vectors[0].projection.shorten(self._encoder.encode([clean]))
                docs = np.append(docs, self._vectors[0].nearest(code, count + len(barred)))
            docs = np.setdiff1d(docs[docs != NONE], barred)
            scores = self._words.compare(topic, docs[None])[0, :, WordSignal.NAME_COSINE]
        if code is not None:
            products = self._text.vectors[0].codes[docs].astype(np.float32) @ code[0]
            scores = (scores + products / LENGTH**2) / 2
        if literal:
            wanted = np.sort(hashed.items[hashed.items & PAIR == 0])
            terms = words.doc_terms.take(docs)
            has = find(wanted, words.hashes[terms.items]) >= 0
            scores *= np.bincount(owners(terms.indptr), has, len(docs)) == len(wanted)
        best = np.argsort(-scores, kind="stable")[: min(top, np.count_nonzero(scores > 0))]
        return docs[best], scores[best].astype(np.float64)

"""Candidates that share terms with a query's documents or with its tag, and their cosines."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.core.jit import entry, prefetch, step
from tagnet_spark.core.lanes import splat
from tagnet_spark.methods.ranker.kernels.accumulator import (
    Accumulator,
    add,
    clear,
    drop_open,
    freeze,
    new_accumulator,
    open_rows,
)
from tagnet_spark.methods.ranker.kernels.blend import OWNED
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.ordering import SortBuffer, new_sort_buffer, order
from tagnet_spark.methods.text.kernels.profile import (
    NAME,
    SEEDS,
    Profile,
    cosines,
    fill,
    new_profile,
    span,
)
from tagnet_spark.methods.text.kernels.terms import MOST_TERMS
from tagnet_spark.methods.text.kernels.topics import Topics
from tagnet_spark.methods.text.kernels.words import Words, postings

FEWEST_TERMS = 4
"""No one term uses more than this part of the postings that a search may read."""


class WordSignal(IntEnum):
    COSINE = 0  # with the sum of the seeds
    BEST_COSINE = auto()  # with one seed
    SQUARED_COSINES = auto()
    LEADERS_COSINE = auto()
    NAME_COSINE = auto()  # with the words of the tag or phrase
    SCALE = auto()  # low for a long text and for rare words
    COHERENCE = auto()  # how alike the seeds are; the same for all candidates


class _Tally(NamedTuple):
    docs: Accumulator
    sorted: SortBuffer
    allowed: Mask
    votes: int


class WordMatcher:
    signals = len(WordSignal)

    def __init__(self, words: Words, allowed: Mask, votes: int, depth: int = MOST_TERMS) -> None:
        """A search reads `votes` postings, and a document counts by its first `depth` terms."""
        # A search would spend most of its postings on documents that it may not offer.
        if 2 * np.count_nonzero(allowed) < len(allowed):
            words = words._replace(term_docs=postings(words, allowed))
        terms, docs = len(words.hashes), len(allowed)
        self.words, self._profile = words, new_profile(terms, min(depth, MOST_TERMS))
        buffer = new_sort_buffer(max(terms, docs))
        self._tally = _Tally(new_accumulator(docs), buffer, allowed, votes)

    def search(self, topics: Topics, count: int) -> Codes:
        found = np.full((len(topics.library), count), NONE, dtype=np.int32)
        _search(self.words, self._profile, self._tally, topics, found)
        return found

    def compare(self, topics: Topics, docs: Codes) -> Float32s:
        return self._compare(topics, docs)[0]

    def closest(self, topics: Topics, docs: Codes) -> tuple[Codes, Float32s]:
        signals, seeds = self._compare(topics, docs)
        return seeds, signals[..., WordSignal.BEST_COSINE]

    def _compare(self, topics: Topics, docs: Codes) -> tuple[Float32s, Codes]:
        signals = np.zeros((*docs.shape, self.signals), dtype=np.float32)
        closest = np.full(docs.shape, NONE, dtype=np.int32)
        _compare(self.words, self._profile, topics, np.ascontiguousarray(docs), signals, closest)
        return signals, closest


@entry
def _search(words: Words, profile: Profile, tally: _Tally, topics: Topics, found: Codes) -> None:
    docs, buffer, library = tally.docs, tally.sorted, topics.library
    for number in range(len(found)):
        owned = topics.libraries.items[span(topics.libraries, library[number])]
        if number == 0 or library[number - 1] != library[number]:
            clear(docs)
            add(docs, owned, splat(OWNED))
            freeze(docs)
        length, _, _ = fill(words, profile, topics, number)
        _read_postings(words, profile.terms, length, tally)
        for row in open_rows(docs):
            doc = docs.keys[row]
            buffer.scores[row] = (
                max(f32(0), docs.sums[row, 0]) * words.doc_scale[doc] * tally.allowed[doc]
            )
        for place, row in enumerate(buffer.rows[: order(buffer, docs, found.shape[1])]):
            found[number, place] = docs.keys[row]
        drop_open(docs)


@step
def _read_postings(words: Words, terms: Accumulator, length: f32, tally: _Tally) -> None:
    """A term at a time, the heaviest first, until the votes are spent."""
    docs, buffer, left = tally.docs, tally.sorted, tally.votes
    for row in open_rows(terms):
        share = terms.sums[row, SEEDS] / length + terms.sums[row, NAME]
        buffer.scores[row] = share * words.weight[terms.keys[row]]
        prefetch(words.term_docs.items, words.term_docs.indptr[terms.keys[row]])
    for row in buffer.rows[: order(buffer, terms, len(buffer.rows))]:
        holding = words.term_docs.items[span(words.term_docs, terms.keys[row])]
        holding = holding[: min(left, tally.votes // FEWEST_TERMS)]
        add(docs, holding, splat(buffer.scores[row]))
        left -= len(holding)
        if not left:
            break


@entry
def _compare(
    words: Words, profile: Profile, topics: Topics, docs: Codes, out: Float32s, closest: Codes
) -> None:
    for number in range(len(docs)):
        for doc in docs[number]:
            prefetch(words.doc_terms.indptr, doc)
            prefetch(words.doc_scale, doc)
        length, leaders_length, seeds = fill(words, profile, topics, number)
        for doc in docs[number]:
            prefetch(words.doc_terms.items, words.doc_terms.indptr[doc])
        for place, doc in enumerate(docs[number]):
            if doc != NONE:
                total, best, squares, seed, leaders, name = cosines(words, profile, doc, seeds)
                closest[number, place] = seed
                out[number, place, WordSignal.COSINE] = total / length
                out[number, place, WordSignal.BEST_COSINE] = best
                out[number, place, WordSignal.SQUARED_COSINES] = squares
                out[number, place, WordSignal.LEADERS_COSINE] = leaders / leaders_length
                out[number, place, WordSignal.NAME_COSINE] = name
                out[number, place, WordSignal.SCALE] = words.doc_scale[doc]
                out[number, place, WordSignal.COHERENCE] = length * length / max(1, seeds)

"""Candidates that share terms with a query's documents or with its tag, and their cosines."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.core.jit import entry, prefetch, step
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.accumulator import (
    BARRED,
    Accumulator,
    SortBuffer,
    clear,
    enter,
    new_accumulator,
    new_sort_buffer,
    order,
    prefetch_rows,
)
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.text.kernels.terms import MOST_TERMS
from tagnet_spark.methods.text.kernels.topics import MOST_SEEDS, Topics
from tagnet_spark.methods.text.kernels.words import Words, postings

FEWEST_TERMS = 4
"""No one term uses more than this part of the postings that a query may read."""
SEEDS, NAME, LATEST = range(3)
"""The columns for terms: the sum of the seeds' vectors, the name's vector, and the last link."""


class WordSignal(IntEnum):
    COSINE = 0  # with the sum of the seeds
    BEST_COSINE = auto()  # with one seed
    SQUARED_COSINES = auto()
    NAME_COSINE = auto()  # with the words of the tag or phrase
    SCALE = auto()  # low for a long text and for rare words
    COHERENCE = auto()  # how alike the seeds are; the same for all candidates


class _Scratch(NamedTuple):
    terms: Accumulator
    docs: Accumulator
    sorted: SortBuffer
    links: Codes
    """For each term of each seed, from row 1: the seed, and the term's link before this one."""
    products: Float32s
    """Of one candidate's weights with each seed's."""
    seed_scale: Float32s


class WordMatcher:
    signals = len(WordSignal)

    def __init__(self, words: Words, allowed: Mask, votes: int) -> None:
        # A search would spend most of its postings on documents that it may not offer.
        if 2 * np.count_nonzero(allowed) < len(allowed):
            words = words._replace(term_docs=postings(words, allowed))
        self.words, self._allowed, self._votes = words, allowed, votes
        terms, docs = len(words.hashes), len(allowed)
        self._scratch = _Scratch(
            new_accumulator(terms, 3),
            new_accumulator(docs, 1),
            new_sort_buffer(max(terms, docs)),
            np.zeros((MOST_SEEDS * MOST_TERMS + 1, 2), dtype=np.int32),
            *np.zeros((2, MOST_SEEDS), dtype=np.float32),
        )

    def search(self, topics: Topics, count: int) -> Codes:
        found = np.full((len(topics.library), count), NONE, dtype=np.int32)
        _search(self.words, self._scratch, topics, self._allowed, self._votes, found)
        return found

    def compare(self, topics: Topics, docs: Codes) -> Float32s:
        signals = np.zeros((*docs.shape, self.signals), dtype=np.float32)
        _compare(self.words, self._scratch, topics, np.ascontiguousarray(docs), signals)
        return signals


@entry
def _search(
    words: Words, scratch: _Scratch, topics: Topics, allowed: Mask, votes: int, found: Codes
) -> None:
    """Term at a time, the heaviest first, until `votes` postings have been read."""
    terms, docs, buffer, library = scratch.terms, scratch.docs, scratch.sorted, topics.library
    for number in range(len(found)):
        owned = topics.libraries.items[_row(topics.libraries, library[number])]
        if number == 0 or library[number - 1] != library[number]:
            for doc in owned:
                docs.row_of[doc] = BARRED
        length, _ = _profile(words, scratch, topics, number)
        for row in range(1, terms.last[0] + 1):
            share = terms.sums[row, SEEDS] / length + terms.sums[row, NAME]
            buffer.scores[row] = share * words.weight[terms.keys[row]]
            prefetch(words.term_docs.indptr, terms.keys[row])
        left = votes
        for row in buffer.rows[: order(buffer, terms)]:
            holding = words.term_docs.items[_row(words.term_docs, terms.keys[row])]
            holding = holding[: min(left, votes // FEWEST_TERMS)]
            prefetch_rows(docs, holding)
            for doc in holding:
                docs.sums[enter(docs, doc), 0] += buffer.scores[row]
            left -= len(holding)
            if not left:
                break

        for row in range(1, docs.last[0] + 1):
            doc = docs.keys[row]
            buffer.scores[row] = docs.sums[row, 0] * words.doc_scale[doc] * allowed[doc]
        for place, row in enumerate(buffer.rows[: min(order(buffer, docs), found.shape[1])]):
            found[number, place] = docs.keys[row]
        clear(docs)
        if number == len(found) - 1 or library[number + 1] != library[number]:
            for doc in owned:
                docs.row_of[doc] = 0


@entry
def _compare(words: Words, scratch: _Scratch, topics: Topics, docs: Codes, out: Float32s) -> None:
    for number in range(len(docs)):
        for doc in docs[number]:
            prefetch(words.doc_terms.indptr, doc)
            prefetch(words.doc_scale, doc)
        length, with_text = _profile(words, scratch, topics, number)
        for doc in docs[number]:
            prefetch(words.doc_terms.items, words.doc_terms.indptr[doc])
        seeds = topics.seeds.indptr[number + 1] - topics.seeds.indptr[number]
        for place, doc in enumerate(docs[number]):
            if doc != NONE:
                total, best, squares, name = _cosines(words, scratch, doc, seeds)
                out[number, place, WordSignal.COSINE] = total / length
                out[number, place, WordSignal.BEST_COSINE] = best
                out[number, place, WordSignal.SQUARED_COSINES] = squares
                out[number, place, WordSignal.NAME_COSINE] = name
                out[number, place, WordSignal.SCALE] = words.doc_scale[doc]
                out[number, place, WordSignal.COHERENCE] = length * length / max(1, with_text)


@step
def _cosines(words: Words, scratch: _Scratch, doc: int, seeds: int) -> tuple[f32, f32, f32, f32]:
    """The sum, highest and sum of squares of those with the seeds, and that with the name."""
    terms, links, products = scratch.terms, scratch.links, scratch.products
    total = best = squares = name = f32(0)
    for term in words.doc_terms.items[_row(words.doc_terms, doc)]:
        row = terms.row_of[term]
        link = int(terms.sums[row, LATEST])
        weight = words.weight[term] if row else f32(0)
        name += weight * terms.sums[row, NAME]
        while link > 0:
            seed, link = links[link, 0], links[link, 1]
            products[seed] += weight * weight
    scale = words.doc_scale[doc]
    for seed in range(seeds):
        cosine = products[seed] * scratch.seed_scale[seed] * scale
        total, best, squares = total + cosine, max(best, cosine), squares + cosine * cosine
        products[seed] = 0
    return total, best, squares, name * scale


@step
def _profile(words: Words, scratch: _Scratch, topics: Topics, number: int) -> tuple[f32, int]:
    """Fill `scratch.terms`. Returns the length of the seeds' sum, and how many have text."""
    terms, link, with_text = scratch.terms, 0, 0
    clear(terms)
    for seed, doc in enumerate(topics.seeds.items[_row(topics.seeds, number)]):
        scale = scratch.seed_scale[seed] = words.doc_scale[doc]
        with_text += scale > 0
        for term in words.doc_terms.items[_row(words.doc_terms, doc)]:
            row, link = enter(terms, term), link + 1
            terms.sums[row, SEEDS] += scale * words.weight[term]
            scratch.links[link, 0], scratch.links[link, 1] = seed, terms.sums[row, LATEST]
            terms.sums[row, LATEST] = link
    name, squares = topics.names.items[_row(topics.names, number)], f32(0)
    for term in name:
        squares += words.weight[term] * words.weight[term]
    for term in name:
        terms.sums[enter(terms, term), NAME] = words.weight[term] / np.sqrt(squares)
    squares = f32(0)
    for row in range(1, terms.last[0] + 1):
        squares += terms.sums[row, SEEDS] * terms.sums[row, SEEDS]
    return max(f32(1), np.sqrt(squares)), with_text


@step
def _row(sets: Sets, number: int) -> slice:
    return slice(sets.indptr[number], sets.indptr[number + 1])

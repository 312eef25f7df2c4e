"""An inverted index of terms, with TF-IDF weights. It depends on no post."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Longs, Mask, find, pack, run_bounds, unpack
from tagnet_spark.core.jit import entry, prefetch
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, offsets, shrink
from tagnet_spark.methods.text.kernels.terms import PAIR

RARITY_POWER = 1.5
"""Titles are short, so their rare terms say more than plain IDF allows."""
PAIR_WEIGHT = 0.7
MOST_POSTINGS = 4096
"""Of a commoner term's documents, those are kept in which it weighs most."""
BAND_ENTRIES = 1 << 22
"""Sorting takes several times the room of what is sorted, so it goes a band of hashes at a time."""


class Words(NamedTuple):
    """Terms are numbered in the order of their hashes."""

    hashes: Codes
    weight: Float32s
    doc_terms: Sets
    """The heaviest first, and last of all those that no other document has."""
    doc_scale: Float32s
    """What gives each document's vector of weights a length of 1, or 0 if it has no terms."""
    term_docs: Sets
    tag_terms: Sets

    def numbered(self, hashed: Sets) -> Sets:
        """The output of `terms_of` as term numbers, without the terms that no document has."""
        return _known(Sets(hashed.indptr, find(self.hashes, hashed.items).astype(np.int32)))


def index_words(docs: Sets, tags: Sets) -> Words:
    """Both come from `terms_of`."""
    hashes, counts, terms = _vocabulary(docs.items)
    rarity = np.log((np.count_nonzero(docs.sizes()) + 1) / counts)
    weight = (rarity**RARITY_POWER * np.where(hashes & PAIR, PAIR_WEIGHT, 1)).astype(np.float32)
    doc_terms, scale = _known(Sets(docs.indptr, terms)), np.zeros(len(docs.sizes()), np.float32)
    del terms
    _weigh(doc_terms, weight * np.where(counts > 1, 1, -1).astype(np.float32), scale)
    words = Words(hashes, weight, doc_terms, scale, doc_terms, tags)
    return words._replace(term_docs=postings(words, scale > 0), tag_terms=words.numbered(tags))


def postings(words: Words, among: Mask) -> Sets:
    """For each term, those of some documents that have it, heaviest first."""
    docs = np.flatnonzero(among)
    docs = docs[np.argsort(-words.doc_scale[docs], kind="stable")]
    sizes = np.zeros(len(words.hashes), dtype=np.int32)
    _count_postings(words.doc_terms, docs, sizes)
    found = Sets(offsets(sizes), np.empty(sizes.sum(), dtype=np.int32))
    _list_postings(words.doc_terms, docs, sizes, found)
    return found


def _vocabulary(items: Codes) -> tuple[Codes, Longs, Codes]:
    """The hashes worth keeping, how often each occurs, and each item's place among them, or -1."""
    bits = (len(items) // BAND_ENTRIES).bit_length()
    band_of, terms = (items >> 31 - bits).astype(np.uint16), np.empty(len(items), dtype=np.int32)
    hashes, counts, numbered = [], [], 0
    for band in range(1 << bits):
        places = np.flatnonzero(band_of == band)
        ordered, order = unpack(np.sort(pack(items[places], np.arange(len(places)))))
        bounds = run_bounds(ordered)
        distinct, sizes = ordered[bounds[:-1]], np.diff(bounds)
        # Most pairs occur once, and so link no two documents.
        kept = (sizes > 1) | (distinct & PAIR == 0)
        terms[places[order]] = np.repeat(np.where(kept, numbered + kept.cumsum() - 1, -1), sizes)
        hashes.append(distinct[kept])
        counts.append(sizes[kept])
        numbered += len(hashes[-1])
    return np.concatenate(hashes), np.concatenate(counts), terms


def _known(terms: Sets) -> Sets:
    kept = terms.items >= 0
    return Sets(shrink(terms.indptr, kept), terms.items[kept])


@entry
def _weigh(doc_terms: Sets, signed: Float32s, scale: Float32s) -> None:
    """Fill in the scales, and sort each document's few terms by insertion."""
    indptr, items = doc_terms
    for doc in range(len(scale)):
        squares = 0.0
        for at in range(indptr[doc], indptr[doc + 1]):
            prefetch(signed, items[min(at + 32, len(items) - 1)])
            term, place = items[at], at
            squares += signed[term] * signed[term]
            while place > indptr[doc] and signed[items[place - 1]] < signed[term]:
                items[place], place = items[place - 1], place - 1
            items[place] = term
        scale[doc] = 1 / np.sqrt(squares) if squares else 0


@entry
def _count_postings(doc_terms: Sets, docs: Longs, sizes: Codes) -> None:
    for doc in docs:
        for term in doc_terms.items[doc_terms.indptr[doc] : doc_terms.indptr[doc + 1]]:
            sizes[term] = min(sizes[term] + 1, MOST_POSTINGS)


@entry
def _list_postings(doc_terms: Sets, docs: Longs, room: Codes, found: Sets) -> None:
    for doc in docs:
        for term in doc_terms.items[doc_terms.indptr[doc] : doc_terms.indptr[doc + 1]]:
            if room[term]:
                found.items[found.indptr[term + 1] - room[term]] = doc
                room[term] -= 1

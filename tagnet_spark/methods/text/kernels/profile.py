"""One topic's terms, laid out so that a single pass over a document gives all its cosines."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.core.lanes import splat
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.accumulator import (
    Accumulator,
    add_one,
    clear,
    new_accumulator,
    open_rows,
)
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.text.kernels.topics import MOST_SEEDS, Topics
from tagnet_spark.methods.text.kernels.words import Words

SEEDS, LEADERS, NAME, LAST_LINK = range(4)
"""The columns for terms. The first three are sums of unit vectors."""
_MARKS = 1 << 14


class Profile(NamedTuple):
    depth: int
    """How many of a document's terms are read."""
    terms: Accumulator
    marks: Mask
    """Whether any term has these low bits. It fits the cache, as `terms.row_of` does not."""
    links: Codes
    """For each term of each seed, from row 1: the seed, and the term's link before this one."""
    seed_doc: Codes
    seed_scale: Float32s
    products: Float32s
    """Of one document's weights with each seed's."""


class Cosines(NamedTuple):
    """Of one document. The first four are about the seeds."""

    total: f32
    best: f32
    squares: f32
    closest: int
    leaders: f32
    name: f32


def new_profile(terms: int, depth: int) -> Profile:
    links = np.zeros((MOST_SEEDS * depth + 1, 2), dtype=np.int32)
    by_seed = (np.zeros(MOST_SEEDS, kind) for kind in ("i4", "f4", "f4"))
    return Profile(depth, new_accumulator(terms), np.zeros(_MARKS, np.bool_), links, *by_seed)


@step
def fill(words: Words, profile: Profile, topics: Topics, number: int) -> tuple[f32, f32, int]:
    """Returns the lengths of the seeds' sum and of the leaders', and how many seeds have text."""
    terms, items, link, seeds = profile.terms, words.doc_terms.items, 0, 0
    for row in open_rows(terms):
        profile.marks[terms.keys[row] & _MARKS - 1] = False
    clear(terms)
    own = topics.seeds.items[span(topics.seeds, number)]
    leaders = topics.leaders.items[span(topics.leaders, number)]
    for docs in (own, leaders):
        for doc in docs:
            prefetch(items, words.doc_terms.indptr[doc])
    for docs in (own, leaders):
        for doc in docs:
            for term in items[_head(words, profile, doc)]:
                prefetch(terms.row_of, term)
                prefetch(words.weight, term)

    for doc in own:
        scale = words.doc_scale[doc]
        profile.seed_doc[seeds], profile.seed_scale[seeds] = doc, scale
        for term in items[_head(words, profile, doc)]:
            row, link = add_one(terms, term, splat(0)), link + 1
            terms.sums[row, SEEDS] += scale * words.weight[term]
            profile.links[link, 0], profile.links[link, 1] = seeds, terms.sums[row, LAST_LINK]
            terms.sums[row, LAST_LINK] = link
        seeds += scale > 0
    for doc in leaders:
        for term in items[_head(words, profile, doc)]:
            terms.sums[add_one(terms, term, splat(0)), LEADERS] += (
                words.doc_scale[doc] * words.weight[term]
            )
    name, squares = topics.names.items[span(topics.names, number)], f32(0)
    for term in name:
        squares += words.weight[term] * words.weight[term]
    for term in name:
        terms.sums[add_one(terms, term, splat(0)), NAME] = words.weight[term] / np.sqrt(squares)
    for row in open_rows(terms):
        profile.marks[terms.keys[row] & _MARKS - 1] = True
    return _length(terms, SEEDS), _length(terms, LEADERS), seeds


@step
def cosines(words: Words, profile: Profile, doc: int, seeds: int) -> Cosines:
    terms, links, products = profile.terms, profile.links, profile.products
    total = best = squares = leaders = name = f32(0)
    is_linked, closest = False, NONE
    for term in words.doc_terms.items[_head(words, profile, doc)]:
        if not profile.marks[term & _MARKS - 1]:
            continue
        row, weight = terms.row_of[term], words.weight[term]
        leaders += weight * terms.sums[row, LEADERS]
        name += weight * terms.sums[row, NAME]
        link = int(terms.sums[row, LAST_LINK])
        while link > 0:
            seed, link, is_linked = links[link, 0], links[link, 1], True
            products[seed] += weight * weight
    scale = words.doc_scale[doc]
    for seed in range(seeds * is_linked):
        cosine = products[seed] * profile.seed_scale[seed] * scale
        closest = profile.seed_doc[seed] if cosine > best else closest
        total, best, squares = total + cosine, max(best, cosine), squares + cosine * cosine
        products[seed] = 0
    return Cosines(total, best, squares, closest, leaders * scale, name * scale)


@step
def span(sets: Sets, number: int) -> slice:
    return slice(sets.indptr[number], sets.indptr[number + 1])


@step
def _head(words: Words, profile: Profile, doc: int) -> slice:
    start = words.doc_terms.indptr[doc]
    return slice(start, min(start + profile.depth, words.doc_terms.indptr[doc + 1]))


@step
def _length(terms: Accumulator, column: int) -> f32:
    """At least that of one unit vector, so that it can be divided by."""
    squares = f32(0)
    for row in open_rows(terms):
        squares += terms.sums[row, column] * terms.sums[row, column]
    return max(f32(1), f32(np.sqrt(squares)))

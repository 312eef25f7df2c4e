"""The look-ups that lead from a document or a tag to everything near it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Integers, Longs, pack, run_bounds, spans
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import (
    UNDATED,
    CompactCorpus,
    Float32s,
    offsets,
    owners,
    scramble,
)
from tagnet_spark.methods.ranker.kernels.diffusion import Graphs, graphs_of, no_graphs
from tagnet_spark.methods.ranker.kernels.effort import Effort

ERAS = 2048
"""History is cut into this many eras, each with the same number of posts."""

BAND_ENTRIES = 1 << 20
"""Sorting takes several times the room of what is sorted, so it goes a band of rows at a time."""

HOLDERS, GROUPS, TAG_NORM, FIRST_ERA, LAST_ERA = range(5)
"""The columns of `Index.doc_facts`."""


class Weighted(NamedTuple):
    """Row `i` is `items[indptr[i]:indptr[i + 1]]`, heaviest first."""

    indptr: Longs
    items: Codes
    weights: Float32s


class Holders(NamedTuple):
    """Who saved each document, where that post is in the corpus, and when it was made."""

    indptr: Longs
    user: Codes
    post: Codes
    era: NDArray[np.int16]


class Index(NamedTuple):
    corpus: CompactCorpus
    effort: Effort
    holders: Holders
    doc_groups: Sets
    tag_groups: Sets
    doc_tags: Weighted
    """Each document's TF-IDF profile, of unit length before it was cut short."""
    tag_docs: Weighted
    """Each tag's documents, by how many users filed them under it."""
    doc_facts: Float32s
    tag_rarity: Float32s
    post_era: NDArray[np.int16]
    popular: Codes
    """The documents that anyone holds, most held first."""
    graphs: Graphs


def build_index(corpus: CompactCorpus, effort: Effort) -> Index:
    """The steps that need most room to work come first, while little else is in memory."""
    eras = _eras(corpus.post_time)
    facts = _facts(corpus, eras)
    counts = _tag_counts(corpus)
    tag_rarity = np.log1p(corpus.docs / np.diff(counts.indptr).clip(min=1)).astype(np.float32)
    tag_docs = _heaviest(counts, effort.votes // 4)
    counts = counts.T.tocsr()
    facts[:, TAG_NORM] = _normalise(counts, tag_rarity)
    doc_tags = _heaviest(counts, effort.profile_tags)
    del counts

    # A group of one document has nothing to add to the document that led to it.
    useful = _shuffled(np.flatnonzero(corpus.groups.sizes() > 1))
    limit = 2 * effort.fan_out
    tag_groups = _invert(_singletons(corpus.group_tag), useful, corpus.tags, limit)
    holders = _holders(corpus, eras, effort.fan_out)
    doc_groups = _invert(corpus.groups, useful, corpus.docs, limit)
    held = facts[:, HOLDERS]
    popular = np.argsort(-held, kind="stable")[: np.count_nonzero(held)].astype(np.int32)
    links = holders, doc_groups, tag_groups, doc_tags, tag_docs
    graphs = graphs_of(corpus) if effort.diffuses else no_graphs()
    return Index(corpus, effort, *links, facts, tag_rarity, eras, popular, graphs)


def _eras(times: NDArray[np.uint32]) -> NDArray[np.int16]:
    dated = np.sort(times[times != UNDATED])
    edges = dated[np.arange(1, ERAS) * len(dated) // ERAS] if len(dated) else dated
    return np.searchsorted(edges, times).astype(np.int16)


def _facts(corpus: CompactCorpus, eras: NDArray[np.int16]) -> Float32s:
    facts = np.zeros((corpus.docs, 5), dtype=np.float32)
    facts[:, HOLDERS] = np.bincount(corpus.post_doc, minlength=corpus.docs)
    facts[:, GROUPS] = np.bincount(corpus.groups.items, minlength=corpus.docs)
    facts[:, FIRST_ERA] = ERAS - 1
    np.minimum.at(facts[:, FIRST_ERA], corpus.post_doc, eras.astype(np.float32))
    np.maximum.at(facts[:, LAST_ERA], corpus.post_doc, eras.astype(np.float32))
    return facts


def _shuffled(codes: Integers) -> Codes:
    """One order serves all documents, so a sample of each keeps their overlaps."""
    return codes[np.argsort(scramble(codes), kind="stable")].astype(np.int32)


def _singletons(items: Codes) -> Sets:
    return Sets(np.arange(len(items) + 1), items)


def _invert(sets: Sets, order: Codes, width: int, limit: int) -> Sets:
    """For each item below `width`, the first sets in the given order that hold it."""
    sizes = np.zeros(width, dtype=np.int32)
    _count_holding(sets, order, limit, sizes)
    holding = Sets(offsets(sizes), np.empty(sizes.sum(), dtype=np.int32))
    _list_holding(sets, order, sizes, holding)
    return holding


@entry
def _count_holding(sets: Sets, order: Codes, limit: int, sizes: Codes) -> None:
    for number in order:
        for item in sets.items[sets.indptr[number] : sets.indptr[number + 1]]:
            sizes[item] = min(sizes[item] + 1, limit)


@entry
def _list_holding(sets: Sets, order: Codes, room: Codes, holding: Sets) -> None:
    for number in order:
        for item in sets.items[sets.indptr[number] : sets.indptr[number + 1]]:
            if room[item]:
                holding.items[holding.indptr[item + 1] - room[item]] = number
                room[item] -= 1


def _holders(corpus: CompactCorpus, eras: NDArray[np.int16], limit: int) -> Holders:
    users = _shuffled(np.arange(len(corpus.timeline) - 1))
    order = spans(corpus.timeline[users], corpus.timeline[users + 1]).astype(np.int32)
    indptr, posts = _invert(_singletons(corpus.post_doc), order, corpus.docs, limit)
    return Holders(indptr, owners(corpus.timeline)[posts], posts, eras[posts])


def _tag_counts(corpus: CompactCorpus) -> csr_array:
    tag = np.repeat(corpus.group_tag, corpus.groups.sizes())
    ones = np.ones(len(tag), dtype=np.float32)
    return csr_array((ones, (tag, corpus.groups.items)), shape=(corpus.tags, corpus.docs))


def _bands(matrix: csr_array) -> Iterator[tuple[slice, Longs, slice]]:
    """Runs of rows with few entries: the rows, their bounds from 0, and their entries."""
    for start, end in pairwise(run_bounds(matrix.indptr[:-1] // BAND_ENTRIES)):
        bounds = matrix.indptr[start : end + 1].astype(np.int64)
        yield slice(start, end), bounds - bounds[0], slice(bounds[0], bounds[-1])


def _normalise(counts: csr_array, rarity: Float32s) -> Float32s:
    """Turn each row into a TF-IDF vector of unit length, and return the lengths that they had."""
    norms = np.zeros(counts.shape[0], dtype=np.float32)
    for rows, bounds, entries in _bands(counts):
        row, weights = owners(bounds), counts.data[entries] * rarity[counts.indices[entries]]
        norms[rows] = np.sqrt(np.bincount(row, weights**2, len(bounds) - 1))
        counts.data[entries] = weights / norms[rows][row]
    return norms


def _heaviest(matrix: csr_array, limit: int) -> Weighted:
    indptr = offsets(np.diff(matrix.indptr).clip(max=limit))
    best = Weighted(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32))
    for rows, bounds, entries in _bands(matrix):
        # Positive floats are ordered as their bits are.
        lightness = np.iinfo(np.int32).max - matrix.data[entries].view(np.int32)
        order = np.argsort(pack(owners(bounds), lightness), kind="stable")
        kept = order[spans(bounds[:-1], np.minimum(bounds[1:], bounds[:-1] + limit))]
        places = slice(indptr[rows.start], indptr[rows.stop])
        best.items[places] = matrix.indices[entries][kept]
        best.weights[places] = matrix.data[entries][kept]
    return best

"""The look-ups that lead from a document or a tag to everything near it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagnet_spark.kernels.arrays import Codes, Integers, Longs, pack, spans
from tagnet_spark.kernels.ranker.corpus import UNDATED, Corpus, Singles, offsets, owners, scramble
from tagnet_spark.kernels.ranker.effort import Effort
from tagnet_spark.kernels.sets import Sets

ERAS = 2048
"""History is cut into this many eras, each with the same number of posts."""

HOLDERS, GROUPS, TAG_NORM, FIRST_ERA, LAST_ERA = range(5)
"""The columns of `Index.doc_facts`."""


class Weighted(NamedTuple):
    """Row `i` is `items[indptr[i]:indptr[i + 1]]`, heaviest first."""

    indptr: Longs
    items: Codes
    weights: Singles


class Holders(NamedTuple):
    """Who saved each document, where that post is in the corpus, and when it was made."""

    indptr: Longs
    user: Codes
    post: Codes
    era: NDArray[np.int16]


class Index(NamedTuple):
    corpus: Corpus
    effort: Effort
    holders: Holders
    doc_groups: Sets
    tag_groups: Sets
    doc_tags: Weighted
    """Each document's TF-IDF profile, of unit length before it was cut short."""
    tag_docs: Weighted
    """Each tag's documents, by how many users filed them under it."""
    doc_facts: Singles
    tag_rarity: Singles
    post_era: NDArray[np.int16]
    popular: Codes
    """The documents that anyone holds, most held first."""


def build_index(corpus: Corpus, effort: Effort) -> Index:
    tags, docs = corpus.tags, corpus.docs
    eras = _eras(corpus.post_time)
    counts = _tag_counts(corpus, tags, docs)
    tag_rarity = np.log1p(docs / np.diff(counts.indptr).clip(min=1)).astype(np.float32)
    doc_tags, norms = _profiles(counts.T.tocsr(), tag_rarity, effort.profile_tags)
    tag_docs = _heaviest(counts, effort.votes // 4)
    del counts

    held = np.bincount(corpus.post_doc, minlength=docs)
    facts = np.zeros((docs, 5), dtype=np.float32)
    facts[:, HOLDERS], facts[:, TAG_NORM], facts[:, FIRST_ERA] = held, norms, ERAS
    facts[:, GROUPS] = np.bincount(corpus.groups.items, minlength=docs)
    np.minimum.at(facts[:, FIRST_ERA], corpus.post_doc, eras.astype(np.float32))
    np.maximum.at(facts[:, LAST_ERA], corpus.post_doc, eras.astype(np.float32))

    # A group of one document has nothing to add to the document that led to it.
    useful = _shuffled(np.flatnonzero(corpus.groups.sizes() > 1))
    names = Sets(np.arange(len(corpus.group_tag) + 1), corpus.group_tag)
    return Index(
        corpus,
        effort,
        _holders(corpus, eras, docs, effort.fan_out),
        _invert(corpus.groups, useful, docs, 2 * effort.fan_out),
        _invert(names, useful, tags, 2 * effort.fan_out),
        doc_tags,
        tag_docs,
        facts,
        tag_rarity,
        eras,
        np.argsort(-held, kind="stable")[: np.count_nonzero(held)].astype(np.int32),
    )


def _eras(times: NDArray[np.uint32]) -> NDArray[np.int16]:
    dated = np.sort(times[times != UNDATED])
    edges = dated[np.arange(1, ERAS) * len(dated) // ERAS] if len(dated) else dated
    return np.searchsorted(edges, times).astype(np.int16)


def _shuffled(codes: Integers) -> Integers:
    """One order serves all documents, so a sample of each keeps their overlaps."""
    return codes[np.argsort(scramble(codes), kind="stable")]


def _first(indptr: Longs, limit: int) -> tuple[Longs, Longs]:
    """The row bounds and the entries of a CSR matrix whose rows are cut to a limit."""
    sizes = np.diff(indptr).clip(max=limit)
    return offsets(sizes), spans(indptr[:-1], indptr[:-1] + sizes)


def _invert(sets: Sets, order: Integers, width: int, limit: int) -> Sets:
    """For each item, the first sets in the given order that hold it."""
    holding = sets.take(order).transpose(width)
    indptr, kept = _first(holding.indptr, limit)
    return Sets(indptr, order.astype(np.int32)[holding.items[kept]])


def _holders(corpus: Corpus, eras: NDArray[np.int16], docs: int, limit: int) -> Holders:
    users = _shuffled(np.arange(len(corpus.timeline) - 1))
    order = spans(corpus.timeline[users], corpus.timeline[users + 1])
    indptr, posts = _invert(Sets(np.arange(len(eras) + 1), corpus.post_doc), order, docs, limit)
    return Holders(indptr, owners(corpus.timeline)[posts], posts, eras[posts])


def _tag_counts(corpus: Corpus, tags: int, docs: int) -> csr_array:
    tag = np.repeat(corpus.group_tag, corpus.groups.sizes())
    ones = np.ones(len(tag), dtype=np.float32)
    return csr_array((ones, (tag, corpus.groups.items)), shape=(tags, docs))


def _profiles(counts: csr_array, rarity: Singles, limit: int) -> tuple[Weighted, Singles]:
    doc = owners(counts.indptr)
    counts.data *= rarity[counts.indices]
    norms = np.sqrt(np.bincount(doc, counts.data**2, counts.shape[0])).astype(np.float32)
    counts.data /= norms[doc]
    return _heaviest(counts, limit), norms


def _heaviest(matrix: csr_array, limit: int) -> Weighted:
    # Positive floats are ordered as their bits are.
    lightness = np.iinfo(np.int32).max - matrix.data.view(np.int32)
    order = np.argsort(pack(owners(matrix.indptr), lightness), kind="stable")
    indptr, kept = _first(matrix.indptr, limit)
    kept = order[kept]
    return Weighted(indptr, matrix.indices[kept].astype(np.int32), matrix.data[kept])

"""The block-wise join of documents with documents, which `related` and `rp3beta` share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, split_positions
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.batches import in_batches
from tagnet_spark.methods.related.kernels.cooccurrence import (
    Contents,
    Memberships,
    Profiles,
    memberships,
    nearest,
    profiles,
)


class Similarity(NamedTuple):
    baskets: Callable[[Rows], Rows]
    """From a shard to canonical rows in which each (user, tag) is a basket."""
    size_power: float
    """A basket weighs its size to the minus this."""
    source_factors: Callable[[Profiles], Floats]
    neighbour_factors: Callable[[Profiles], Floats]


class NearDocuments(NamedTuple):
    docs: Codes
    near: Ranked


def near_documents(corpora: Corpora, similarity: Similarity, k: int) -> Blocks[NearDocuments]:
    """The `k` nearest that may be suggested, to each publicly held document, in order.

    A task holds a bounded batch of documents, and one shard of the others at a time.
    """
    bounds = corpora.unpruned.bounds.doc

    def by_document(rows: Rows) -> Iterator[tuple[int, Memberships]]:
        whole = memberships(similarity.baskets(rows), similarity.size_power)
        shard = np.searchsorted(bounds[1:-1], whole.doc, side="right")
        return enumerate(map(whole.take, split_positions(shard, len(bounds) - 1)))

    def as_sources(own: Profiles) -> Profiles:
        return own._replace(factors=similarity.source_factors(own))

    def as_neighbours(own: Profiles) -> Contents:
        return Contents.of(own._replace(factors=similarity.neighbour_factors(own)))

    shards = corpora.unpruned.rows.flat_map(by_document).exchange(len(bounds) - 1)
    held = allowed = shards.map(profiles).persist()
    if corpora.catalogue is not None:
        masks = corpora.catalogue.map(lambda catalogue: catalogue.allowed)
        allowed = held.zip(masks).map_shards(
            lambda shard, pairs: (
                own.take(np.flatnonzero(mask[own.docs - bounds[shard]])) for own, mask in pairs
            )
        )
    sources = in_batches(held.map(as_sources), lambda own: len(own.docs), Profiles.take, k)
    return sources.stream_cross_join(
        allowed.map(as_neighbours),
        lambda batch, others: [NearDocuments(batch.docs, nearest(batch, others, k))],
    )

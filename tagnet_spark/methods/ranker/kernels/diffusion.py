"""Signals from walks over the whole corpus, which reach what no neighbour of a query holds.

Each walk visits every entry of a matrix, so only a small corpus can afford them.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array, hstack

from tagnet_spark.core.arrays import Codes, Integers, Longs
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Float32s
from tagnet_spark.methods.ranker.kernels.queries import Queries

SIGNALS = 5
"""One and two rounds through groups, the same through tags, and one from the owner's library."""
SHRINKAGE = 3
"""Added to an item's degree, so that one chance holder does not count for much."""
WALKERS = 64
"""So many walks share one pass over a matrix."""


class Bipartite(NamedTuple):
    """Rows of items, with each side scaled by the inverse root of its degree."""

    indptr: Longs
    items: Codes
    weights: Float32s
    item_scales: Float32s

    def spread(self, starts: csr_array, rounds: int) -> Iterator[Float32s]:
        """After each round from items to rows and back, what has reached each item from a start."""
        shape = len(self.indptr) - 1, len(self.item_scales)
        matrix = csr_array((self.weights, self.items, self.indptr), shape)
        mass = _unit_rows(starts @ diags_array(self.item_scales)).T.toarray(order="C")
        for _ in range(rounds):
            mass = matrix.T @ (matrix @ mass)
            yield mass.T


class Graphs(NamedTuple):
    of_groups: Bipartite
    """A row for each group, and for each user's untagged posts. Tags are items after documents."""
    of_tags: Bipartite
    """A row for each tag, with its documents."""


def graphs_of(corpus: CompactCorpus) -> Graphs:
    groups = corpus.groups.matrix(corpus.docs)
    names = _one_hot(corpus.group_tag, corpus.tags)
    libraries = corpus.libraries().matrix(corpus.docs).sorted_indices()
    untagged = libraries > _one_hot(corpus.group_user, libraries.shape[0]).T @ groups
    rows = block_array([[groups, names], [untagged, None]], format="csr", dtype=np.float32)
    return Graphs(_graph(rows), _graph((names.T @ groups).tocsr().sqrt()))


def no_graphs() -> Graphs:
    nothing = _graph(csr_array((0, 0), dtype=np.float32))
    return Graphs(nothing, nothing)


class DiffusionSource(NamedTuple):
    graphs: Graphs
    corpus: CompactCorpus

    @property
    def signals(self) -> int:
        return SIGNALS

    def propose(self, queries: Queries, count: int) -> Codes:
        return np.empty((len(queries.owner), 0), dtype=np.int32)

    def describe(self, queries: Queries, docs: Codes, leaders: Codes) -> Float32s:
        of_groups, of_tags = self.graphs
        seeds = queries.docs.matrix(self.corpus.docs)
        named = hstack([seeds, _one_hot(queries.tag, self.corpus.tags)], "csr")
        out = np.zeros((*docs.shape, SIGNALS), dtype=np.float32)
        for start in range(0, len(docs), WALKERS):
            some = slice(start, start + WALKERS)
            signals, wanted = out[some], docs[some]
            walks = chain(of_groups.spread(named[some], 2), of_tags.spread(seeds[some], 2))
            for column, mass in enumerate(walks):
                signals[..., column] = np.take_along_axis(mass, wanted, 1)
            # One walk from a library serves all of its owner's queries.
            owned = ~queries.anonymous[some]
            users, walker = np.unique(queries.library[some][owned], return_inverse=True)
            [mass] = of_groups.spread(queries.libraries.docs.take(users).matrix(named.shape[1]), 1)
            signals[owned, :, -1] = mass[walker[:, None], wanted[owned]]
        return out


def _graph(matrix: csr_array) -> Bipartite:
    scales = ((matrix.sum(axis=0) + SHRINKAGE) ** -0.5).astype(np.float32)
    scaled = _unit_rows(matrix) @ diags_array(scales)
    return Bipartite(
        scaled.indptr.astype(np.int64), scaled.indices.astype(np.int32), scaled.data, scales
    )


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1)).clip(min=1e-9)
    return diags_array(1 / lengths) @ matrix


def _one_hot(codes: Integers, width: int) -> csr_array:
    """A row for each code. `UNTAGGED` takes the last, which is empty."""
    return eye_array(width + 1, width, dtype=np.float32, format="csr")[codes]

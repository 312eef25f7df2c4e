"""Signals from walks over the whole corpus, which reach what no neighbour of a query holds.

Each walk visits every entry of a matrix, so only a small corpus can afford them.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array

from tagnet_spark.core.arrays import Codes, Integers, Longs
from tagnet_spark.core.jit import entry, step
from tagnet_spark.core.lanes import LANES, Table, load, new_table, splat, store
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Float32s, offsets
from tagnet_spark.methods.ranker.kernels.queries import Queries

SIGNALS = 5
"""One and two rounds through groups, the same through tags, and one from the owner's library."""
SHRINKAGE = 3
"""Added to an item's degree, so that one chance holder does not count for much."""


class Bipartite(NamedTuple):
    """Rows of items, with each side scaled by the inverse root of its degree."""

    indptr: Longs
    items: Codes
    weights: Float32s
    item_scales: Float32s

    def spread(self, starts: Sets, rounds: int, wanted: Codes) -> Float32s:
        """What has reached each start's `wanted` items after each round to the rows and back."""
        out = np.empty((*wanted.shape, rounds), dtype=np.float32)
        mass, moved = (new_table(len(self.item_scales)) for _ in range(2))
        _spread(self, starts, wanted, mass, moved, out)
        return out


class Graphs(NamedTuple):
    of_groups: Bipartite
    """A row for each group, and for each user's untagged posts. Tags are items after documents."""
    of_tags: Bipartite
    """A row for each tag, with its documents."""


def graphs_of(corpus: CompactCorpus) -> Graphs:
    groups = corpus.groups.matrix(corpus.docs)
    # A group that a training split has emptied must leave no trace.
    names = _one_hot(np.where(corpus.groups.sizes(), corpus.group_tag, UNTAGGED), corpus.tags)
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
        docs, tagged = docs.clip(min=0), queries.tag >= 0
        named = Sets(
            queries.docs.indptr + offsets(tagged.astype(int)),
            np.insert(
                queries.docs.items,
                queries.docs.indptr[1:][tagged],
                self.corpus.docs + queries.tag[tagged],
            ),
        )
        out = np.zeros((*docs.shape, SIGNALS), dtype=np.float32)
        out[..., 0:2] = of_groups.spread(named, 2, docs)
        if len(of_tags.items):
            out[..., 2:4] = of_tags.spread(queries.docs, 2, docs)
        owned = ~queries.anonymous
        libraries = queries.libraries.docs.take(queries.library[owned])
        out[owned, :, 4:] = of_groups.spread(libraries, 1, docs[owned])
        return out


@entry
def _spread(
    graph: Bipartite, starts: Sets, wanted: Codes, mass: Table, moved: Table, out: Float32s
) -> None:
    """Each walk has a lane, so that they share the passes over the matrix."""
    scales = graph.item_scales
    for first in range(0, len(wanted), LANES):
        walks = range(first, min(first + LANES, len(wanted)))
        for item in range(len(mass)):
            store(mass, item, 0, splat(0))
        for walk in walks:
            own, squares = starts.items[starts.indptr[walk] : starts.indptr[walk + 1]], 0.0
            for item in own:
                squares += scales[item] * scales[item]
            for item in own:
                mass[item, walk - first] = scales[item] / np.sqrt(squares)
        for done in range(out.shape[2]):
            _round(graph, mass, moved)
            mass, moved = moved, mass
            for walk in walks:
                for place, item in enumerate(wanted[walk]):
                    out[walk, place, done] = mass[item, walk - first]


@step
def _round(graph: Bipartite, mass: Table, moved: Table) -> None:
    """From the items to their rows, and back."""
    indptr, items, weights, _ = graph
    for item in range(len(moved)):
        store(moved, item, 0, splat(0))
    for row in range(len(indptr) - 1):
        start, end, reached = np.uint64(indptr[row]), np.uint64(indptr[row + 1]), splat(0)
        for at in range(start, end):
            reached += load(mass, items[at], 0) * splat(weights[at])
        for at in range(start, end):
            item = items[at]
            store(moved, item, 0, load(moved, item, 0) + reached * splat(weights[at]))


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

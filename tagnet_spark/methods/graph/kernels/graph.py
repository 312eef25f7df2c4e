"""A user's neighbourhood graph: tag groups joined by their cosines.

With N the groups' unit vectors, the edges are N N^T less its diagonal. A graph keeps only N, by
group and by document, so its size is that of its rows however many edges they imply.
"""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import insert_top_k, round_score
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.neighbours.cosine import count_shared


class Graph(NamedTuple):
    """The first `own` nodes are the user's groups; the neighbours' follow in ascending order."""

    groups: Longs
    """Each node's position in the sets that the graph was built from."""
    own: int
    docs: Sets
    """Each node's documents, numbered in order of first appearance."""
    holders: Sets
    """Each document's nodes."""
    sizes: Longs
    norms: Floats
    """Each node's entries in N: one over the root of its size."""


class Best(NamedTuple):
    """A row of nodes and scores per target, best first, of which `sizes` cells are filled."""

    nodes: Longs
    scores: Floats
    sizes: Longs


class Scratch(NamedTuple):
    """Where `edges` counts shared documents, and lists its result."""

    shared: Codes
    others: Codes
    weights: Floats


@kernel
def build(sets: Sets, starts: Longs, ends: Longs, slots: Codes) -> Graph:
    """The graph of the sets in some ranges, of which the first is the user's own.

    `slots` is scratch space with a cell per document, all -1 before and after.
    """
    nodes = rows = 0
    for member in range(len(starts)):
        nodes += ends[member] - starts[member]
        rows += sets.indptr[ends[member]] - sets.indptr[starts[member]]
    groups, sizes = np.empty(nodes, dtype=np.int64), np.empty(nodes, dtype=np.int64)
    indptr, norms = np.zeros(nodes + 1, dtype=np.int64), np.empty(nodes)
    items, seen = np.empty(rows, dtype=np.int32), np.empty(rows, dtype=np.int32)
    node = row = width = 0
    for member in range(len(starts)):
        for group in range(starts[member], ends[member]):
            for doc in sets.items[sets.indptr[group] : sets.indptr[group + 1]]:
                if slots[doc] < 0:
                    slots[doc], seen[width] = width, doc
                    width += 1
                items[row] = slots[doc]
                row += 1
            groups[node], sizes[node], indptr[node + 1] = group, row - indptr[node], row
            norms[node] = 1 / np.sqrt(sizes[node])
            node += 1
    for doc in seen[:width]:
        slots[doc] = -1
    docs = Sets(indptr, items)
    return Graph(groups, ends[0] - starts[0], docs, _transpose(docs, width), sizes, norms)


@kernel
def _transpose(sets: Sets, width: int) -> Sets:
    # Counts sit two cells on, so that the cursors finish as the offsets.
    cursor = np.zeros(width + 2, dtype=np.int64)
    for item in sets.items:
        cursor[item + 2] += 1
    for item in range(width):
        cursor[item + 2] += cursor[item + 1]
    holders = np.empty(len(sets.items), dtype=np.int32)
    for holder in range(len(sets.indptr) - 1):
        for item in members(sets, holder):
            holders[cursor[item + 1]] = holder
            cursor[item + 1] += 1
    return Sets(cursor[:-1], holders)


@kernel(inline="always")
def members(sets: Sets, which: int) -> Codes:
    return sets.items[sets.indptr[which] : sets.indptr[which + 1]]


@kernel
def empty_scratch(graph: Graph) -> Scratch:
    room = len(graph.groups) + 1
    return Scratch(np.zeros(room, dtype=np.int32), np.empty(room, dtype=np.int32), np.empty(room))


@kernel(error_model="numpy")
def edges(graph: Graph, node: int, scratch: Scratch) -> int:
    """List a node's edges in `scratch`, and return how many they are."""
    shared, others, weights = scratch
    count = 0
    for other in others[: count_shared(members(graph.docs, node), graph.holders, shared, others)]:
        # One division of exact integers, so equal cosines are equal to the last bit.
        square = float(shared[other]) * shared[other] / (graph.sizes[node] * graph.sizes[other])
        others[count], weights[count] = other, np.sqrt(square)
        count += other != node
        shared[other] = 0
    return count


@kernel
def pick_by_cosine(graph: Graph, targets: Longs, best: Best) -> None:
    """Choose the neighbours' groups with the heaviest edges to each target."""
    scratch = empty_scratch(graph)
    _, others, weights = scratch
    for row in range(len(targets)):
        nodes, scores, size = best.nodes[row], best.scores[row], 0
        for edge in range(edges(graph, targets[row], scratch)):
            if weights[edge] >= scores[-1] and others[edge] >= graph.own:
                size = insert_top_k(nodes, scores, size, others[edge], weights[edge])
        best.sizes[row] = size


@kernel
def drain(graph: Graph, values: Floats, reached: Codes, best: Best, row: int) -> None:
    """Choose the neighbours' groups with the highest values, and set those reached to zero."""
    nodes, scores, size = best.nodes[row], best.scores[row], 0
    for node in reached:
        if node >= graph.own:
            score = round_score(values[node])
            if score > 0 and score >= scores[-1]:
                size = insert_top_k(nodes, scores, size, node, score)
    # Rounded scores decide the order, but sums of them would split documents that tie.
    for place in range(size):
        scores[place] = values[nodes[place]]
    best.sizes[row] = size
    for node in reached:
        values[node] = 0

"""The mutual clustering coefficient (Goldberg and Roth, 2003) on a neighbourhood graph."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from tagnet_spark.core.arrays import Codes, Floats, Longs
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import insert_top_k, round_score
from tagnet_spark.methods.graph.kernels.graph import (
    Best,
    Graph,
    Scratch,
    drain,
    edges,
    empty_scratch,
)
from tagnet_spark.methods.graph.kernels.hypergeometric import (
    surprise,
    surprise_bound,
    weighted_surprise,
)

BLOCK_WORDS = 1 << 21
"""How many 64-bit words of adjacency are held at once: 16 MB."""

SLACK = 1e-6
"""Far more than the rounding error of a bound."""


@kernel
def pick_by_mutual(
    graph: Graph, targets: Longs, best: Best, threshold: float, table: Floats, block_words: int
) -> None:
    """Choose by the coefficient, over the edges that weigh at least `threshold`.

    `table` has log factorials up to the number of nodes. The candidates' neighbours are bit sets,
    made a block at a time, so shared neighbours are counted 64 at once and in bounded memory.
    """
    total = len(graph.groups)
    width = max(1, block_words // _words(graph))
    scratch = empty_scratch(graph)
    adjacent = np.empty(_words(graph), dtype=np.int64)
    for first in range(graph.own, total, width):
        bits, degrees = _adjacency(graph, first, min(first + width, total), threshold)
        shared = np.empty(len(degrees), dtype=np.int64)
        for row in range(len(targets)):
            count = edges(graph, targets[row], scratch)
            degree = _set_bits(adjacent, scratch.others[:count], scratch.weights, threshold)
            _count_common(adjacent, bits, shared)
            nodes, scores, size = best.nodes[row], best.scores[row], best.sizes[row]
            for column in range(len(degrees)):
                b, c = degrees[column], shared[column]
                if c > 0 and surprise_bound(total, degree, b, c, table) > scores[-1] - SLACK:
                    score = round_score(surprise(total, degree, b, c, table))
                    if score > 0:
                        size = insert_top_k(nodes, scores, size, first + column, score)
            best.sizes[row] = size


@kernel(inline="always")
def _words(graph: Graph) -> int:
    return (len(graph.groups) + 63) // 64


@kernel
def _adjacency(graph: Graph, first: int, end: int, threshold: float) -> tuple[Longs, Longs]:
    """For a range of nodes, a column of neighbour bits each, and their degrees."""
    bits = np.empty((_words(graph), end - first), dtype=np.int64)
    degrees = np.empty(end - first, dtype=np.int64)
    scratch, adjacent = empty_scratch(graph), np.empty(len(bits), dtype=np.int64)
    for column in range(end - first):
        count = edges(graph, first + column, scratch)
        degrees[column] = _set_bits(adjacent, scratch.others[:count], scratch.weights, threshold)
        for word in range(len(bits)):
            bits[word, column] = adjacent[word]
    return bits, degrees


@kernel
def _set_bits(bits: Longs, nodes: Codes, weights: Floats, threshold: float) -> int:
    """Make `bits` the set of the nodes whose edge is heavy enough, and return its size."""
    bits[:], size = 0, 0
    for edge in range(len(nodes)):
        if weights[edge] >= threshold:
            bits[nodes[edge] >> 6] |= 1 << (nodes[edge] & 63)
            size += 1
    return size


@kernel
def _count_common(adjacent: Longs, bits: Longs, shared: Longs) -> None:
    shared[:] = 0
    for word in range(len(adjacent)):
        mask, row = adjacent[word], bits[word]
        if mask:
            for column in range(len(shared)):
                shared[column] += _popcount(row[column] & mask)  # type: ignore[call-arg]


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    """The processor's own count of set bits, for which numba has no function."""
    return types.int64(types.int64), lambda _, builder, __, words: builder.ctpop(words[0])


@kernel
def pick_by_weighted_mutual(graph: Graph, targets: Longs, best: Best, threshold: float) -> None:
    """Choose by the coefficient of fuzzy sets, to which each node belongs by its cosine.

    A set's size is the sum of its weights, and a common member counts by the smaller of its two.
    A node is in its own set with weight 1, so the edge between the pair itself counts as well.
    """
    total = len(graph.groups)
    near, far = empty_scratch(graph), empty_scratch(graph)
    sizes = np.empty(total)
    for node in range(total):
        sizes[node] = near.weights[: _fuzzy_set(graph, node, threshold, near)].sum()
    shared, reached = np.zeros(total), np.empty(total + 1, dtype=np.int32)
    for row in range(len(targets)):
        count = 0
        for member in range(_fuzzy_set(graph, targets[row], threshold, near)):
            for edge in range(_fuzzy_set(graph, near.others[member], threshold, far)):
                node = reached[count] = far.others[edge]
                count += shared[node] == 0
                shared[node] += min(near.weights[member], far.weights[edge])
        for node in reached[:count]:
            shared[node] = weighted_surprise(total, sizes[targets[row]], sizes[node], shared[node])
        drain(graph, shared, reached[:count], best, row)


@kernel
def _fuzzy_set(graph: Graph, node: int, threshold: float, scratch: Scratch) -> int:
    """List the node's edges that are heavy enough, and then the node itself; return how many."""
    _, others, weights = scratch
    count = 0
    for edge in range(edges(graph, node, scratch)):
        others[count], weights[count] = others[edge], weights[edge]
        count += weights[edge] >= threshold
    others[count], weights[count] = node, 1
    return count + 1

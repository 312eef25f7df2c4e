"""A random walk on a neighbourhood graph (section 7.3 of the tag-networks paper)."""

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs
from tagnet_spark.core.jit import kernel
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.graph.kernels.graph import Best, Graph, drain, members


@kernel(error_model="numpy")
def pick_by_walk(graph: Graph, targets: Longs, best: Best, steps: int) -> None:
    """Choose by each target's row of P + P^2 + ... + P^steps.

    By Horner's rule that row is `x = (x + start) P`, repeated from zero: one sparse vector, and no
    powers. Each step goes from nodes to their documents and on to those documents' nodes.
    """
    strengths, norms = _strengths(graph), graph.norms
    visits, sent = np.zeros(len(norms)), np.zeros(len(norms))
    passing = np.zeros(len(graph.holders.indptr) - 1)
    nodes, docs = np.empty(len(visits) + 1, np.int32), np.empty(len(passing) + 1, np.int32)
    for row in range(len(targets)):
        target = targets[row]
        if strengths[target] == 0:
            continue
        nodes[0], count = target, 1
        for _ in range(steps):
            visits[target] += 1
            for node in nodes[:count]:
                sent[node], visits[node] = visits[node] / strengths[node] * norms[node], 0
            through = docs[: _push(graph.docs, nodes[:count], sent, passing, docs)]
            count = _push(graph.holders, through, passing, visits, nodes)
            for doc in through:
                passing[doc] = 0
            for node in nodes[:count]:
                # What a node sent to each of its documents came back to it, as if by a self-loop.
                visits[node] = (visits[node] - sent[node] * graph.sizes[node]) * norms[node]
                sent[node] = 0
        drain(graph, visits, nodes[:count], best, row)


@kernel
def _strengths(graph: Graph) -> Floats:
    """The sum of each node's edge weights; exactly zero for a node without edges."""
    mass = np.zeros(len(graph.holders.indptr) - 1)
    for node in range(len(graph.groups)):
        for doc in members(graph.docs, node):
            mass[doc] += graph.norms[node]
    totals = np.zeros(len(graph.groups))
    for node in range(len(graph.groups)):
        for doc in members(graph.docs, node):
            totals[node] += (mass[doc] - graph.norms[node]) * graph.norms[node]
    return totals


@kernel
def _push(sets: Sets, sources: Codes, amounts: Floats, totals: Floats, touched: Codes) -> int:
    """Add each source's amount to its members' totals; list those in `touched` and count them."""
    count = 0
    for source in sources:
        amount = amounts[source]
        if amount > 0:
            for item in members(sets, source):
                touched[count] = item
                count += totals[item] == 0
                totals[item] += amount
    return count

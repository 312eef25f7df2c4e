"""ECA in one neighbourhood: the rows are documents and tags, the attributes are the neighbours'
groups, and the class is membership of a target group. A ridge fit on the components weighs them.
"""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import insert_top_k, round_score
from tagnet_spark.eca.kernels.clusters import add_leaders, leading_axes, no_clusters
from tagnet_spark.eca.kernels.information import entropy, information
from tagnet_spark.eca.kernels.pairs import PairCounts, Partners, credit
from tagnet_spark.methods.graph.kernels.graph import Best, Graph, empty_scratch, members
from tagnet_spark.methods.neighbours.cosine import count_shared


class Tuning(NamedTuple):
    """ECA's four thresholds, and the ridge fit's setting."""

    a: float
    b: float
    c: float
    d: float
    ridge: float
    """The penalty, as a multiple of the class's variance."""


@kernel
def pick_by_eca(graph: Graph, targets: Longs, best: Best, tuning: Tuning) -> None:
    """Choose the groups that say most about each target, scored by their weights in the fit."""
    shared, others, _ = empty_scratch(graph)
    docs = len(graph.holders.indptr) - 1
    last_holder, in_target = np.full(docs, -1, dtype=np.int32), np.zeros(docs, dtype=np.int32)
    nodes, gains = np.empty_like(best.nodes[0]), np.empty_like(best.scores[0])
    totals = np.empty(2, dtype=np.int64)
    for row, target in enumerate(targets):
        totals[0], totals[1] = docs - graph.sizes[target], graph.sizes[target]
        count = _most_relevant(graph, target, totals, shared, others, nodes, gains)
        if count == 0:
            continue
        counts = _pair_counts(graph, target, nodes[:count], totals, last_holder, in_target)
        kept = _kept(counts, gains[:count], tuning)
        if len(kept) == 0:
            continue
        weights, size = _weights(counts, kept, tuning), 0
        for place, attribute in enumerate(kept):
            # The documents to be ranked are the fit's negatives, so a negative weight is no guide.
            if round_score(weights[place]) > 0:
                node = nodes[attribute]
                size = insert_top_k(best.nodes[row], best.scores[row], size, node, weights[place])
        best.sizes[row] = size


@kernel
def _most_relevant(
    graph: Graph,
    target: int,
    totals: Longs,
    shared: Codes,
    others: Codes,
    nodes: Longs,
    gains: Floats,
) -> int:
    """Step 1, for the groups that share more of the target's documents than chance would."""
    count, side, prior = 0, np.empty(2, dtype=np.int64), entropy(totals)
    for node in others[: count_shared(members(graph.docs, target), graph.holders, shared, others)]:
        side[0], side[1] = graph.sizes[node] - shared[node], shared[node]
        shared[node] = 0
        if node >= graph.own and side[1] * totals[0] > side[0] * totals[1]:
            gain = round_score(information(side, totals) / prior)
            count = insert_top_k(nodes, gains, count, node, gain)
    return count


@kernel
def _pair_counts(
    graph: Graph, target: int, nodes: Longs, totals: Longs, last_holder: Codes, in_target: Codes
) -> PairCounts:
    """Count shared documents by class, along a linked list of each document's holders so far."""
    count, cells = len(nodes), 0
    for node in nodes:
        cells += graph.sizes[node]
    both, single = np.zeros((2, count, count), np.int32), np.zeros((count, 2), np.int64)
    holder, earlier = np.empty(cells, np.int32), np.empty(cells, np.int32)
    for doc in members(graph.docs, target):
        in_target[doc] = 1
    cell = 0
    for first in range(count):
        for doc in members(graph.docs, nodes[first]):
            holder[cell], earlier[cell], last_holder[doc] = first, last_holder[doc], cell
            link, label = cell, in_target[doc]
            while link >= 0:
                both[label, first, holder[link]] += 1
                link = earlier[link]
            cell += 1
    for first in range(count):
        for label in range(2):
            single[first, label] = both[label, first, first]
            for second in range(first):
                both[label, second, first] = both[label, first, second]
        for doc in members(graph.docs, nodes[first]):
            last_holder[doc] = -1
    for doc in members(graph.docs, target):
        in_target[doc] = 0
    return PairCounts(both, single, totals)


@kernel
def _kept(counts: PairCounts, gains: Floats, tuning: Tuning) -> Longs:
    """The groups that pass threshold a or, by step 2, threshold b."""
    count = len(gains)
    best = Partners(np.zeros(count), np.full(count, -1))
    if gains[-1] <= tuning.a:
        credit(counts, np.arange(count), best)
    kept, size, least = np.empty(count, np.int64), 0, tuning.b * entropy(counts.totals)
    for attribute in range(count):
        kept[size] = attribute
        size += gains[attribute] > tuning.a or best.synergy[attribute] > least
    return kept[:size]


@kernel
def _weights(counts: PairCounts, kept: Longs, tuning: Tuning) -> Floats:
    """A ridge fit of the class on the components, as a weight for each group."""
    both, single, totals = counts
    docs, count = totals[0] + totals[1], len(kept)
    covariance, with_class = np.empty((count, count)), np.empty(count)
    for i, first in enumerate(kept):
        share = (single[first, 0] + single[first, 1]) / docs
        with_class[i] = single[first, 1] - share * totals[1]
        for j, second in enumerate(kept):
            together = both[0, first, second] + both[1, first, second]
            covariance[i, j] = together - share * (single[second, 0] + single[second, 1])
    loadings = _loadings(covariance, tuning)
    system = loadings @ covariance @ loadings.T
    for component in range(len(system)):
        system[component, component] += tuning.ridge * totals[0] * totals[1] / docs
    return _solve(system, loadings @ with_class) @ loadings


@kernel
def _loadings(covariance: Floats, tuning: Tuning) -> Floats:
    """Steps 3 and 4: a row for each component, and a column for each group."""
    count, width = len(covariance), 0
    scales, correlations = np.empty(count), np.empty_like(covariance)
    for i in range(count):
        scales[i] = 1 / np.sqrt(covariance[i, i])
    for i in range(count):
        for j in range(count):
            correlations[i, j] = covariance[i, j] * scales[i] * scales[j]
    membership = no_clusters(count)
    clusters = add_leaders(membership, 0, count, np.arange(count), correlations, tuning.c)
    loadings, groups = np.zeros((count, count)), np.empty(count, np.int64)
    for cluster in range(clusters):
        size = 0
        for group in range(count):
            groups[size] = group
            size += membership.cluster[group] == cluster
        if size == 1:
            loadings[width, groups[0]], width = 1, width + 1
            continue
        own, whole = np.empty((size, size)), 0.0
        for i in range(size):
            whole += covariance[groups[i], groups[i]]
            for j in range(size):
                own[i, j] = covariance[groups[i], groups[j]]
        for axis in leading_axes(own, tuning.d, whole, size).vectors.T:
            for i in range(size):
                loadings[width, groups[i]] = axis[i]
            width += 1
    return loadings[:width]


@kernel
def _solve(system: Floats, values: Floats) -> Floats:
    """Elimination in place. A positive definite system needs no pivots, and this compiles fast."""
    for pivot in range(len(values)):
        for row in range(pivot + 1, len(values)):
            factor = system[row, pivot] / system[pivot, pivot]
            values[row] -= factor * values[pivot]
            for column in range(pivot, len(values)):
                system[row, column] -= factor * system[pivot, column]
    for row in range(len(values) - 1, -1, -1):
        for column in range(row + 1, len(values)):
            values[row] -= system[row, column] * values[column]
        values[row] /= system[row, row]
    return values

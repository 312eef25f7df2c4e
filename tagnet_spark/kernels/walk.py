"""A random walk on a neighbourhood graph (section 7.3 of the tag-networks paper)."""

from numba import njit

from tagnet_spark.kernels.arrays import Longs
from tagnet_spark.kernels.graph import Best, Graph, drain, empty_flow, spread, strengths


@njit(cache=True, error_model="numpy")
def pick_by_walk(graph: Graph, targets: Longs, best: Best, steps: int) -> None:
    """Choose by each target's row of P + P^2 + ... + P^steps.

    By Horner's rule that row is `x = (x + start) P`, repeated from zero: one vector, no powers.
    """
    strength, flow = strengths(graph), empty_flow(graph)
    for row in range(len(targets)):
        target = targets[row]
        if strength[target] == 0:
            continue
        flow.nodes[0], count = target, 1
        for _ in range(steps):
            flow.values[target] += 1
            for node in flow.nodes[:count]:
                flow.values[node] /= strength[node]
            count = spread(graph, flow, count)
        drain(graph, flow, count, best, row)

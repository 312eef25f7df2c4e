"""`walk`: a list for each group, from the z groups that a short random walk most often reaches."""

from tagnet_spark.core.arrays import Longs
from tagnet_spark.methods.graph.kernels.graph import Best, Graph
from tagnet_spark.methods.graph.kernels.walk import pick_by_walk
from tagnet_spark.methods.graph.neighbourhood import graph_method
from tagnet_spark.methods.graph.settings import WalkSettings


def _pick(graph: Graph, targets: Longs, best: Best, settings: WalkSettings) -> None:
    pick_by_walk(graph, targets, best, settings.steps)


METHOD = graph_method(_pick)

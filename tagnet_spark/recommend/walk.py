"""`walk`: a list for each group, from the z groups that a short random walk most often reaches."""

from tagnet_spark.kernels.arrays import Longs
from tagnet_spark.kernels.graph import Best, Graph
from tagnet_spark.kernels.walk import pick_by_walk
from tagnet_spark.recommend.neighbourhood import graph_method
from tagnet_spark.settings.model import Settings


def _pick(graph: Graph, targets: Longs, best: Best, settings: Settings) -> None:
    pick_by_walk(graph, targets, best, settings.steps)


METHOD = graph_method(_pick)

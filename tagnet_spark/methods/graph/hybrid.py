"""`hybrid`: a list for each group, from the z most similar groups of the k most similar users."""

from tagnet_spark.core.arrays import Longs
from tagnet_spark.methods.graph.kernels.graph import Best, Graph, pick_by_cosine
from tagnet_spark.methods.graph.neighbourhood import graph_method
from tagnet_spark.methods.graph.settings import GraphSettings


def _pick(graph: Graph, targets: Longs, best: Best, _settings: GraphSettings) -> None:
    pick_by_cosine(graph, targets, best)


METHOD = graph_method(_pick)

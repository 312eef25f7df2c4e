"""`hybrid`: a list for each group, from the z most similar groups of the k most similar users."""

from tagnet_spark.kernels.arrays import Longs
from tagnet_spark.kernels.graph import Best, Graph, pick_by_cosine
from tagnet_spark.recommend.neighbourhood import graph_method
from tagnet_spark.settings.model import Settings


def _pick(graph: Graph, targets: Longs, best: Best, _settings: Settings) -> None:
    pick_by_cosine(graph, targets, best)


METHOD = graph_method(_pick)

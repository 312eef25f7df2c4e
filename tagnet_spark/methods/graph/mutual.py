"""`mutual`: a list for each group, from the z groups that share most neighbours beyond chance."""

from tagnet_spark.core.arrays import Longs
from tagnet_spark.methods.graph.kernels.graph import Best, Graph
from tagnet_spark.methods.graph.kernels.hypergeometric import log_factorials
from tagnet_spark.methods.graph.kernels.mutual import (
    BLOCK_WORDS,
    pick_by_mutual,
    pick_by_weighted_mutual,
)
from tagnet_spark.methods.graph.neighbourhood import graph_method
from tagnet_spark.methods.graph.settings import MutualSettings


def _pick(graph: Graph, targets: Longs, best: Best, settings: MutualSettings) -> None:
    threshold = float(settings.mutual_threshold)
    if settings.mutual_weighted:
        pick_by_weighted_mutual(graph, targets, best, threshold)
    else:
        table = log_factorials(len(graph.groups))
        pick_by_mutual(graph, targets, best, threshold, table, BLOCK_WORDS)


METHOD = graph_method(_pick)

"""`eca`: a list for each group, from a ridge fit on the ECA components of its neighbourhood."""

from collections.abc import Iterable

from tagnet_spark.core.arrays import Longs
from tagnet_spark.eca.settings import DEFAULT_GAIN
from tagnet_spark.methods.graph.kernels.eca import Tuning, pick_by_eca
from tagnet_spark.methods.graph.kernels.graph import Best, Graph
from tagnet_spark.methods.graph.neighbourhood import graph_method
from tagnet_spark.methods.graph.settings import EcaMethodSettings
from tagnet_spark.methods.lists import Lists
from tagnet_spark.methods.neighbours.block import NeighbourBlock
from tagnet_spark.methods.neighbours.method import NeighbourMethod
from tagnet_spark.methods.neighbours.similarity import USERS

GROUPS_PER_NEIGHBOUR = 4
MAX_GROUPS = 256
"""The fit's time grows with the cube of this."""


def _pick(graph: Graph, targets: Longs, best: Best, settings: EcaMethodSettings) -> None:
    a = DEFAULT_GAIN if settings.threshold_a is None else settings.threshold_a
    values = a, settings.threshold_b, settings.threshold_c, settings.threshold_d, settings.eca_ridge
    pick_by_eca(graph, targets, best, Tuning(*map(float, values)))


def _lists(block: NeighbourBlock, settings: EcaMethodSettings) -> Iterable[Lists]:
    # Near-copies are merged and weak groups weighed down, so it can take more than `hybrid` does.
    z = min(settings.z or GROUPS_PER_NEIGHBOUR * settings.k, MAX_GROUPS)
    method = graph_method(_pick, with_names=True)
    return method.lists(block, settings.model_copy(update={"z": z}))


METHOD = NeighbourMethod(USERS, _lists)

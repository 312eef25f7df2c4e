"""`eca`: a list for each group, from a ridge fit on the ECA components of its neighbourhood."""

from collections.abc import Iterable

from tagnet_spark.kernels.arrays import Longs
from tagnet_spark.kernels.eca.neighbourhood import Tuning, pick_by_eca
from tagnet_spark.kernels.graph import Best, Graph
from tagnet_spark.kernels.lists import Lists
from tagnet_spark.recommend.method import NeighbourMethod
from tagnet_spark.recommend.neighbourhood import graph_method
from tagnet_spark.recommend.similarity import USERS
from tagnet_spark.recommend.vicinity import Vicinity
from tagnet_spark.settings.model import Settings
from tagnet_spark.settings.reduce import DEFAULT_GAIN

GROUPS_PER_NEIGHBOUR = 4
MAX_GROUPS = 256
"""The fit's time grows with the cube of this."""


def _pick(graph: Graph, targets: Longs, best: Best, settings: Settings) -> None:
    a = DEFAULT_GAIN if settings.threshold_a is None else settings.threshold_a
    values = a, settings.threshold_b, settings.threshold_c, settings.threshold_d, settings.eca_ridge
    pick_by_eca(graph, targets, best, Tuning(*map(float, values)))


def _lists(vicinity: Vicinity, settings: Settings) -> Iterable[Lists]:
    # Near-copies are merged and weak groups weighed down, so it can take more than `hybrid` does.
    z = min(settings.z or GROUPS_PER_NEIGHBOUR * settings.k, MAX_GROUPS)
    method = graph_method(_pick, with_names=True)
    return method.lists(vicinity, settings.model_copy(update={"z": z}))


METHOD = NeighbourMethod(USERS, _lists)

"""The methods by name. Each is imported on first use, so that checking flags stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from tagnet_spark.methods.baselines.settings import PopularSettings, Rp3betaSettings
from tagnet_spark.methods.graph.settings import (
    EcaMethodSettings,
    GraphSettings,
    MutualSettings,
    WalkSettings,
)
from tagnet_spark.methods.neighbours.settings import NeighbourSettings
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.settings import ListSettings

if TYPE_CHECKING:
    from tagnet_spark.methods.method import Method


class Entry(NamedTuple):
    module: str
    """The module under `methods` that defines `METHOD`."""
    settings: type[ListSettings]
    """The settings that the method reads."""
    per_user: bool = False
    """Whether it makes a list for each user, across their interests."""


METHODS = {
    "ranker": Entry("ranker.method", RankerSettings, per_user=True),
    "user": Entry("neighbours.user", NeighbourSettings, per_user=True),
    "tag": Entry("neighbours.tag", NeighbourSettings),
    "hybrid": Entry("graph.hybrid", GraphSettings),
    "mutual": Entry("graph.mutual", MutualSettings),
    "walk": Entry("graph.walk", WalkSettings),
    "eca": Entry("graph.eca", EcaMethodSettings),
    "popular": Entry("baselines.popular", PopularSettings, per_user=True),
    "rp3beta": Entry("baselines.rp3beta", Rp3betaSettings, per_user=True),
}


def load_method(name: str) -> "Method[Any]":
    method: Method[Any] = import_module(f"{__package__}.{METHODS[name].module}").METHOD
    return method

"""The methods. Each name is a module in this package that defines `METHOD`."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tagnet_spark.recommend.method import Method

MethodName = Literal[
    "ranker",
    "user",
    "tag",
    "hybrid",
    "mutual",
    "walk",
    "eca",
]

PER_USER_METHODS = ("user", "ranker")
"""Those that make a list for each user, across their interests."""


def load_method(name: MethodName) -> "Method":
    method: Method = import_module(f"{__package__}.{name}").METHOD
    return method

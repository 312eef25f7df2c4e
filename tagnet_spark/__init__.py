"""Recommendations from social-tagging data, on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagnet_spark.core.errors import InputError
    from tagnet_spark.eca.estimator import ECA
    from tagnet_spark.workflows.evaluate.frames import evaluate
    from tagnet_spark.workflows.frames import run
    from tagnet_spark.workflows.suggest import Suggester

__all__ = ["ECA", "InputError", "Suggester", "evaluate", "run"]

# Imported on first use, so that no command pays for the libraries of another.
_HOMES = {
    "ECA": "eca.estimator",
    "InputError": "core.errors",
    "Suggester": "workflows.suggest",
    "evaluate": "workflows.evaluate.frames",
    "run": "workflows.frames",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

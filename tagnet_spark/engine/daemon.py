"""The parent of the Python workers: it loads the libraries once, for all its forks."""

import gc
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

PRELOADED = (
    "pandas",
    "pyspark.worker",
    "tagnet_spark.workflows.run",
    "tagnet_spark.methods.method",
)


def main() -> None:
    gc.disable()
    for module in PRELOADED:
        import_module(module)
    # A worker collects garbage after every task. Frozen, the libraries' objects are not visited.
    gc.freeze()
    gc.enable()
    daemon: Any = import_module("pyspark.daemon")
    daemon.worker = partial(_serve, daemon.worker)
    daemon.manager()


def _serve(worker: Callable[..., int], *connection: object) -> int:
    """When Spark stops it hangs up on idle workers, and each would print a traceback."""
    try:
        return worker(*connection)
    except BrokenPipeError:
        return 1


if __name__ == "__main__":
    main()

"""Upkeep of the Python processes that run tasks."""

import gc
import sys

_modules_seen = 0


def freeze_imports() -> None:
    """Spark collects garbage after every task. Frozen, the libraries' objects are not visited."""
    global _modules_seen
    if len(sys.modules) > _modules_seen:
        _modules_seen = len(sys.modules)
        gc.collect()
        gc.freeze()

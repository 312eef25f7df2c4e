"""Upkeep of the Python processes that run tasks, which Spark uses again and again."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Element = TypeVar("Element")

_modules_seen = 0


@contextmanager
def running_task(elements: Iterable[Element]) -> Iterator[Iterator[Element]]:
    _freeze_imports()
    stream = iter(elements)
    yield stream
    for _ in stream:  # Spark discards a worker that leaves input unread
        pass


def _freeze_imports() -> None:
    """Spark collects garbage after every task. Frozen, the libraries' objects are not visited."""
    global _modules_seen
    if len(sys.modules) > _modules_seen:
        _modules_seen = len(sys.modules)
        gc.collect()
        gc.freeze()

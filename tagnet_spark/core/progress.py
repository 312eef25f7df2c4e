"""Timing the stages of a job. The command line's subclass also shows them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.current: str | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start, outer, self.current = time.monotonic(), self.current, name
        yield
        self.current = outer
        self.seconds[name] = round(self.seconds.get(name, 0) + time.monotonic() - start, 2)

    def note(self, message: str) -> None:
        """Something to tell a person who is watching."""

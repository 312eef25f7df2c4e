"""One writer at a time for an output folder. A dead writer's lock lapses by itself."""

import fcntl
import os
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location

LEASE_SECONDS = 120.0


class LockLostError(RuntimeError):
    """Another writer may be at work in the folder."""


class Lock(NamedTuple):
    folder: Location
    is_held: Callable[[], bool]

    def confirm(self) -> None:
        """Call before any step that would harm another writer's work."""
        if not self.is_held():
            raise LockLostError(f"{self.folder}: this run lost its lock, so it published nothing")


@contextmanager
def locked(folder: Location, wait_minutes: float, on_wait: Callable[[str], None]) -> Iterator[Lock]:
    deadline = time.monotonic() + wait_minutes * 60
    attempt = _file_lock if folder.is_local else _lease
    waiting = False
    with ExitStack() as held:
        while True:
            try:
                lock = held.enter_context(attempt(folder))
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"{folder}: another run is writing here") from None
            except OSError as error:
                raise InputError(
                    f"{folder}: cannot write here: {error.strerror or error}"
                ) from error
            if not waiting:
                on_wait(f"Waiting for another run that is writing to {folder}")
                waiting = True
            # Random, so that two writers that keep meeting come apart.
            time.sleep(random.uniform(0.2, 1))
        yield lock


@contextmanager
def _file_lock(folder: Location) -> Iterator[Lock]:
    """The operating system drops the lock when its process ends, however that happens."""
    path = Path(folder.path, ".lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        mine = os.fstat(file.fileno())
        # If someone removes the file, the next writer locks a new one.
        yield Lock(folder, lambda: path.exists() and os.path.samestat(path.stat(), mine))


@contextmanager
def _lease(folder: Location) -> Iterator[Lock]:
    """Object stores have no locks. Each writer leaves a file and only then looks for others', so
    of two writers at least one sees the other. Ages are by the store's own clock."""
    mine = folder / ".leases" / uuid.uuid4().hex
    released, renewing = threading.Event(), threading.Lock()

    def renew() -> bool:
        """A writer that takes over deletes the lapsed lease first, and it is never put back."""
        with renewing:
            if held := mine.exists():
                mine.write_bytes(b"")
        return held

    def keep_renewing() -> None:
        while not released.wait(LEASE_SECONDS / 8):
            with suppress(OSError):
                renew()

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    mine.write_bytes(b"")
    renewer.start()
    try:
        now = mine.info().mtime
        for lease in mine.parent.children():
            renewed = lease.info().mtime
            if lease == mine or renewed is None:
                continue
            if (now - renewed).total_seconds() < LEASE_SECONDS:
                raise BlockingIOError
            lease.delete()
        yield Lock(folder, renew)
    finally:
        released.set()
        renewer.join()
        mine.delete()

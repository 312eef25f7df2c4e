"""Draft, then publish: the one way in which runs, evaluations, reductions and audits appear.

The work goes into a new folder that nothing points to. Once its files are checked, a small pointer
file is replaced in one step. Readers follow the pointer, so they see the old result or the new one.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from tagnet_spark.core.errors import InputError, redact
from tagnet_spark.core.location import Location
from tagnet_spark.store.checksums import CHECKSUMS, DamageError, load_checksums
from tagnet_spark.store.lock import Lock, LockLostError
from tagnet_spark.store.tables import ParquetPart

MARKER = "unfinished.json"


def new_id(started: datetime) -> str:
    """Ids sort by time."""
    return f"{started.strftime('%Y%m%dT%H%M%S%f')[:-3]}Z-{secrets.token_hex(2)}"


def write_record(file: Location, content: object) -> None:
    """A JSON file for people to read, in which no URL keeps its password."""
    file.write_json(_redacted(content))


def _redacted(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value


@dataclass
class Draft:
    folder: Location
    lock: Lock | None = None
    """Needed where a writer deletes earlier results, or builds on them."""
    publishing: bool = False
    """From this moment the pointer may name the folder, so it is never discarded."""

    @property
    def marker(self) -> Location:
        """Present until the folder is published."""
        return self.folder / MARKER

    def confirm_lock(self) -> None:
        if self.lock:
            self.lock.confirm()

    def publish(self, pointer: Location, content: Mapping[str, object]) -> None:
        verify_written(self.folder)
        self.confirm_lock()
        self.publishing = True
        write_record(pointer, content)
        self.marker.delete()


@contextmanager
def drafting(
    folder: Location,
    lock: Lock | None = None,
    resumable: Callable[[BaseException], bool] = lambda error: False,
) -> Iterator[Draft]:
    """A failure before `Draft.publish` removes the folder, unless the work can be resumed."""
    draft = Draft(folder, lock)
    try:
        if not draft.marker.exists():
            draft.marker.write_bytes(b"")
    except OSError as error:
        raise InputError(f"{folder.parent}: cannot write here: {error}") from error
    try:
        yield draft
    except BaseException as error:
        if not (draft.publishing or resumable(error)):
            # Whoever has the lock now may have taken the folder over.
            with suppress(OSError, LockLostError):
                draft.confirm_lock()
                for child in sorted(folder.children(), key=lambda child: child == draft.marker):
                    child.delete()  # the marker last, in case this is killed too
                folder.delete()
        raise


def verify_written(folder: Location) -> None:
    """Every file that was recorded under the folder is there, with its size and its rows."""
    for record in (folder / CHECKSUMS).children():
        if record.name.startswith("."):
            continue
        written = folder / record.name.removesuffix(".json")
        for name, expected in (load_checksums(written) or {}).items():
            if expected.rows is not None:
                _ = ParquetPart(written / name, expected).metadata
            elif (written / name).info().size != expected.size:
                raise DamageError.of(written / name, "its size has changed")

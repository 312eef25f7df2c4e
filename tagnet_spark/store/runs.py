"""The output folder: its runs, and which one is published."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Self

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.store.checksums import CHECKSUMS, DamageError, verify_files
from tagnet_spark.store.lock import Lock
from tagnet_spark.store.manifest import FORMAT_VERSION, Command, Manifest
from tagnet_spark.store.publishing import MARKER, Draft, new_id
from tagnet_spark.store.settings import TABLES
from tagnet_spark.store.tables import StoredTable

_RUN_ID = re.compile(r"\d{8}T\d{9}Z-[0-9a-f]{4}")


class Run:
    """One run's folder. Until it is published, and again while it is deleted, it has a marker."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.id = folder.name
        self.marker = folder / MARKER
        self.checkpoint = folder / "checkpoint"
        self.clean = folder / "clean"
        self.recommendations = folder / "recommendations"
        self.history = folder / "history"
        self.malformed = folder / "malformed"
        self.model = folder / "model"
        self.report = folder / "report.html"
        self.manifest_file = folder / "manifest.json"

    def manifest(self) -> Manifest:
        try:
            content = self.manifest_file.read_json()
            if content["format_version"] <= FORMAT_VERSION:
                return Manifest.model_validate(content)
        except FileNotFoundError as error:
            raise DamageError.of(self.manifest_file, "no such file") from error
        except (ValueError, KeyError, TypeError) as error:
            raise DamageError.of(self.manifest_file, "not a manifest") from error
        raise InputError(f"{self.folder}: written by a newer tagnet; upgrade to read it")

    def intact_manifest(self) -> Manifest | None:
        with suppress(InputError):
            return self.manifest()
        return None

    def has(self, table: str) -> bool:
        """Also true of a table that the run made and has since lost."""
        manifest = self.intact_manifest()
        return (manifest is not None and table in manifest.tables) or (self.folder / table).exists()

    def table(self, name: str) -> StoredTable:
        manifest = self.intact_manifest()
        return StoredTable(self.folder / name, manifest.expected_rows(name) if manifest else None)

    def verify_tables(self) -> None:
        """The files' own row counts are those of the manifest."""
        manifest = self.manifest()
        for name in dict.fromkeys(("recommendations", *manifest.tables)):
            StoredTable(self.folder / name, manifest.expected_rows(name)).count()

    def verify_model(self) -> None:
        verify_files(self.model)

    def saved_manifest(self) -> Manifest | None:
        """How far an unfinished run got, if it saved that and can be resumed."""
        try:
            return Manifest.model_validate(self.marker.read_json())
        except (FileNotFoundError, ValueError):
            return None

    def seal(self) -> None:
        """Clear away what only an unfinished run needs."""
        self.checkpoint.delete()
        self.marker.delete()

    def delete(self) -> None:
        """Remove what a run consists of, and leave whatever else was put in its folder."""
        self.marker.write_bytes(b"")
        parts = [self.manifest_file, self.report, self.checkpoint, self.history, self.malformed]
        parts += [self.model, *(self.folder / name for name in (*TABLES, CHECKSUMS))]
        for part in (*parts, *self.folder.drafts(), self.marker):
            part.delete()
        if not self.folder.children():
            self.folder.delete()


@dataclass(frozen=True)
class Runs:
    """Only the holder of the folder's lock may call the methods that write."""

    folder: Location

    @classmethod
    def at(cls, address: str) -> Self:
        return cls(Location.of(address))

    @property
    def pointer(self) -> Location:
        return self.folder / "latest.json"

    def latest(self) -> Run | None:
        if not self.pointer.exists():
            return None
        try:
            name = self.pointer.read_json()["run"].removeprefix("runs/")
        except (ValueError, KeyError, TypeError, AttributeError):
            name = ""
        if not _RUN_ID.fullmatch(name):
            raise InputError(f"{self.pointer}: does not name a run; restore or remove it")
        return Run(self.folder / "runs" / name)

    def published(self) -> Run:
        if run := self.latest():
            return run
        raise InputError(f"{self.folder}: no published run here (there is no latest.json)")

    def finished(self) -> list[Run]:
        """Oldest first."""
        return [
            run
            for run in self._all()
            if (run.manifest_file.exists() or run.recommendations.exists())
            and not run.marker.exists()
        ]

    def unfinished(self) -> list[Run]:
        """Runs that died, or were being deleted. One that died after publishing is whole."""
        if latest := self.latest():
            latest.seal()
        return [run for run in self._all() if run.marker.exists()]

    def begin(
        self, command: Command, settings: dict[str, Any], fingerprint: str | None = None
    ) -> tuple[Location, Manifest]:
        """The next run's folder and the start of its manifest. Nothing is written yet."""
        started, latest = datetime.now(UTC), self.latest()
        if latest:
            with suppress(DamageError):
                latest.manifest()  # refuses a folder that a newer tagnet publishes in
        folder = self.folder / "runs" / new_id(started)
        return folder, Manifest(
            id=folder.name,
            command=command,
            tagnet_version=version("tagnet-spark"),
            started=started,
            previous=latest.id if latest else None,
            fingerprint=fingerprint,
            settings=settings,
        )

    def publish(self, draft: Draft) -> None:
        run = Run(draft.folder)
        run.verify_tables()
        draft.confirm_lock()
        run.checkpoint.delete()
        draft.publish(self.pointer, {"run": f"runs/{run.id}"})

    def roll_back(self, run_id: str | None, lock: Lock) -> Run:
        """Publish the given run or, by default, the one that the published run replaced."""
        latest = self.published()
        latest.seal()
        kept = {run.id: run for run in self.finished()}
        manifest = latest.intact_manifest()
        before = max((name for name in kept if name < latest.id), default=None)
        wanted = run_id or (manifest.previous if manifest else before)
        if wanted is None or wanted not in kept:
            missing = f"no whole run {run_id}" if run_id else f"no run from before {latest.id}"
            raise InputError(f"{self.folder}: has {missing}; it has {', '.join(kept)}")
        self.publish(Draft(kept[wanted].folder, lock))
        return kept[wanted]

    def _all(self) -> list[Run]:
        folders = (self.folder / "runs").children()
        return [Run(folder) for folder in folders if _RUN_ID.fullmatch(folder.name)]


def published_run(address: str) -> Run:
    """The run that an output folder publishes, or the run whose own folder is given."""
    folder = Location.of(address)
    return Run(folder) if _RUN_ID.fullmatch(folder.name) else Runs(folder).published()

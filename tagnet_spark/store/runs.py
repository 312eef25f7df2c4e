"""The output folder: its runs, and which one is published."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Self

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.store.manifest import FORMAT_VERSION, Command, Manifest

_RUN_ID = re.compile(r"\d{8}T\d{9}Z-[0-9a-f]{4}")


def new_id(started: datetime) -> str:
    """Ids sort by time."""
    return f"{started.strftime('%Y%m%dT%H%M%S%f')[:-3]}Z-{secrets.token_hex(2)}"


class Run:
    """One run's folder. Until it is published, and again while it is deleted, it has a marker."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.id = folder.name
        self.marker = folder / "unfinished.json"
        self.checkpoint = folder / "checkpoint"
        self.clean = folder / "clean"
        self.recommendations = folder / "recommendations"
        self.links = folder / "links"
        self.titles = folder / "titles"
        self.malformed = folder / "malformed"
        self.model = folder / "model"
        self.report = folder / "report.html"
        self.manifest_file = folder / "manifest.json"

    def manifest(self) -> Manifest:
        try:
            content = self.manifest_file.read_json()
            if content["format_version"] <= FORMAT_VERSION:
                return Manifest.model_validate(content)
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.manifest_file}: missing or damaged") from error
        raise InputError(f"{self.folder}: written by a newer tagnet; upgrade to read it")

    def saved_manifest(self) -> Manifest | None:
        """How far an unfinished run got, if it saved that and can be resumed."""
        try:
            return Manifest.model_validate(self.marker.read_json())
        except ValueError:
            return None

    def seal(self) -> None:
        """Clear away what only an unfinished run needs."""
        self.checkpoint.delete()
        self.marker.delete()

    def delete(self) -> None:
        """Remove what a run consists of, and leave whatever else was put in its folder."""
        self.marker.write_bytes(b"")
        parts = [self.manifest_file, self.report, self.checkpoint, self.clean, self.recommendations]
        parts += [self.links, self.titles, self.malformed, self.model, *self.folder.drafts()]
        for part in (*parts, self.marker):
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
            run for run in self._all() if run.manifest_file.exists() and not run.marker.exists()
        ]

    def unfinished(self) -> list[Run]:
        """Runs that died, or were being deleted. One that died after publishing is whole."""
        if latest := self.latest():
            latest.seal()
        return [run for run in self._all() if run.marker.exists()]

    def begin(
        self, command: Command, settings: dict[str, Any], fingerprint: str | None = None
    ) -> tuple[Run, Manifest]:
        started, latest = datetime.now(UTC), self.latest()
        run = Run(self.folder / "runs" / new_id(started))
        run.marker.write_bytes(b"")
        return run, Manifest(
            id=run.id,
            command=command,
            tagnet_version=version("tagnet-spark"),
            started=started,
            previous=latest.id if latest else None,
            fingerprint=fingerprint,
            settings=settings,
        )

    def publish(self, run: Run) -> None:
        self.pointer.write_json({"run": f"runs/{run.id}"})
        run.seal()

    def roll_back(self, run_id: str | None) -> Run:
        """Publish the given run or, by default, the one that the published run replaced."""
        latest = self.published()
        latest.seal()
        kept = {run.id: run for run in self.finished()}
        wanted = run_id or latest.manifest().previous
        if wanted is None or wanted not in kept:
            missing = f"no whole run {run_id}" if run_id else f"no run from before {latest.id}"
            raise InputError(f"{self.folder}: has {missing}; it has {', '.join(kept)}")
        self.publish(kept[wanted])
        return kept[wanted]

    def _all(self) -> list[Run]:
        folders = (self.folder / "runs").children()
        return [Run(folder) for folder in folders if _RUN_ID.fullmatch(folder.name)]


def published_run(address: str) -> Run:
    """The run that an output folder publishes, or the run whose own folder is given."""
    folder = Location.of(address)
    return Run(folder) if _RUN_ID.fullmatch(folder.name) else Runs(folder).published()

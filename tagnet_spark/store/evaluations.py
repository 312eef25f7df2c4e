"""What an evaluation leaves on disk. It has a folder of its own, apart from the runs."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.store.summary import Summary


class Evaluation:
    """One evaluation's folder."""

    def __init__(self, out: Location, name: str) -> None:
        self.id = name
        self.folder = out / "evaluations" / name
        self.pointer = out / "evaluations" / "latest.json"
        self.targets = self.folder / "targets"
        self.malformed = self.folder / "malformed"
        self.results = self.folder / "results.csv"
        self.report = self.folder / "report.html"
        self.summary_file = self.folder / "summary.json"

    def summary(self) -> Summary:
        return Summary.model_validate(self.summary_file.read_json())

    @contextmanager
    def in_progress(self) -> Iterator[None]:
        """Make the folder, then point to it if the work ends well and remove it if not."""
        try:
            self.folder.filesystem.create_dir(self.folder.path)
        except OSError as error:
            raise InputError(f"{self.folder.parent}: cannot write here: {error}") from error
        try:
            yield
        except BaseException:
            self.folder.delete()
            raise
        self.pointer.write_json({"evaluation": self.id})

    def save(self, summary: Summary) -> None:
        rows = [_flatten(result.model_dump()) for result in summary.results]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        self.results.write_bytes(text.getvalue().encode())
        self.summary_file.write_json(summary.model_dump(mode="json"))


def _flatten(result: dict[str, Any]) -> dict[str, Any]:
    estimates = {**result.pop("metrics"), "difference": result.pop("difference")}
    for name, estimate in estimates.items():
        result |= {name: estimate["mean"]}
        result |= {f"{name}_{end}": estimate[end] for end in ("low", "high")}
    return result

"""What an evaluation leaves on disk. It has a folder of its own, apart from the runs."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from tagnet_spark.core.location import Location
from tagnet_spark.store.publishing import write_record
from tagnet_spark.store.summary import Result, Summary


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

    def split(self, number: int) -> tuple[Location, Location]:
        """Where a split's training rows are, and the lists that it asks for."""
        folder = self.folder / "splits" / str(number)
        return folder / "train", folder / "targets"

    def summary(self) -> Summary:
        return Summary.model_validate(self.summary_file.read_json())

    def save(self, summary: Summary) -> None:
        table, text = results_table(summary.results), io.StringIO()
        writer = csv.DictWriter(text, table.column_names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(table.to_pylist())
        self.results.write_bytes(text.getvalue().encode())
        write_record(self.summary_file, summary.model_dump(mode="json"))


def results_table(results: Sequence[Result]) -> pa.Table:
    """A row for each result, and three columns for each estimate."""
    table = pa.Table.from_pylist([_flatten(result.model_dump()) for result in results])
    types = {one.name: pa.float64() if one.type == pa.null() else one.type for one in table.schema}
    return table.cast(pa.schema(types))


def _flatten(result: dict[str, Any]) -> dict[str, Any]:
    estimates = {**result.pop("metrics"), "difference": result.pop("difference")}
    for name, estimate in estimates.items():
        result |= {name: estimate["mean"]}
        result |= {f"{name}_{end}": estimate[end] for end in ("low", "high")}
    return result

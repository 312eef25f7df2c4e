"""Reading one part into tables while counting, and judging the counts of all the parts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.files import reading
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Fault, Records

_TABLE_ROWS = 1_000_000
_TABLE_BYTES = 256 << 20
_SAMPLE_SIZE = 512


@dataclass
class Tally:
    """What one part held."""

    path: str
    unit: str = "line"
    lines: int = 0
    accepted: int = 0  # the input's own rows; one with a list of tags makes several of `rows`
    rows: int = 0
    malformed: int = 0
    first_fault: Fault | None = None
    fatal_fault: Fault | None = None
    failure: str | None = None
    samples: list[tuple[int, dict[str, list[str]]]] = field(default_factory=list)

    def tables(self, batches: Iterable[Records], kind: InputSpec) -> Iterator[pa.Table]:
        """Problems are noted and not raised, so that the file's first one is the one reported."""
        pending: list[pa.Table] = []
        try:
            with reading(self.path):
                for records in batches:
                    pending.append(kind.convert(records))
                    self._count(records, strict=kind.settings.max_malformed == 0)
                    if self.fatal_fault:
                        return
                    if _is_full(pending):
                        yield self._finish(pending, kind)
                        pending = []
        except InputError as error:
            self.failure = str(error)
        if any(map(len, pending)):
            yield self._finish(pending, kind)

    def _count(self, records: Records, *, strict: bool) -> None:
        self.lines = records.last_line
        self.accepted += len(records.lines)
        self.malformed += len(records.faults)
        self.first_fault = self.first_fault or min(records.faults, default=None)
        self.fatal_fault = min((one for one in records.faults if strict or one.fatal), default=None)

    def _finish(self, pending: list[pa.Table], kind: InputSpec) -> pa.Table:
        table = kind.finish(pa.concat_tables(pending))
        self.rows += len(table)
        picks = np.random.default_rng(0).integers(len(table), size=_SAMPLE_SIZE)
        ids = [role for role in kind.columns.required if role in table.column_names]
        self.samples.append((len(table), table.select(ids).take(picks).to_pydict()))
        return table


def _is_full(tables: list[pa.Table]) -> bool:
    size: int = sum(table.get_total_buffer_size() for table in tables)
    return sum(map(len, tables)) >= _TABLE_ROWS or size >= _TABLE_BYTES


def lines_above(tallies: Sequence[Tally]) -> list[int]:
    """How many of its file's lines come before each part. The parts are in order."""
    seen: Counter[str] = Counter()
    offsets = []
    for tally in tallies:
        offsets.append(seen[tally.path])
        seen[tally.path] += tally.lines
    return offsets


def judge(tallies: Sequence[Tally], kind: InputSpec, path: str) -> None:
    """Raise the input's first problem, unless the settings tolerate them all."""
    placed = list(zip(tallies, lines_above(tallies), strict=True))
    for tally, above in placed:
        if fault := tally.fatal_fault:
            advice = "" if fault.fatal else "\nTo set such rows aside, use --max-malformed SHARE."
            raise InputError(_describe(fault, tally, above) + advice)
        if tally.failure:
            raise InputError(tally.failure)
    malformed = sum(tally.malformed for tally in tallies)
    total = malformed + sum(tally.accepted for tally in tallies)
    if not total:
        raise InputError(f"{path}: there are no rows of {kind.name}")
    if malformed / total > kind.settings.max_malformed:
        first = next(_describe(t.first_fault, t, above) for t, above in placed if t.first_fault)
        raise InputError(
            f"{path}: {malformed:,} of {total:,} rows are malformed, more than --max-malformed "
            f"{kind.settings.max_malformed:g} allows. The first is {first}"
        )


def merge_samples(tallies: Sequence[Tally]) -> dict[str, list[str]]:
    """One sample per column, drawing on each table in proportion to its rows."""
    total = sum(tally.rows for tally in tallies)
    merged: dict[str, list[str]] = {}
    for rows, sample in (sample for tally in tallies for sample in tally.samples):
        for role, values in sample.items():
            merged.setdefault(role, []).extend(values[: -(-_SAMPLE_SIZE * rows // total)])
    return merged


def _describe(fault: Fault, tally: Tally, above: int) -> str:
    return f"{tally.path}, {tally.unit} {above + fault.line}: {fault.cause}: {fault.text[:120]!r}"

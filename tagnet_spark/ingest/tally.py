"""Reading one part into tables while counting, and judging the counts of all the parts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import doubts
from tagnet_spark.ingest.delimited import DUMP
from tagnet_spark.ingest.files import reading
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Fault, Records

_TABLE_ROWS = 1_000_000
_TABLE_BYTES = 256 << 20
_SAMPLE_ROWS = 1024


@dataclass
class Tally:
    """What one part held."""

    path: str
    start: int = 0
    unit: str = "line"
    above: int = 0  # the file's lines before this part, once all the parts are known
    lines: int = 0
    accepted: int = 0  # the input's own rows; one with a list of tags makes several of `rows`
    rows: int = 0
    malformed: int = 0
    first_fault: Fault | None = None
    fatal_fault: Fault | None = None
    roles: Counter[tuple[str, str]] = field(default_factory=Counter)  # rows by role and column
    forms: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Fault] = field(default_factory=dict)
    samples: list[tuple[int, pa.Table]] = field(default_factory=list)

    def tables(self, batches: Iterable[Records], spec: InputSpec) -> Iterator[pa.Table]:
        """Bad rows are noted, so that the input's first is the one reported.

        A file that cannot be read raises, so that Spark tries again.
        """
        pending: list[pa.Table] = []
        with reading(self.path):
            for records in batches:
                if self.fatal_fault and records.last_line > self.lines:
                    return
                pending += [spec.convert(records)] if len(records.lines) else []
                self._count(records, strict=spec.settings.max_malformed == 0)
                size = sum(table.get_total_buffer_size() for table in pending)
                if sum(map(len, pending)) >= _TABLE_ROWS or size >= _TABLE_BYTES:
                    yield self._finish(pending, spec)
                    pending = []
        if any(map(len, pending)):
            yield self._finish(pending, spec)

    def describe(self, fault: Fault) -> str:
        place = f"{self.path}, {self.unit} {self.above + fault.line}"
        return f"{place}: {fault.cause}: {fault.text[:120]!r}"

    def _count(self, records: Records, *, strict: bool) -> None:
        self.lines = records.last_line
        self.accepted += len(records.lines)
        self.malformed += len(records.faults)
        fatal = [fault for fault in records.faults if strict or fault.fatal]
        self.first_fault = min(filter(None, [self.first_fault, *records.faults]), default=None)
        self.fatal_fault = min(filter(None, [self.fatal_fault, *fatal]), default=None)
        self.roles += Counter(dict.fromkeys(records.names.items(), len(records.lines)))
        self.forms += records.forms
        self.examples = records.examples | self.examples

    def _finish(self, pending: list[pa.Table], spec: InputSpec) -> pa.Table:
        table = spec.finish(pa.concat_tables(pending, promote_options="default"))
        self.rows += len(table)
        picks = np.random.default_rng(0).integers(len(table), size=_SAMPLE_ROWS)
        ids = [role for role in ("user", "doc", "tag") if role in table.column_names]
        plain = pa.schema(dict.fromkeys(ids, pa.string()))
        self.samples.append((len(table), table.select(ids).take(picks).cast(plain)))
        return table


@dataclass(frozen=True)
class InputSummary:
    """How a sound input was read."""

    rows: int
    malformed: int
    columns: dict[str, str]
    """The column that filled each role."""
    notes: list[str]
    """What its owner should know about the reading."""
    is_dump: bool
    sample: dict[str, list[str]]
    """Ids in proportion to their rows: one in 10,000, and a thousand at least."""

    def trim(self, table: pa.Table) -> pa.Table:
        """Without the columns that every part has, to be alike, but that the input lacks."""
        absent = {"private", "text"}.intersection(table.column_names).difference(self.columns)
        return table.drop_columns(list(absent))


def judge(tallies: Sequence[Tally], spec: InputSpec, path: str) -> InputSummary:
    """Given the parts in order, raise the first problem, unless the settings tolerate them all."""
    lines: Counter[str] = Counter()
    for tally in tallies:
        tally.above = lines[tally.path]
        lines[tally.path] += tally.lines
        if fault := tally.fatal_fault:
            advice = "" if fault.fatal else "\nTo set such rows aside, use --max-malformed SHARE."
            raise InputError(tally.describe(fault) + advice)
    malformed = sum(tally.malformed for tally in tallies)
    accepted = sum(tally.accepted for tally in tallies)
    if not accepted + malformed and not spec.may_be_empty:
        raise InputError(f"{path}: there are no rows of {spec.name}")
    if malformed and malformed / (accepted + malformed) > spec.settings.max_malformed:
        first = next(tally.describe(tally.first_fault) for tally in tallies if tally.first_fault)
        raise InputError(
            f"{path}: {malformed:,} of {accepted + malformed:,} rows are malformed, more than "
            f"--max-malformed {spec.settings.max_malformed:g} allows. The first is {first}"
        )
    forms = sum((tally.forms for tally in tallies), Counter[str]())
    for form, question in doubts.questions(forms):
        tally = next(tally for tally in tallies if form in tally.examples)
        raise InputError(tally.describe(tally.examples[form]._replace(cause=question)))
    filled, columns = Counter[str](), dict[str, dict[str, None]]()
    for (role, name), count in sum((t.roles for t in tallies), Counter[tuple[str, str]]()).items():
        filled[role] += count
        columns.setdefault(role.partition(".")[0], {})[name] = None
    rows = sum(tally.rows for tally in tallies)
    return InputSummary(
        rows,
        malformed,
        {role: ", ".join(columns[role]) for role in spec.columns.usual if role in columns},
        [
            f"{path}: {note}."
            for note in doubts.remarks(forms, filled, accepted, spec.columns, path)
        ],
        forms[DUMP] > 0,
        _merge_samples(tallies, rows),
    )


def _merge_samples(tallies: Sequence[Tally], total: int) -> dict[str, list[str]]:
    size = max(_SAMPLE_ROWS, total // 10_000)
    shares = [one[: -(-size * rows // total)] for tally in tallies for rows, one in tally.samples]
    return dict(pa.concat_tables(shares).to_pydict()) if shares else {}

"""What a reader of any format hands on: a batch of rows, and what was wrong with the others."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Longs, Mask

MAX_LINE_BYTES = 1 << 20


class Fault(NamedTuple):
    """A row that cannot be used. A fatal one stops the run, whatever share is tolerated."""

    line: int
    cause: str
    text: str
    fatal: bool = False


@dataclass
class Records:
    """Rows of one file. Lines count from 1 at the start of the part being read."""

    columns: dict[str, pa.Array]  # by role
    names: dict[str, str]  # the column that fills each role
    lines: Longs  # where each row starts
    last_line: int
    quote: Callable[[int], str]  # a line's text
    faults: list[Fault] = field(default_factory=list)
    forms: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Fault] = field(default_factory=dict)

    @property
    def rest(self) -> dict[str, pa.Array]:
        """By header, the columns that fill no role, if `Columns.rest` asked for them."""
        return {role[1:]: cells for role, cells in self.columns.items() if role.startswith(":")}

    def note(self, form: str, rows: Mask | pa.Array) -> None:
        """Count the rows of a form whose meaning only the whole input can settle."""
        if len(found := _positions(rows)):
            self.forms[form] += len(found)
            line = int(self.lines[found[0]])
            self.examples.setdefault(form, Fault(line, form, self.quote(line)))

    def reject(
        self, rows: Mask | pa.Array, cause: str | Callable[[int], str], *, fatal: bool = False
    ) -> None:
        """Turn the marked rows into faults. A function for `cause` is given each one's position."""
        for row in _positions(rows).tolist():
            line, why = int(self.lines[row]), cause if isinstance(cause, str) else cause(row)
            self.faults.append(Fault(line, why, self.quote(line), fatal))
        self.drop(rows)

    def drop(self, rows: Mask | pa.Array) -> None:
        if len(found := _positions(rows)):
            self.take(np.delete(np.arange(len(self.lines)), found))

    def take(self, rows: Longs) -> None:
        self.columns = {role: cells.take(rows) for role, cells in self.columns.items()}
        self.lines = self.lines[rows]


def _positions(rows: Mask | pa.Array) -> Longs:
    return np.flatnonzero(rows.fill_null(False) if isinstance(rows, pa.Array) else rows)


def printable(raw: bytes) -> str:
    """A line as text, with any invalid bytes spelled out."""
    return raw.rstrip(b"\r\n").decode(errors="backslashreplace")


def line_fault(line: int, raw: bytes) -> Fault | None:
    """What rules a line out in every text format, if anything does."""
    if len(raw) > MAX_LINE_BYTES:
        cause = f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes"
        return Fault(line, cause, printable(raw[:200]), fatal=True)
    if b"\0" in raw:
        wide = raw.count(0) > 3 and not (any(raw[::2]) and any(raw[1::2]))
        advice = " (if it is UTF-16, give --encoding utf-16-le or utf-16-be)" if wide else ""
        return Fault(line, f"the line holds a NUL byte, which is not text{advice}", printable(raw))
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        advice = "(if the file has another encoding, give it, as in --encoding cp1252)"
        cause = f"byte 0x{raw[error.start]:02x} is not valid UTF-8 {advice}"
        return Fault(line, cause, printable(raw))
    return None

"""CSV, TSV and their relatives."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.ingest.records import MAX_LINE_BYTES, Fault, Records, line_fault, printable

_BATCH_ROWS = 1 << 15

Row = tuple[int, bytes, list[str] | Fault]  # its first line's number, its text, its cells


@dataclass(frozen=True)
class Delimited:
    """How one file is laid out."""

    delimiter: str
    places: dict[str, int]  # each role's column
    width: int
    header: list[str] | None
    skip: int  # lines above the data

    def parse(self, pieces: Iterable[bytes]) -> Iterator[Records]:
        lines = chain.from_iterable(piece.splitlines(keepends=True) for piece in pieces)
        rows = split_rows(islice(lines, self.skip, None), self.delimiter, self.skip)
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield self._gather(batch)

    def _gather(self, batch: list[Row]) -> Records:
        faults, lines, rows = [], [], []
        for line, raw, cells in batch:
            if isinstance(cells, Fault):
                faults.append(cells)
            elif cells == self.header or not (cells[0].strip() or "".join(cells).strip()):
                continue  # a blank row, or the header again where exports were joined
            elif len(cells) == self.width or self._fits(cells):
                lines.append(line)
                rows.append(cells)
            else:
                cause = f"the table has {self.width} fields, and this row has {len(cells)}"
                faults.append(Fault(line, cause, printable(raw)))
        columns = {
            role: pc.utf8_trim_whitespace(pa.array([row[place] for row in rows], pa.string()))
            for role, place in self.places.items()
        }
        texts = {line: raw for line, raw, _ in batch}
        return Records(
            columns, np.array(lines, np.intp), batch[-1][0], faults, lambda at: printable(texts[at])
        )

    def _fits(self, cells: list[str]) -> bool:
        """Whether the row only lacks unused cells at its end, or only has empty ones to spare."""
        return len(cells) > max(self.places.values()) and not "".join(cells[self.width :]).strip()


def split_rows(lines: Iterator[bytes], delimiter: str, lines_before: int = 0) -> Iterator[Row]:
    """Each row's cells. A bad row costs only its first line: reading resumes at the next."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    returned: deque[bytes] = deque()
    line = lines_before

    def next_line() -> bytes:
        return returned.popleft() if returned else next(lines, b"")

    while raw := next_line():
        line += 1
        if fault := line_fault(line, raw[:-1]):
            yield line, raw, fault
        elif b'"' not in raw or len(delimiter) > 1:
            yield line, raw, raw[:-1].decode().split(delimiter)
        else:
            taken = [raw]
            try:
                cells = _quoted_row(taken, iter(next_line, b""), delimiter)
            except (csv.Error, UnicodeDecodeError) as error:
                returned.extendleft(reversed(taken[1:]))
                yield line, raw, _misquoted_row(line, raw, delimiter, error)
            else:
                yield line, b"".join(taken), cells
                line += len(taken) - 1


def _quoted_row(taken: list[bytes], more: Iterator[bytes], delimiter: str) -> list[str]:
    """Parse the row that starts in `taken`, adding to it any further lines that the row spans."""

    def lines() -> Iterator[str]:
        yield taken[0].decode()
        for raw in more:
            taken.append(raw)
            yield raw.decode()

    padded = delimiter != " "
    return next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=padded, strict=True))


def _misquoted_row(line: int, raw: bytes, delimiter: str, error: Exception) -> list[str] | Fault:
    if delimiter in "\t|":  # most programs write these without any quoting
        return raw[:-1].decode().split(delimiter)
    return Fault(line, f"a quoted field is not closed properly ({error})", printable(raw))

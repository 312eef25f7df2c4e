"""CSV, TSV and their relatives.

Arrow's parser is fast, but it guesses at bad quoting and cannot number lines. So it gets only the
pieces in which every line is one sound row, and Python's strict parser gets the others.
"""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tagnet_spark.ingest.records import (
    MAX_LINE_BYTES,
    Fault,
    Mask,
    Records,
    is_utf8,
    line_fault,
    printable,
)

_BATCH_ROWS = 1 << 16
_WIDEST_PATTERN = 200  # columns; a wider table would outgrow the regular expression engine
_PADDING = " \t\u00a0\u200b\ufeff"  # also the invisible spaces that come with pasted text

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
        pieces = _below(pieces, self.skip)
        lines_before = self.skip
        for piece in pieces:
            if self._is_regular(piece):
                batches: Iterable[Records] = [self._parse_regular(piece, lines_before)]
            else:
                rows = split_rows(piece, self.delimiter, pieces, lines_before)
                batches = map(self._gather, _batched(rows))
            for records in batches:
                lines_before = records.last_line
                yield self._tidy(records)

    def _is_regular(self, piece: bytes) -> bool:
        if len(self.delimiter.encode()) > 1 or self.width > _WIDEST_PATTERN or not is_utf8(piece):
            return False
        mark = rf"\x{ord(self.delimiter):02x}"
        field = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
        rows = rf"^(?:{field}(?:{mark}{field}){{{self.width - 1}}}\n)*$"
        ends = np.flatnonzero(np.frombuffer(piece, np.uint8) == ord("\n"))
        short = np.diff(ends, prepend=-1).max() <= MAX_LINE_BYTES
        return bool(short and pc.match_substring_regex(piece, rows).as_py())

    def _parse_regular(self, piece: bytes, lines_before: int) -> Records:
        names = [str(place) for place in range(self.width)]
        used = {role: names[place] for role, place in self.places.items()}
        table = arrow_csv.read_csv(
            pa.py_buffer(piece),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(piece)),
            arrow_csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=[*used.values()]
            ),
        )
        texts = cache(piece.splitlines)
        return Records(
            {role: table[name].combine_chunks() for role, name in used.items()},
            np.arange(len(table)) + lines_before + 1,
            lines_before + len(table),
            [],
            lambda line: printable(texts()[line - lines_before - 1]),
        )

    def _gather(self, batch: list[Row]) -> Records:
        faults, lines, rows = [], [], []
        unquotable = len(self.delimiter) > 1 and "tag" in self.places
        for line, raw, cells in batch:
            if isinstance(cells, Fault):
                faults.append(cells)
            elif unquotable and len(cells) >= self.width:
                lines.append(line)
                rows.append(self._split_around_tag(raw[:-1].decode()))
            elif len(cells) == self.width or self._fits(cells):
                lines.append(line)
                rows.append(cells)
            elif "".join(cells).strip():
                cause = f"the table has {self.width} fields, and this row has {len(cells)}"
                faults.append(Fault(line, cause, printable(raw)))
        columns = {
            role: pa.array([row[place] for row in rows], pa.string())
            for role, place in self.places.items()
        }
        texts = {line: raw for line, raw, _ in batch}
        last_line = batch[-1][0] + batch[-1][1].count(b"\n") - 1
        return Records(
            columns, np.array(lines, np.intp), last_line, faults, lambda at: printable(texts[at])
        )

    def _split_around_tag(self, text: str) -> list[str]:
        """MovieLens's `::` has no quoting, so the tag keeps any colons that are left over."""
        *before, rest = text.split(self.delimiter, self.places["tag"])
        return before + rest.rsplit(self.delimiter, self.width - len(before) - 1)

    def _fits(self, cells: list[str]) -> bool:
        """Whether the row only lacks unused cells at its end, or only has empty ones to spare."""
        return len(cells) > max(self.places.values()) and not "".join(cells[self.width :]).strip()

    def _tidy(self, records: Records) -> Records:
        """Trim the cells. Drop blank rows, and the header where joined exports repeat it."""
        records.columns = {
            role: pc.utf8_trim(cells, _PADDING) for role, cells in records.columns.items()
        }
        if self.header:
            records.drop(self._equal_to(self.header, records))
        blank = self._equal_to([""] * self.width, records)
        filler = f'{_PADDING}{self.delimiter}"'  # the unused cells must be empty too
        blank[blank] = [not records.quote(line).strip(filler) for line in records.lines[blank]]
        records.drop(blank)
        return records

    def _equal_to(self, row: list[str], records: Records) -> Mask:
        same = [
            pc.equal(records.columns[role], row[place].strip(_PADDING))
            for role, place in self.places.items()
        ]
        return np.array(reduce(pc.and_, same))


def split_rows(
    piece: bytes, delimiter: str, later: Iterable[bytes] = (), lines_before: int = 0
) -> Iterator[Row]:
    """The piece's rows, drawing on `later` pieces if a quoted field runs past its end.

    A bad row costs only its first line: reading resumes at the next.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    waiting, later = deque(piece.splitlines(keepends=True)), iter(later)
    taken: list[bytes] = []

    def take_lines() -> Iterator[str]:
        room = MAX_LINE_BYTES
        while waiting or _refill(waiting, later):
            taken.append(waiting.popleft())
            if (room := room - len(taken[-1])) < -1:
                raise csv.Error(f"the row runs past the limit of {MAX_LINE_BYTES:,} bytes")
            yield taken[-1].decode()

    line = lines_before + 1
    while waiting:
        raw = waiting[0]
        cells: list[str] | Fault
        if fault := line_fault(line, raw[:-1]):
            cells = fault
            waiting.popleft()
        elif b'"' not in raw or len(delimiter) > 1:
            cells = waiting.popleft()[:-1].decode().split(delimiter)
        else:
            taken.clear()
            try:
                cells, raw = _quoted_row(take_lines(), delimiter), b"".join(taken)
            except (csv.Error, UnicodeDecodeError) as error:
                waiting.extendleft(reversed(taken[1:]))
                cells = _misquoted_row(line, raw, delimiter, error)
        yield line, raw, cells
        line += raw.count(b"\n")


def _refill(waiting: deque[bytes], pieces: Iterator[bytes]) -> bool:
    waiting.extend(next(pieces, b"").splitlines(keepends=True))
    return bool(waiting)


def _quoted_row(lines: Iterator[str], delimiter: str) -> list[str]:
    padded = delimiter != " "
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True))


def _misquoted_row(line: int, raw: bytes, delimiter: str, error: Exception) -> list[str] | Fault:
    if delimiter in "\t|":  # most programs write these without any quoting
        return raw[:-1].decode().split(delimiter)
    return Fault(line, f"a quoted field is not closed properly ({error})", printable(raw))


def _below(pieces: Iterable[bytes], lines: int) -> Iterator[bytes]:
    for piece in pieces:
        *skipped, rest = piece.split(b"\n", lines)
        lines -= len(skipped)
        if rest:
            yield rest


def _batched(rows: Iterator[Row]) -> Iterator[list[Row]]:
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch

"""CiteULike's dumps, CSV, TSV and their relatives.

Arrow's parser is fast, but it guesses at bad quoting and cannot number lines. So it gets only the
lines that are plainly one row each, and the few others are split here, strictly.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tagnet_spark.core.arrays import Longs, Mask
from tagnet_spark.ingest.records import MAX_LINE_BYTES, Fault, Records, line_fault, printable

DUMP = "dump"
OPEN_END = "a quote is open at the end of the part"
PADDING = " \t\r\u00a0\u200b\ufeff"  # also the invisible spaces that come with pasted text
_QUOTED = {"doubled": rb'(?:[^"]++|"")*+', "backslash": rb'(?:[^"\\]++|\\.)*+'}
_ESCAPE = {"doubled": re.compile(rb'"(")'), "backslash": re.compile(rb'\\(["\\])')}
_FORMULA = r'(?s)^="(.*)"$'  # how exports keep a spreadsheet from reading 007 as a number


@dataclass(frozen=True)
class Delimited:
    """How one file is laid out."""

    delimiter: str
    quotes: tuple[str, ...] = (
        "doubled",
        "backslash",
    )  # the escapes to try; none if quotes are text
    width: int = 0
    places: dict[str, int] = field(default_factory=dict)  # each role's column
    header: list[str] | None = None
    skip: int = 0  # lines above the data
    spill: int | None = None  # in a dump, the column that takes any further delimiters

    @property
    def row_start(self) -> bytes:
        """Matches a line that is a whole row, and so hardly the middle of a quoted field."""
        mark = re.escape(self.delimiter.encode())
        cell = rb'(?:"(?:[^"\n]|"")*+"|[^"\n%s]*+)' % mark
        return rb"(?:%s%s){%d}%s\r?\n" % (cell, mark, self.width - 1, cell) if self.quotes else b""

    def parse(self, pieces: Iterable[bytes], first: bool) -> Iterator[Records]:
        above, tail, skip = 0, b"", self.skip if first else 0
        for piece in chain(pieces, [b""]):
            if text := tail + piece:
                records, tail = self._parse(text, above, max(0, skip - above), final=not piece)
                records.forms.update(
                    {
                        OPEN_END: not piece,
                        DUMP: self.spill == self.width - 1 and self.delimiter == "|",
                    }
                )
                above = records.last_line
                yield records

    def split(self, text: bytes, start: int) -> tuple[list[bytes] | str, int]:
        """The cells of the row that starts here, or why it has none, and where it ends."""
        mark, end = self.delimiter.encode(), text.index(b"\n", start) + 1
        line = text[start : end - 1]
        if self.spill is not None and line.count(mark) >= self.width - 1:
            *before, rest = line.split(mark, self.spill)
            return before + rest.rsplit(mark, self.width - self.spill - 1), end
        if not self.quotes or b'"' not in line:
            return line.split(mark), end
        readings = [row for q in self.quotes if (row := _quoted_row(text, start, mark, q))]
        stray_quotes_are_text = self.delimiter in "\t|"  # most programs write these without quoting
        if not readings:
            unclosed = (
                "a quoted field is not closed properly (if quotes are text, give --quotes none)"
            )
            return line.split(mark) if stray_quotes_are_text else unclosed, end
        cells, stop = min(readings, key=lambda row: (len(row[0]) != self.width, row[1]))
        if stop > end and len(self.quotes) > 1 and self._are_rows(text[start : stop - 1]):
            doubt = (
                "a quoted field runs over lines that look like rows. If quotes are text, give "
                "--quotes none; if the field really holds those lines, give --quotes doubled"
            )
            return line.split(mark) if stray_quotes_are_text else doubt, end
        return cells, stop

    def _are_rows(self, text: bytes) -> bool:
        """Whether a stray quote in one row may have been closed by a stray quote in another."""
        mark, (first, *_, last) = self.delimiter.encode(), text.split(b"\n")
        is_prose = mark + b" " in last and mark + b" " not in first
        # Either line may also hold a properly quoted delimiter.
        return not is_prose and all(
            self.width - 1 in (line.count(mark), re.sub(rb'"[^"]*"', b"", line).count(mark))
            for line in (first, last)
        )

    def _parse(self, text: bytes, above: int, skip: int, final: bool) -> tuple[Records, bytes]:
        """The rows, and the tail of the text if a quoted field may go on in the next piece."""
        data = np.frombuffer(text, np.uint8)
        starts = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
        count = len(starts) - 1
        plain, done = self._plain_lines(text, starts), skip
        plain[:skip] = False
        rows: dict[int, tuple[list[bytes] | str, int]] = {}
        for at in np.flatnonzero(~plain).tolist():
            if at >= done:
                rows[at] = self.split(text, start := int(starts[at]))
                done = int(np.searchsorted(starts, rows[at][1]))
                plain[at:done] = False
                if not final and self._may_go_on(text, start, rows[at][1]):
                    count, plain[at:] = at, False
                    del rows[at]
                    break
        columns, lines, ragged = self._read_plain(text, starts, plain)
        rows |= {at: self.split(text, int(starts[at])) for at in ragged}

        def quote(line: int) -> str:
            return printable(text[starts[line - above - 1] : starts[line - above]])

        names = {
            r: self.header[at] if self.header else f"column {at + 1}"
            for r, at in self.places.items()
        }
        records = Records(columns, names, lines + above + 1, above + count, quote)
        self._add(
            records,
            {
                above + at + 1: (text[starts[at] : end - 1], cells)
                for at, (cells, end) in rows.items()
            },
        )
        self._clean(records, formulas=b'="' in text if b'"' in text else False)
        return records, text[starts[count] :]

    def _may_go_on(self, text: bytes, start: int, end: int) -> bool:
        """Whether a row that is not closed here could be by the lines to come."""
        if not self.quotes or len(text) - start > MAX_LINE_BYTES or text.find(b'"', start, end) < 0:
            return False
        mark = self.delimiter.encode()
        return not any(_quoted_row(text, start, mark, q) for q in self.quotes) and any(
            _quoted_row(text[start:] + b'"\n', 0, mark, q) for q in self.quotes
        )

    def _plain_lines(self, text: bytes, starts: Longs) -> Mask:
        """The lines that Arrow reads as a strict parser would."""
        data = np.frombuffer(text, np.uint8)
        plain: Mask = (np.diff(starts) <= MAX_LINE_BYTES) & (len(self.delimiter.encode()) == 1)
        awkward = [0, ord("\r"), *(b"\\" if self.quotes[:1] == ("backslash",) else b"")]
        places = [np.flatnonzero(data == byte) for byte in awkward if byte in text]
        try:
            pa.array([text], pa.binary()).cast(pa.string())
        except pa.ArrowInvalid:
            places.append(np.flatnonzero(data >= 0x80))
        if self.quotes and b'"' in text:
            # Quotes must pair up in each line, and each pair must touch its cell's edges or a pair.
            quotes = np.flatnonzero(data == ord('"'))
            firsts = np.searchsorted(quotes, starts)
            closing = (np.arange(len(quotes)) - np.repeat(firsts[:-1], np.diff(firsts))) & 1
            is_edge = np.isin(np.arange(256), list(b'"\n' + self.delimiter.encode()))
            places.append(quotes[~is_edge[data[quotes - 1 + 2 * closing]]])
            plain &= np.diff(firsts) & 1 == 0
        for positions in places:
            plain[np.searchsorted(starts, positions, side="right") - 1] = False
        return plain

    def _read_plain(
        self, text: bytes, starts: Longs, plain: Mask
    ) -> tuple[dict[str, pa.Array], Longs, list[int]]:
        """The columns of the plain lines, those lines, and the ones that were of another width."""
        lines, ragged = np.flatnonzero(plain), []
        if not len(lines):
            return dict.fromkeys(self.places, pa.array([], pa.string())), lines, []
        buffer = pa.py_buffer(text)
        if not plain.all():
            every = pa.Array.from_buffers(
                pa.large_binary(), len(plain), [None, pa.py_buffer(starts), buffer]
            )
            buffer = every.filter(plain).buffers()[2][: np.diff(starts)[plain].sum()]

        def set_aside(row: csv.InvalidRow) -> str:
            ragged.append(row.number - 1)
            return "skip"

        names = list(map(str, range(self.width)))
        used = sorted({names[at] for at in self.places.values()})
        table = csv.read_csv(
            buffer,
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char='"' if self.quotes else False,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(used, pa.string()),
                include_columns=used,
                check_utf8=False,
            ),
        )
        columns = {role: table[names[at]].combine_chunks() for role, at in self.places.items()}
        return columns, np.delete(lines, ragged), lines[ragged].tolist()

    def _add(self, records: Records, rows: dict[int, tuple[bytes, list[bytes] | str]]) -> None:
        """Put the rows that were split here among Arrow's, or among the faults."""
        good, needed = {}, max(self.places.values()) + 1 if self.spill is None else self.width
        for line, (raw, cells) in rows.items():
            if fault := line_fault(line, raw):
                records.faults.append(fault)
            elif isinstance(cells, str):
                records.faults.append(
                    Fault(line, cells, printable(raw), fatal="runs over" in cells)
                )
            elif len(cells) >= needed and not b"".join(cells[self.width :]).strip():
                good[line] = (
                    cells  # it may lack unused cells at its end, or have empty ones to spare
                )
            elif b"".join(cells).decode().strip(PADDING + "\x1a"):
                cause = f"the table has {self.width} fields, and this row has {len(cells)}"
                records.faults.append(Fault(line, cause, printable(raw)))
        if good:
            for role, at in self.places.items():
                more = pa.array([cells[at] for cells in good.values()], pa.string())
                records.columns[role] = pa.concat_arrays([records.columns[role], more])
            records.lines = np.append(records.lines, list(good))
            records.take(np.argsort(records.lines, kind="stable"))

    def _clean(self, records: Records, formulas: bool) -> None:
        """Trim the cells. Drop blank rows, and the header where joined exports repeat it."""
        for role, cells in records.columns.items() if self.spill is None else ():
            cells = pc.utf8_trim(cells, PADDING)
            records.columns[role] = (
                pc.replace_substring_regex(cells, _FORMULA, r"\1") if formulas else cells
            )
        if self.header:
            records.drop(self._equal_to(self.header, records))
        blank = self._equal_to([""] * self.width, records)
        filler = f'{PADDING}{self.delimiter}"'  # the unused cells must be empty too
        blank[blank] = [not records.quote(line).strip(filler) for line in records.lines[blank]]
        records.drop(blank)

    def _equal_to(self, row: list[str], records: Records) -> Mask:
        same = np.ones(len(records.lines), np.bool_)
        for role, at in self.places.items():
            if same.any():
                same &= np.asarray(pc.equal(records.columns[role], row[at]))
        return same


@cache
def _cell_pattern(mark: bytes, quotes: str) -> re.Pattern[bytes]:
    pad = b"" if mark == b" " else b" *"
    parts = (pad, _QUOTED[quotes], pad, pad, re.escape(mark))
    return re.compile(rb'(?:%s"(%s)"%s|(?!%s")([^\n]*?))\r*(%s|\n)' % parts, re.DOTALL)


def _quoted_row(text: bytes, at: int, mark: bytes, quotes: str) -> tuple[list[bytes], int] | None:
    """The row's cells and its end, if its quotes are in order."""
    cells, limit = [], at + MAX_LINE_BYTES
    while cell := _cell_pattern(mark, quotes).match(text, at, limit):
        cells.append(cell[2] if cell[1] is None else _ESCAPE[quotes].sub(rb"\1", cell[1]))
        at = cell.end()
        if cell[3] == b"\n":
            return cells, at
    return None

"""Splitting one row of delimited text into cells, strictly: a stray quote never swallows rows."""

import re
from dataclasses import dataclass
from functools import cache

from tagnet_spark.ingest.records import MAX_LINE_BYTES

ESCAPES = ("doubled", "backslash")
UNCLOSED = "a quoted field is not closed properly (if quotes are text, give --quotes none)"
SWALLOWING = (
    "a quoted field runs over lines that look like rows. If quotes are text, give --quotes none; "
    "if the field really holds those lines, give --quotes doubled"
)
_QUOTED = {"doubled": rb'(?:[^"]++|"")*+', "backslash": rb'(?:[^"\\]++|\\.)*+'}
_ESCAPE = {
    "doubled": re.compile(rb'"(")|\r(?=\n)'),
    "backslash": re.compile(rb'\\(["\\])|\r(?=\n)'),
}

Row = tuple[list[bytes], int]  # its cells, and where it ends


@dataclass(frozen=True)
class Dialect:
    delimiter: bytes
    escapes: tuple[str, ...] = ()
    """How a quoted field may hold a quote, the likelier way first. With none, quotes are text."""
    width: int = 0
    spill: int | None = None
    """In a format without quoting, the column that takes any further delimiters."""

    @property
    def row_start(self) -> bytes:
        """Matches a line that is a whole row, and so hardly the middle of a quoted field."""
        mark = re.escape(self.delimiter)
        cell = rb'(?:"(?:[^"\n]|"")*+"|[^"\n%s]*+)' % mark
        return rb"(?:%s%s){%d}%s\r?\n" % (cell, mark, self.width - 1, cell) if self.escapes else b""

    def split(self, text: bytes, start: int) -> tuple[list[bytes] | str, int]:
        """The cells of the row that starts here, and its end. A bad row costs only one line."""
        end = text.index(b"\n", start) + 1
        line = text[start:end].rstrip(b"\r\n")
        literal = line.split(self.delimiter)
        if self.spill is not None and len(literal) > self.width:
            *before, rest = line.split(self.delimiter, self.spill)
            return before + rest.rsplit(self.delimiter, self.width - self.spill - 1), end
        if not self.escapes or b'"' not in line:
            return literal, end
        readings, cause = [], UNCLOSED
        for cells, stop in self._readings(text, start):
            # With one way to escape, the user has vouched for the quotes.
            if stop > end and self.escapes[1:] and self._are_rows(text[start : stop - 1]):
                cause = SWALLOWING
            elif stop == end or not self.width or len(cells) >= self.width > _last_filled(cells):
                readings.append((cells, stop))
        if self.delimiter in b"\t|":  # most programs write these without any quoting
            readings.append((literal, end))
        fitting = (row for row in readings if len(row[0]) == self.width)
        return next(fitting, readings[0] if readings else (cause, end))

    def is_open(self, text: bytes, start: int) -> bool:
        """Whether the row that starts here has a quoted field that the lines to come may close."""
        if len(text) - start > MAX_LINE_BYTES or self._readings(text, start):
            return False
        return bool(self._readings(text[start:] + b'"\n', 0))

    def _readings(self, text: bytes, start: int) -> list[Row]:
        found = (_quoted_row(text, start, self.delimiter, escape) for escape in self.escapes)
        return list(filter(None, found))

    def _are_rows(self, text: bytes) -> bool:
        """Whether a stray quote in one row may have been closed by a stray quote in another."""
        mark, (first, *_, last) = self.delimiter, text.split(b"\n")
        is_prose = mark in b",;" and mark + b" " in last and mark + b" " not in first
        # Either line may also hold a properly quoted delimiter.
        return not is_prose and all(
            self.width - 1 in (line.count(mark), re.sub(rb'"[^"]*"', b"", line).count(mark))
            for line in (first, last)
        )


def _last_filled(cells: list[bytes]) -> int:
    return max((at for at, cell in enumerate(cells) if cell.strip()), default=0)


@cache
def _cell_pattern(mark: bytes, escape: str) -> re.Pattern[bytes]:
    pad = b"" if mark == b" " else b" *"
    parts = (pad, _QUOTED[escape], pad, pad, re.escape(mark))
    return re.compile(rb'(?:%s"(%s)"%s|(?!%s")([^\n]*?))\r*(%s|\n)' % parts, re.DOTALL)


def _quoted_row(text: bytes, at: int, mark: bytes, escape: str) -> Row | None:
    cells, limit = [], at + MAX_LINE_BYTES
    while cell := _cell_pattern(mark, escape).match(text, at, limit):
        cells.append(cell[2] if cell[1] is None else _ESCAPE[escape].sub(rb"\1", cell[1]))
        at = cell.end()
        if cell[3] == b"\n":
            return cells, at
    return None

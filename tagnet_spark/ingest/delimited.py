"""CiteULike's dumps, CSV, TSV and their relatives.

Arrow's parser is fast, but it guesses at bad quoting and cannot number lines. So it gets only the
lines that are plainly one row each, and `Dialect` splits the few others.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tagnet_spark.core.arrays import Longs, Mask
from tagnet_spark.ingest.dialect import SWALLOWING, Dialect
from tagnet_spark.ingest.records import MAX_LINE_BYTES, Fault, Records, line_fault, printable

DUMP = "dump"
OPEN_END = "a quote is open at the end of the part"
PADDING = " \t\r\x1a\u00a0\u200b\ufeff"  # also the invisible ones that come with pasted text
FORMULA = r'(?s)^="(.*)"$'  # how exports keep a spreadsheet from reading 007 as a number
_QUOTE, _CR, _LF = b'"\r\n'


@dataclass(frozen=True)
class Delimited:
    """How one file is laid out."""

    dialect: Dialect
    places: dict[str, int]  # each role's column
    header: list[str] | None = None
    skip: int = 0  # lines above the data
    is_dump: bool = False

    @property
    def row_start(self) -> bytes:
        return self.dialect.row_start

    def parse(self, pieces: Iterable[bytes], first: bool) -> Iterator[Records]:
        above, tail, skip = 0, b"", self.skip if first else 0
        for piece in chain(pieces, [b""]):
            if text := tail + piece:
                records, tail = self._parse(text, above, max(0, skip - above), final=not piece)
                records.forms.update({OPEN_END: not piece, DUMP: self.is_dump})
                above = records.last_line
                yield records

    def _parse(self, text: bytes, above: int, skip: int, final: bool) -> tuple[Records, bytes]:
        """The rows, and the tail of the text if a quoted field may go on in the next piece."""
        starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == _LF) + 1)
        plain, count, done = _plain_lines(text, starts, self.dialect), len(starts) - 1, skip
        plain[:skip], rows = False, {}
        for at in np.flatnonzero(~plain).tolist():
            if at < done:
                continue
            if not final and self.dialect.is_open(text, starts[at]):
                count, plain[at:] = at, False
                break
            rows[at] = self.dialect.split(text, starts[at])
            done = at + text.count(b"\n", starts[at], rows[at][1])
            plain[at:done] = False
        columns, ragged = self._read_plain(text, starts, plain)
        rows |= {at: self.dialect.split(text, starts[at]) for at in ragged}
        plain[ragged] = False

        def quote(line: int) -> str:
            return printable(text[starts[line - above - 1] : starts[line - above]])

        header = self.header or [f"column {at + 1}" for at in range(self.dialect.width)]
        names = {role: header[at] for role, at in self.places.items()}
        records = Records(columns, names, np.flatnonzero(plain) + (above + 1), above + count, quote)
        split = ((above + at + 1, text[starts[at] : end], row) for at, (row, end) in rows.items())
        self._add(records, split)
        self._clean(records, formulas=_QUOTE in text and b"=" in text)
        return records, text[starts[count] :]

    def _read_plain(
        self, text: bytes, starts: Longs, plain: Mask
    ) -> tuple[dict[str, pa.Array], Longs]:
        """The columns of the plain lines, and those of them that were of another width."""
        lines, buffer, ragged = np.flatnonzero(plain), pa.py_buffer(text), []
        if not len(lines):
            return dict.fromkeys(self.places, pa.array([], pa.string())), lines
        if not plain.all():
            buffers = [None, pa.py_buffer(starts), buffer]
            chosen = pa.Array.from_buffers(pa.large_binary(), len(plain), buffers).filter(plain)
            buffer = chosen.buffers()[2][: chosen.total_values_length]

        def set_aside(row: csv.InvalidRow) -> str:
            ragged.append(row.number - 1)
            return "skip"

        names = list(map(str, range(self.dialect.width)))
        types = {names[at]: pa.string() for at in self.places.values()}
        syntax = csv.ParseOptions(
            delimiter=self.dialect.delimiter.decode(),
            quote_char='"' if self.dialect.escapes else False,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        table = csv.read_csv(
            buffer,
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            syntax,
            csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
        )
        columns = {role: table[names[at]] for role, at in self.places.items()}
        # Combining chunks copies even a single one.
        whole = {
            r: c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for r, c in columns.items()
        }
        return whole, lines[ragged]

    def _add(self, records: Records, rows: Iterable[tuple[int, bytes, list[bytes] | str]]) -> None:
        """Put the rows that Arrow did not read among those that it did, or among the faults."""
        good, width = {}, self.dialect.width
        # A table's row may lack unused cells at its end, or have empty ones to spare.
        needed = width if self.is_dump else max(self.places.values()) + 1
        for line, raw, cells in rows:
            if fault := line_fault(line, raw[:-1]):
                records.faults.append(fault)
            elif isinstance(cells, str):
                records.faults.append(Fault(line, cells, printable(raw), cells == SWALLOWING))
            elif len(cells) >= needed and not b"".join(cells[width:]).strip():
                good[line] = cells
            elif b"".join(cells).decode().strip(PADDING):
                cause = f"the table has {width} fields, and this row has {len(cells)}"
                records.faults.append(Fault(line, cause, printable(raw)))
        if good:
            for role, at in self.places.items():
                more = pa.array([cells[at] for cells in good.values()], pa.string())
                records.columns[role] = pa.concat_arrays([records.columns[role], more])
            records.lines = np.append(records.lines, list(good))
            records.take(np.argsort(records.lines, kind="stable"))

    def _clean(self, records: Records, formulas: bool) -> None:
        """Trim the cells. Drop blank rows, and the header where joined exports repeat it."""
        for role, cells in () if self.is_dump else records.columns.items():
            records.columns[role] = cells = pc.utf8_trim(cells, PADDING)
            if formulas and pc.starts_with(cells, '="').true_count:
                records.columns[role] = pc.replace_substring_regex(cells, FORMULA, r"\1")
        if self.header:
            records.drop(self._equal_to(self.header, records))
        blank = self._equal_to([""] * self.dialect.width, records)
        filler = f'{PADDING}{self.dialect.delimiter.decode()}"'  # unused cells must be empty too
        blank[blank] = [not records.quote(line).strip(filler) for line in records.lines[blank]]
        records.drop(blank)

    def _equal_to(self, row: list[str], records: Records) -> Mask:
        same = np.ones(len(records.lines), np.bool_)
        for role, at in self.places.items():
            if same.any():
                same &= np.asarray(pc.equal(records.columns[role], row[at]))
        return same


def _plain_lines(text: bytes, starts: Longs, dialect: Dialect) -> Mask:
    """The lines that Arrow reads as `dialect` would."""
    data = np.frombuffer(text, np.uint8)
    plain: Mask = (np.diff(starts) <= MAX_LINE_BYTES) & (len(dialect.delimiter) == 1)
    awkward = b"\0\\" if dialect.escapes[:1] == ("backslash",) else b"\0"
    trouble = [np.flatnonzero(data == byte) for byte in awkward if byte in text]
    if _CR in text:
        returns = np.flatnonzero(data == _CR)
        trouble.append(returns[data[returns + 1] != _LF])
    try:
        if not text.isascii():
            pa.array([text]).cast(pa.string())
    except pa.ArrowInvalid:
        trouble.append(np.flatnonzero(data >= 0x80))
    if dialect.escapes and _QUOTE in text:
        # Quotes must pair up in each line, and each pair must touch its cell's edges or a pair.
        quotes = np.flatnonzero(data == _QUOTE)
        counts = np.diff(np.searchsorted(quotes, starts))
        plain &= (paired := counts % 2 == 0)
        quotes = quotes if paired.all() else quotes[np.repeat(paired, counts)]
        is_inner = ~np.isin(np.arange(256), list(b'"\r\n' + dialect.delimiter))
        for own, step in ((quotes[::2], -1), (quotes[1::2], 1)):
            trouble.append(own[is_inner.take(data.take(own + step))])
    for positions in trouble:
        plain[np.searchsorted(starts, positions, side="right") - 1] = False
    return plain

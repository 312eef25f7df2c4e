"""CiteULike's pipe-separated files, split with array operations alone.

Nothing in them is quoted or escaped, and the last field takes any further pipes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagnet_spark.ingest.records import (
    MAX_LINE_BYTES,
    Fault,
    Positions,
    Records,
    is_utf8,
    line_fault,
    printable,
)

_PIPE, _NEWLINE = b"|\n"


@dataclass(frozen=True)
class Dump:
    """One kind of CiteULike file."""

    name: str
    fields: tuple[str, ...]
    row: re.Pattern[str]  # tells this kind of file from others

    def parse(self, pieces: Iterable[bytes]) -> Iterator[Records]:
        lines_before = 0
        for piece in pieces:
            records = self._split(piece, lines_before)
            lines_before = records.last_line
            yield records

    def _split(self, piece: bytes, lines_before: int) -> Records:
        data = np.frombuffer(piece, np.uint8)
        marks = np.flatnonzero((data == _PIPE) | (data == _NEWLINE))
        last_marks = np.flatnonzero(data[marks] == _NEWLINE)
        widths = np.diff(last_marks, prepend=-1)
        ends = marks[last_marks]
        starts = np.concatenate(([0], ends[:-1] + 1))

        def raw(line: int) -> bytes:
            return piece[starts[line - lines_before - 1] : ends[line - lines_before - 1]]

        lines = np.arange(len(ends)) + lines_before + 1
        good = (widths >= len(self.fields)) & (ends - starts <= MAX_LINE_BYTES)
        if not is_utf8(piece):
            foreign = np.unique(np.searchsorted(ends, np.flatnonzero(data >= 0x80)))
            good[foreign] &= [is_utf8(raw(line)) for line in lines[foreign]]
        faults = [
            fault for line in lines[~good].tolist() if (fault := self._fault(line, raw(line)))
        ]

        first_marks = (last_marks - widths + 1)[good]
        stops = [marks[first_marks + field] for field in range(len(self.fields) - 1)]
        begins = [starts[good], *(stop + 1 for stop in stops)]
        spans = zip(self.fields, begins, [*stops, ends[good]], strict=True)
        columns = {role: _slices(piece, begin, stop) for role, begin, stop in spans if role != "_"}
        return Records(
            columns, lines[good], int(lines[-1]), faults, lambda line: printable(raw(line))
        )

    def _fault(self, line: int, raw: bytes) -> Fault | None:
        if fault := line_fault(line, raw):
            return fault
        if not raw.strip():
            return None
        found = raw.count(b"|") + 1
        cause = f"a {self.name} row has {len(self.fields)} fields, and this one has {found}"
        return Fault(line, cause, printable(raw))


WHO_POSTED_WHAT = Dump(
    "who-posted-what",
    ("doc", "user", "time", "tag"),
    re.compile(r"[^|]+\|[^|]+\|(\d{4}-\d\d-\d\d[^|]*\||\|(?![^|]*\|[^|]*\|))"),
)
LINKOUTS = Dump(
    "linkout",
    ("doc", "type", "number", "key", "_", "_"),
    re.compile(r"[^|]+\|[A-Za-z][\w ]{0,11}\|-?\d*\|.*\|.*\|"),
)


def _slices(piece: bytes, starts: Positions, stops: Positions) -> pa.Array:
    """The strings piece[start:stop]: every other item of an array that also holds the gaps."""
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, stops
    with_gaps = pa.StringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(piece)
    )
    return with_gaps.take(np.arange(1, len(offsets), 2, dtype=np.int32))

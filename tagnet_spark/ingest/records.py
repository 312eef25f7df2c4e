"""What a reader of any format hands on: a batch of rows, and what was wrong with the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MAX_LINE_BYTES = 1 << 20

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]


class Fault(NamedTuple):
    """A row that cannot be used. A fatal one stops the run, whatever share is tolerated."""

    line: int
    cause: str
    text: str
    fatal: bool = False


@dataclass
class Records:
    """Consecutive rows of one file. Lines count from 1 at the start of the part being read."""

    columns: dict[str, pa.Array]  # by role
    lines: Positions  # where each row starts
    last_line: int
    faults: list[Fault]
    quote: Callable[[int], str]  # a line's text

    def reject(self, bad: Mask, cause: Callable[[int], str], *, fatal: bool = False) -> None:
        """Turn the marked rows into faults; `cause` is given each one's position."""
        for row in np.flatnonzero(bad).tolist():
            line = int(self.lines[row])
            self.faults.append(Fault(line, cause(row), self.quote(line), fatal))
        self.drop(bad)

    def drop(self, unwanted: Mask) -> None:
        if unwanted.any():
            self.columns = {role: cells.filter(~unwanted) for role, cells in self.columns.items()}
            self.lines = self.lines[~unwanted]


def is_utf8(raw: bytes) -> bool:
    try:
        pa.array([raw], pa.binary()).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True


def printable(raw: bytes) -> str:
    """A line as text, with any invalid bytes spelled out."""
    return raw.rstrip(b"\r\n").decode(errors="backslashreplace")


def line_fault(line: int, raw: bytes) -> Fault | None:
    """What rules a line out in every text format, if anything does."""
    if len(raw) > MAX_LINE_BYTES:
        cause = f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes"
        return Fault(line, cause, printable(raw[:200]), fatal=True)
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        cause = (
            f"byte 0x{raw[error.start]:02x} is not valid UTF-8 "
            "(if the file has another encoding, give it, as in --encoding cp1252)"
        )
        return Fault(line, cause, printable(raw))
    return None

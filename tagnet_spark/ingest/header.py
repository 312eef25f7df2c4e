"""Working out from a text table's first lines how to read the rest."""

import re
from collections import Counter
from dataclasses import replace

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns, key
from tagnet_spark.ingest.delimited import FORMULA, PADDING, Delimited
from tagnet_spark.ingest.dialect import ESCAPES, Dialect
from tagnet_spark.ingest.records import line_fault
from tagnet_spark.ingest.settings import TableSettings
from tagnet_spark.ingest.times import NO_TIME

_DELIMITERS = ("::", "\t", ";", "|", ",")  # the rarer in text, the likelier to be meant
_HEAD_ROWS = 100
_ID_HEADER = re.compile("(doc|item|url)s?|doi|isbn|.*id")

Rows = dict[int, list[str]]  # by the line on which each ends


def find_table(head: bytes, columns: Columns, settings: TableSettings, where: str) -> Delimited:
    dialect, rows, line = _find_dialect(head, columns, settings)
    if not rows or not (line or columns.order):
        for number, raw in enumerate(head.split(b"\n")[:_HEAD_ROWS], 1):
            if fault := line_fault(number, raw):
                raise InputError(f"{where}, line {number}: {fault.cause}")
    if not rows:
        raise InputError(f"{where}, line 1: no row can be read. Check --delimiter and --quotes")
    if dialect.width == len(columns.required) == 1 and not (columns.given or columns.rest):
        columns = replace(columns, given=columns.required[0])  # a bare list needs no header
    line = line or _unfamiliar_header(rows, columns, where)
    first = line or next(at for at, row in rows.items() if len(row) == dialect.width)
    where = f"{where}, line {first}"
    columns.require(rows[first], where)
    if not line and not columns.order:
        raise InputError(f"{where}: this row may be data. List the columns, as in {columns.hint}")
    places = columns.locate(rows[line], where) if line else columns.order
    spill = places.get("tag") if dialect.delimiter == b"::" else None  # as MovieLens has it
    dialect = replace(dialect, width=len(rows[first]), spill=spill)
    return Delimited(dialect, places, rows.get(line), skip=line)


def _find_dialect(
    head: bytes, columns: Columns, settings: TableSettings
) -> tuple[Dialect, Rows, int]:
    """The dialect that reveals a header or else rows of one width; its rows; the header's line."""
    escapes = (
        () if settings.quotes == "none" else (settings.quotes,) if settings.quotes else ESCAPES
    )
    trials = []
    for delimiter in [settings.delimiter] if settings.delimiter else _DELIMITERS:
        dialect = Dialect(delimiter.encode(), escapes if len(delimiter) == 1 else ())
        rows = _rows(head, dialect)
        widths = Counter(map(len, rows.values())) or Counter([0])
        # Where nothing is quoted a tag may add fields, whereas elsewhere a title may lack them.
        width = min(widths) if delimiter == "::" else max(widths, key=lambda n: (widths[n], n))
        line = _header_line(rows, width, columns)
        even = width > max([1, *columns.order.values()]) and 2 * widths[width] >= len(rows)
        evidence = (len(rows.get(line, [])) > 1, even * widths[width], delimiter == "\t")
        trials.append((evidence, replace(dialect, width=width), rows, line))
    _, dialect, rows, line = max(trials, key=lambda trial: trial[0])
    if dialect.escapes == ESCAPES and b'\\"' in head:
        doubled, backslash = (
            [*map(len, _rows(head, replace(dialect, escapes=(one,)), None).values())]
            for one in ESCAPES
        )
        if backslash.count(dialect.width) > doubled.count(dialect.width):
            dialect = replace(dialect, escapes=ESCAPES[::-1])
    return dialect, rows, line


def _rows(head: bytes, dialect: Dialect, limit: int | None = _HEAD_ROWS) -> Rows:
    """The first rows that are neither blank nor malformed."""
    rows, at, line = dict[int, list[str]](), 0, 0
    while at < len(head) and len(rows) != limit:
        cells, end = dialect.split(head, at)
        line += head.count(b"\n", at, end)
        if not isinstance(cells, str) and not line_fault(line, head[at:end]):
            row = [re.sub(FORMULA, r"\1", cell.decode().strip(PADDING)) for cell in cells]
            rows |= {line: row} if any(row) else {}
        at = end
    return rows


def _header_line(rows: Rows, width: int, columns: Columns) -> int:
    """The row that names every required role, if nothing above it could be data; or else 0."""
    fullest = 0
    for line, row in rows.items() if columns.header != "no" else ():
        filled = sum(map(bool, row))
        if columns.rest:
            plausible = filled >= width - 1
        elif width == 1:  # `book` may well be the first id of a bare list
            plausible = bool(columns.named or _ID_HEADER.fullmatch(key(row[0])))
        else:  # one familiar word proves little among numbers
            convincing = len(columns.required) > 1 or not any(map(str.isdigit, row))
            plausible = len(row) > 1 and convincing
        if plausible and filled > fullest and not columns.missing(row):
            return line
        fullest = max(fullest, filled)
        cells = ["".join(row[at : at + 1]) for at in columns.order.values()]
        if cells and all(cells) and len(row) == width:
            break
    return 0


def _unfamiliar_header(rows: Rows, columns: Columns, where: str) -> int:
    """The first row's line if, though it lacks the usual names, it is no data; or else 0."""
    (line, first), *below = rows.items()
    if columns.header in ("yes", "no") or _has_digit(first):
        return line if columns.header == "yes" else 0
    order = {role: at for role, at in columns.order.items() if at < len(first)}
    named = sum(at in columns.claims(first).get(role, ()) for role, at in order.items())
    ids = [at for role, at in order.items() if role not in ("tag", "time") and first[at]]
    unlike = len(below) > 1 and any(
        all(_has_digit(row[at : at + 1]) for _, row in below) for at in ids
    )
    word_for_time = "time" in order and not NO_TIME.fullmatch(first[order["time"]])
    if word_for_time or (unlike and named >= min(2, len(order))):
        return line
    if (unlike or named > 1) and columns.header == "ask":
        raise InputError(
            f"{where}, line {line}: {', '.join(first)[:80]!r} could be a header or a row of data. "
            "Give --header yes or --header no"
        )
    return 0


def _has_digit(cells: list[str]) -> bool:
    return any(map(str.isdigit, "".join(cells)))

"""Working out from a text table's first lines how to read the rest."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns, key
from tagnet_spark.ingest.delimited import PADDING, Delimited
from tagnet_spark.ingest.records import line_fault, printable
from tagnet_spark.ingest.settings import TableSettings
from tagnet_spark.ingest.times import NO_TIME

_DELIMITERS = ("::", "\t", ";", "|", ",")  # the rarer in text, the likelier to be meant
_HEAD_ROWS = 100

Rows = dict[int, list[str]]  # by the line on which each ends


@dataclass(frozen=True)
class Dump:
    """One kind of CiteULike file. Nothing in it is quoted, and it has no header."""

    name: str
    roles: tuple[str, ...]
    row: re.Pattern[bytes]

    def fits(self, lines: list[bytes]) -> bool:
        whole = [line for line in lines if line.count(b"|") >= len(self.roles) - 1]
        return 2 * sum(bool(self.row.match(line)) for line in whole) > len(whole)

    def parser(self) -> Delimited:
        places = {role: at for at, role in enumerate(self.roles) if role != "_"}
        return Delimited("|", (), len(self.roles), places, spill=len(self.roles) - 1)


# A user is a hash, or else a name that follows an article's number; a time is PostgreSQL's.
_STAMP = rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d(?::\d\d)?"
WHO_POSTED_WHAT = Dump(
    "who-posted-what",
    ("doc", "user", "time", "tag"),
    re.compile(
        rb"(?:[^|]+\|[0-9a-f]{32}\|%s|\d+\|[0-9a-f]{32}\|(?:\d{4}-[^|]*)?|\d+\|(?!\d+\|)[^|/:]+\|%s)\|"
        % (_STAMP, _STAMP)
    ),
)
LINKOUTS = Dump(
    "linkout",
    ("doc", "type", "number", "key", "_", "_"),
    re.compile(rb"[^|]+\|[A-Z][A-Z\d_ ]{1,11}\|-?\d*\|[^|]*\|-?\d*\|"),
)


def find_table(head: bytes, columns: Columns, settings: TableSettings, where: str) -> Delimited:
    """The delimiter is the one that reveals a header or, failing that, rows of one width."""
    quotes = {None: Delimited("").quotes, "none": ()}.get(settings.quotes, (str(settings.quotes),))
    tried = []
    for delimiter in [settings.delimiter] if settings.delimiter else _DELIMITERS:
        table = Delimited(delimiter, quotes if len(delimiter) == 1 else ())
        rows = _rows(head, table)
        widths = Counter(map(len, rows.values()))
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        width = min(widths) if delimiter == "::" and widths else width  # a tag may hold more
        line = _header_line(rows, width, columns)
        wide_enough = width > max([1, *columns.order.values()]) and 2 * widths[width] >= len(rows)
        evidence = (len(rows.get(line, [])) > 1, wide_enough * widths[width], delimiter == "\t")
        tried.append((evidence, replace(table, width=width), rows, line))
    _, table, rows, line = max(tried, key=lambda trial: trial[0])
    if not line and not columns.order:
        for number, raw in enumerate(head.split(b"\n")[:_HEAD_ROWS], 1):
            if fault := line_fault(number, raw):
                raise InputError(f"{where}, line {number}: {fault.cause}")
    if not rows:
        raise InputError(f"{where}: no row can be read from {printable(head[:80])!r}")
    if table.quotes[1:] and b'\\"' in head and _needs_backslashes(head, table):
        table = replace(table, quotes=table.quotes[::-1])
    if table.width == 1 and len(columns.required) == 1 and not columns.named:
        line = line or _unfamiliar_header(rows, columns, where)
        header = rows.get(line)
        return replace(table, places={columns.required[0]: 0}, header=header, skip=line)
    line = line or _unfamiliar_header(rows, columns, where)
    first = line or next((at for at, row in rows.items() if len(row) == table.width), min(rows))
    where = f"{where}, line {first}"
    if not line and not columns.order and not columns.missing(rows[first]):
        raise InputError(f"{where}: this row may be data. List the columns, as in {columns.hint}")
    columns.require(rows[first], where)
    places = columns.locate(rows[line], where) if line else columns.order
    spill = places.get("tag") if table.delimiter == "::" else None  # MovieLens's has no quoting
    return replace(
        table, width=len(rows[first]), places=places, header=rows.get(line), skip=line, spill=spill
    )


def _rows(head: bytes, table: Delimited) -> Rows:
    """The first rows that are neither blank nor malformed."""
    rows, at, line = dict[int, list[str]](), 0, 0
    while at < len(head) and len(rows) < _HEAD_ROWS:
        cells, end = table.split(head, at)
        line += head.count(b"\n", at, end)
        if not isinstance(cells, str) and not line_fault(line, head[at:end]):
            row = [re.sub('^="(.*)"$', r"\1", cell.decode().strip(PADDING)) for cell in cells]
            rows |= {line: row} if any(row) else {}
        at = end
    return rows


def _needs_backslashes(head: bytes, table: Delimited) -> bool:
    sound = [
        sum(len(row) == table.width for row in _rows(head, replace(table, quotes=(q,))).values())
        for q in table.quotes
    ]
    return sound[1] > sound[0]


def _header_line(rows: Rows, width: int, columns: Columns) -> int:
    """The row that names every required role, if nothing above it could be data; or else 0."""
    fullest = 0
    for line, row in rows.items() if columns.header != "no" else ():
        filled = sum(map(bool, row))
        if columns.rest:
            plausible = filled >= width - 1
        elif width == 1:  # `book` may well be the first id of a bare list
            plausible = re.fullmatch("docs?|items?|urls?|doi|isbn|.*id", key(row[0])) is not None
        else:
            plausible = len(row) > 1 and (
                len(columns.required) > 1 or not any(map(str.isdigit, row))
            )
        if plausible and filled > fullest and not columns.missing(row):
            return line
        fullest = max(fullest, filled)
        if (
            columns.order
            and len(row) == width
            and all(any(row[at : at + 1]) for at in columns.order.values())
        ):
            break
    return 0


def _unfamiliar_header(rows: Rows, columns: Columns, where: str) -> int:
    """The first row's line if, though it lacks the usual names, it is no data; or else 0."""
    (line, first), *below = rows.items()
    if columns.header in ("yes", "no") or _has_digit("".join(first)):
        return line if columns.header == "yes" else 0
    order = columns.order or dict.fromkeys(columns.required[:1] if len(first) == 1 else (), 0)
    order = {role: at for role, at in order.items() if at < len(first)}
    named = sum(at in columns.claims(first).get(role, ()) for role, at in order.items())
    unlike = len(below) > 1 and any(
        first[at] and all(_has_digit("".join(row[at : at + 1])) for _, row in below)
        for role, at in order.items()
        if role not in ("tag", "time")
    )
    timeless = "time" in order and first[order["time"]].lower() not in NO_TIME
    if timeless or (unlike and named >= min(2, len(order))):
        return line
    if (unlike or named > 1) and columns.header == "ask":
        raise InputError(
            f"{where}, line {line}: {', '.join(first)[:80]!r} could be a header or a row of data. "
            "Give --header yes or --header no"
        )
    return 0


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))

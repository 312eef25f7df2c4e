"""Working out from a file's first lines how to read the rest."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from statistics import median_low

import pyarrow as pa
import pyarrow.parquet as pq

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import bzip2
from tagnet_spark.ingest.columns import Columns
from tagnet_spark.ingest.delimited import Delimited, split_rows
from tagnet_spark.ingest.dump import LINKOUTS, WHO_POSTED_WHAT, Dump
from tagnet_spark.ingest.files import InputFile, reading
from tagnet_spark.ingest.parts import Part, compression, decode, read_pieces, whole_file
from tagnet_spark.ingest.records import Records, line_fault, printable
from tagnet_spark.ingest.settings import TableSettings
from tagnet_spark.ingest.structured import JsonLines, Parquet
from tagnet_spark.ingest.times import is_heading

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 200
_DELIMITERS = (",", "\t", ";", "|", "::")
_JSON_OBJECT = re.compile(rb'\s*\{\s*"')
_JSON_ARRAY = re.compile(rb"\s*\[\s*\{")
_COMPRESSION_RATIO = 8  # bytes of work that a compressed byte stands for

Parser = Dump | Delimited | JsonLines


def _as_read(records: Records) -> pa.Table:
    return pa.table(records.columns)


@dataclass(frozen=True)
class InputSpec:
    """A kind of input: which columns it has, and what becomes of them."""

    name: str
    columns: Columns
    settings: TableSettings
    convert: Callable[[Records], pa.Table] = _as_read  # on each batch; may reject rows
    finish: Callable[[pa.Table], pa.Table] = pa.Table.combine_chunks  # on many batches together
    dump: Dump | None = None


@dataclass(frozen=True)
class Layout:
    """How to read one file."""

    file: InputFile
    parser: Parser | Parquet
    recode_from: str | None = None  # None takes the bytes as they are: UTF-8, lines ending in \n
    codec: str | None = None

    @property
    def splittable(self) -> bool:
        return not self.recode_from and self.codec in (None, "bz2")

    @property
    def unit(self) -> str:
        return "row" if isinstance(self.parser, Parquet) else "line"

    @property
    def work(self) -> int:
        return self.file.size * (_COMPRESSION_RATIO if self.codec else 1)

    def read(self, part: Part) -> Iterator[Records]:
        if isinstance(self.parser, Parquet):
            return self.parser.read(part)
        return self.parser.parse(read_pieces(part, self.recode_from))


def find_layout(file: InputFile, kind: InputSpec) -> Layout:
    with reading(file.path), file.open() as stream:
        if stream.read_at(4, 0) == b"PAR1":
            return Layout(file, Parquet.of(pq.read_schema(stream), kind.columns, file.path))
        codec = compression(stream)
        if codec == "bz2" and not bzip2.ends_properly(stream):
            raise InputError(f"{file.path}: the bzip2 file is cut off at byte {file.size:,}")
        text, encoding = decode(whole_file(file, _HEAD_BYTES), kind.settings.encoding)
        head = "".join(islice(text, 2)).encode(errors="surrogateescape")
        parser = find_parser(head, kind, file.path)
        if isinstance(parser, Delimited) or encoding != "utf-8" or b"\n" not in head:
            return Layout(file, parser, kind.settings.encoding, codec)
        return Layout(file, parser, None, codec)


def find_parser(head: bytes, kind: InputSpec, where: str) -> Parser:
    lines = head.splitlines()[:_HEAD_LINES]
    filled = [line for line in lines if line.strip()]
    if not filled:
        raise InputError(f"{where}: the file is empty")
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{where}: this is a workbook or an archive. Save or unpack it as CSV")
    if b"\0" in filled[0]:
        raise InputError(
            f"{where}, line 1: this is not {kind.settings.encoding} text. "
            "If it has another encoding, give it, as in --encoding utf-16-le"
        )
    if _JSON_ARRAY.match(head):
        raise InputError(f"{where}, line 1: JSON must have one object on each line, not an array")
    if _JSON_OBJECT.match(head):
        return JsonLines.of(filled, kind.columns, where)
    dump, above = _find_dump(lines, kind)
    if table := _under_header(lines[:above], kind, where):
        return table
    if dump and dump == kind.dump:
        return dump
    if dump:
        raise InputError(
            f"{where}, line {above + 1}: this is a {dump.name} row, but the file was given as the "
            f"{kind.name}. Are the files swapped?"
        )
    return _without_header(lines, kind, where)


def _find_dump(lines: list[bytes], kind: InputSpec) -> tuple[Dump | None, int]:
    """The kind of CiteULike file that most lines fit, if any do, and the first such line."""
    if kind.columns.given or kind.settings.delimiter not in (None, "|"):
        return None, len(lines)
    fits = {
        dump: [at for at, line in enumerate(lines) if dump.row.match(printable(line[:1000]))]
        for dump in (WHO_POSTED_WHAT, LINKOUTS)
    }
    best = max(fits, key=lambda dump: len(fits[dump]))
    return (best, fits[best][0]) if fits[best] else (None, len(lines))


def _rows(lines: list[bytes], delimiter: str) -> list[tuple[int, list[str]]]:
    """The numbers and cells of the rows that are neither blank nor malformed."""
    rows = split_rows(b"\n".join([*lines, b""]), delimiter)
    return [(at, row) for at, _, row in rows if isinstance(row, list) and "".join(row).strip()]


def _under_header(lines: list[bytes], kind: InputSpec, where: str) -> Delimited | None:
    """The header is the first of the rows that name most roles, under any delimiter."""
    columns, given = kind.columns, kind.settings.delimiter
    candidates = [
        ((named, len(row) > 1, -line, len(row)), line, delimiter, row)
        for delimiter in ([given] if given else _DELIMITERS)
        for line, row in _rows(lines, delimiter)
        if (named := columns.header_score(row))
    ]
    if not candidates:
        return None
    _, line, delimiter, header = max(candidates, key=itemgetter(0))
    places = columns.locate(header, f"{where}, line {line}")
    return Delimited(delimiter, places, len(header), header, line)


def _without_header(lines: list[bytes], kind: InputSpec, where: str) -> Delimited:
    """A table whose first row is data, or a header with no familiar name in it."""
    columns = kind.columns
    first, raw = next((at, line) for at, line in enumerate(lines, 1) if line.strip())
    where = f"{where}, line {first}"
    delimiter = kind.settings.delimiter or _sniff(lines)
    rows = _rows(lines, delimiter)
    places = columns.by_position()
    if not places and len(columns.usual) == 1 and {len(row) for _, row in rows} == {1}:
        places = dict.fromkeys(columns.usual, 0)  # a bare list needs no header
    if not places or not rows:
        if fault := line_fault(first, raw):
            raise InputError(f"{where}: {fault.cause}")
        raise InputError(
            f"{where}: {printable(raw)[:80]!r} is not a header that names the {kind.name}' "
            f"columns{f', nor a {kind.dump.name} row' if kind.dump else ''}. "
            f"Say what the columns are, as in {columns.hint}"
        )
    width = median_low(len(row) for _, row in rows)
    if width <= max(places.values()):
        raise InputError(
            f"{where}: {columns.flag} needs {max(places.values()) + 1} fields, but splitting at "
            f"{delimiter!r} gives {width}. Check it and --delimiter"
        )
    line, row = rows[0]
    if len(row) == width and "time" in places and is_heading(row[places["time"]]):
        return Delimited(delimiter, places, width, row, line)
    return Delimited(delimiter, places, width, None, 0)


def _sniff(lines: list[bytes]) -> str:
    sample = [printable(line[:2000]) for line in lines if line.strip()][:50]
    if all("::" in line for line in sample):
        return "::"
    import clevercsv  # slow to import, and needed only for a table without a header

    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=list(_DELIMITERS[:-1]))
    return dialect.delimiter if dialect and dialect.delimiter else "\t"

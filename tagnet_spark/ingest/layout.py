"""What kind of input is wanted, and how one file holds it."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.parquet as pq

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import bzip2
from tagnet_spark.ingest.columns import Columns
from tagnet_spark.ingest.delimited import Delimited
from tagnet_spark.ingest.dump import LINKOUTS, WHO_POSTED_WHAT, Dump
from tagnet_spark.ingest.files import InputFile, reading
from tagnet_spark.ingest.header import find_table
from tagnet_spark.ingest.lines import JsonLines, Lines
from tagnet_spark.ingest.parts import Part, compression, opened, read_pieces
from tagnet_spark.ingest.records import MAX_LINE_BYTES, Records
from tagnet_spark.ingest.settings import TableSettings
from tagnet_spark.ingest.typed import Typed

PARQUET = b"PAR1"
_HEAD_BYTES = 1 << 16
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TABLES = {
    rb"(?s).{257}ustar": "a tar archive. Unpack it",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive. Save it as CSV, or unpack it",
    rb"7z\xbc\xaf|Rar!\x1a|\x1f\x8b|BZh\d1AY|PAR1": "an archive, or is compressed twice. Unpack it",
    rb"ORC\W|Obj\x01|ARROW1|SQLite format": "ORC, Avro, Arrow or SQLite. Convert it to Parquet",
    rb"(?i)\s*<(!doctype|html|\?xml)|%PDF": "a web page or a document. Export a table, such as CSV",
    rb"\s*\[\s*\{": "a JSON array. JSON must have one object on each line",
}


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
    lines: bool = False  # whether `convert` takes whole lines and parses them itself
    may_be_empty: bool = False


@dataclass(frozen=True)
class Layout:
    """How to read one file."""

    file: InputFile
    parser: Delimited | Lines | Typed
    encoding: str | None = None  # None takes the bytes as they are: UTF-8, with line feeds
    codec: str | None = None
    constants: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # from its folders

    @property
    def splittable(self) -> bool:
        return not self.encoding and self.codec in (None, "bz2")

    @property
    def unit(self) -> str:
        return "row" if isinstance(self.parser, Typed) else "line"

    def read(self, part: Part, pieces: Iterable[bytes] | None = None) -> Iterator[Records]:
        """A part's rows. `pieces` are its lines, if Spark has already fetched them."""
        if isinstance(self.parser, Typed):
            batches = self.parser.read(part)
        else:
            pieces = pieces or read_pieces(part, self.encoding, self.parser.row_start)
            unmarked = (piece.removeprefix(codecs.BOM_UTF8) for piece in pieces)
            batches = self.parser.parse(unmarked, part.start == 0)
        for records in batches:
            for role, (name, value) in self.constants.items():
                cells = pa.repeat(pa.scalar(value, pa.string()), len(records.lines))
                records.columns.setdefault(role, cells)
                records.names.setdefault(role, name)
            yield records


def read_head(file: InputFile, settings: TableSettings) -> tuple[bytes, str | None]:
    """A text file's first lines as UTF-8, and its encoding unless its bytes can go as they are."""
    with opened(file) as stream:
        head = stream.read(_HEAD_BYTES) + stream.readline(MAX_LINE_BYTES)
    for pattern, what in _NOT_TABLES.items():
        if re.match(pattern, head):
            raise InputError(f"{file.path}: this is {what}")
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark))
    encoding: str | None = codecs.lookup(next(marked, settings.encoding)).name
    if encoding == "utf-8" and (b"\r" not in head or b"\n" in head.rstrip()):
        encoding = None
    else:
        with opened(file, encoding) as text:
            head = (text.read(_HEAD_BYTES) + text.readline(MAX_LINE_BYTES)).encode()
    return head.removeprefix(codecs.BOM_UTF8) + b"\n", encoding


def find_layout(file: InputFile, spec: InputSpec) -> Layout | None:
    """How to read the file, or None if it is blank."""
    names = [name for name, _ in file.partitions]
    given = None if spec.columns.order else spec.columns.given  # an order is of the file's own
    by_name = replace(spec.columns, given=given, rest=False)
    constants = {role: file.partitions[at] for role, at in by_name.locate(names, file.path).items()}
    columns = replace(spec.columns, supplied=tuple(constants))
    with reading(file.path), file.open() as stream:
        if stream.read_at(4, 0) == PARQUET:
            schema = pq.read_schema(stream)
            typed = Typed.of(schema.names, columns, file.path)
            typed.check((schema[at].type for at in typed.places.values()), file.path)
            return Layout(file, typed, constants=constants)
        codec = compression(stream)
        if codec == "bz2" and not bzip2.ends_properly(stream):
            raise InputError(f"{file.path}: the bzip2 file is cut off at byte {file.size:,}")
        head, encoding = read_head(file, spec.settings)
    if not head.strip() and len(head) < _HEAD_BYTES:
        return None
    return Layout(file, _text_parser(head, spec, columns, file.path), encoding, codec, constants)


def _text_parser(head: bytes, spec: InputSpec, columns: Columns, where: str) -> Delimited | Lines:
    lines = [line for line in head.split(b"\n") if line.strip()] or [b""]
    if spec.lines:
        return Lines()
    if re.match(rb'\s*\{\s*"', head):
        return JsonLines(lines, columns, where)
    could_be_dump = not columns.given and spec.settings.delimiter in (None, "|")
    has_header = not columns.missing(lines[0].decode(errors="replace").split("|"))
    for dump in (WHO_POSTED_WHAT, LINKOUTS) if could_be_dump else ():
        if dump.fits(lines) and (dump.fits(lines[:1]) or not has_header):
            if dump != spec.dump:
                raise InputError(
                    f"{where}, line 1: this is a {dump.name} dump, but it was given as the "
                    f"{spec.name}. Are the files swapped?"
                )
            return dump.parser()
    return find_table(head, columns, spec.settings, where)

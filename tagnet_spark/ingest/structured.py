"""JSON Lines, Parquet and DataFrames, whose columns come with names and types."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns
from tagnet_spark.ingest.parts import Part
from tagnet_spark.ingest.records import Fault, Records, line_fault, printable

TEXT_LIST = pa.list_(pa.string())
_BATCH_ROWS = 1 << 17
_LISTS = ("tag", "text")  # the roles whose cells may be lists

Names = tuple[tuple[str, str], ...]  # roles, and the keys that fill them

# Numbers stay as they are spelled, so a 20-digit id keeps every digit.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class Lines:
    """Text of any kind: each line that is not blank is one cell, of the column `line`."""

    row_start = b""
    header: Sequence[str] = ()

    def parse(self, pieces: Iterable[bytes], first: bool) -> Iterator[Records]:
        above = 0
        for piece in pieces:
            texts = dict(enumerate(piece[:-1].split(b"\n"), above + 1))
            above += len(texts)
            yield from self._batches(texts)

    def _batches(self, texts: dict[int, bytes]) -> Iterator[Records]:
        """A batch for each way in which these lines name their columns."""
        groups: dict[Names, dict[int, list[Any]]] = defaultdict(dict)
        faults = []
        for line, raw in texts.items():
            if fault := line_fault(line, raw):
                faults.append(fault)
            elif text := raw.decode().strip().lstrip("\ufeff"):
                try:
                    names, cells = self._row(text)
                    groups[names][line] = cells
                except ValueError as error:
                    faults.append(
                        Fault(line, str(error), printable(raw), isinstance(error, InputError))
                    )
        for names, rows in groups.items() or [((), {})]:
            columns = {
                role: _column([row[at] for row in rows.values()])
                for at, (role, _) in enumerate(names)
            }
            lines = np.array(list(rows), np.int64)
            yield Records(
                columns, dict(names), lines, max(texts), lambda at: printable(texts[at]), faults
            )
            faults = []

    def _row(self, text: str) -> tuple[Names, list[Any]]:
        return (("line", "line"),), [text]


class JsonLines(Lines):
    """One object per line. Each names its own columns, since keys may come, go or be renamed."""

    def __init__(self, head: list[bytes], columns: Columns, where: str) -> None:
        self._columns, self._keys = columns, dict[str, Any]()
        self._names: dict[tuple[str, ...], Names] = {}
        for raw in head:
            with suppress(ValueError):
                self._keys |= dict.fromkeys(_object(raw.decode()))
        if not self._keys:
            raise InputError(f"{where}, line 1: JSON must have one whole object on each line")
        self.header = list(self._keys)
        columns.require(self.header, where)

    def _row(self, text: str) -> tuple[Names, list[Any]]:
        found = _object(text)
        if (names := self._names.get(keys := tuple(found))) is None:
            header = list(self._keys | found if self._columns.order else found)
            places = self._columns.locate(header, "in this object")
            if lacking := [role for role in self._columns.required if role not in places]:
                raise ValueError(f"the {lacking[0]} is empty")
            names = self._names[keys] = tuple((role, header[at]) for role, at in places.items())
        return names, [_cell(found.get(name), role, name) for role, name in names]


@dataclass(frozen=True)
class Typed:
    """Arrow batches from a Parquet file or a DataFrame."""

    names: dict[str, str]  # each role's column
    header: Sequence[str]

    @classmethod
    def of(cls, fields: dict[str, pa.Field], where: str, header: Sequence[str] = ()) -> "Typed":
        """Refuses a column whose type cannot serve in its role."""
        for role, field in fields.items():
            try:
                _as_text(pa.nulls(1, field.type), role)
            except (pa.ArrowNotImplementedError, TypeError):
                cause = f"column {field.name!r} of type {field.type} cannot be the {role}"
                raise InputError(f"{where}: {cause}") from None
        return cls({role: field.name for role, field in fields.items()}, header)

    def read(self, part: Part) -> Iterator[Records]:
        """A part is the row groups that an even spread over the file's bytes would put in it."""
        with part.file.open() as stream:
            file = pq.ParquetFile(stream, page_checksum_verification=True)
            count, wanted = file.num_row_groups, list(self.names.values())
            groups = [
                at for at in range(count) if part.start <= at * part.file.size // count < part.stop
            ]
            batches = file.iter_batches(_BATCH_ROWS, groups, wanted, use_threads=False)
            yield from self.records(batch.select(wanted) for batch in (batches if groups else ()))

    def records(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Records]:
        """The batches hold a column for each role, in order."""
        above = 0
        for batch in batches:

            def quote(row: int, batch: pa.RecordBatch = batch, above: int = above) -> str:
                values = [column[row - above - 1].as_py() for column in batch]
                return json.dumps(values, default=str, ensure_ascii=False)

            columns = {role: _as_text(batch[at], role) for at, role in enumerate(self.names)}
            rows = np.arange(len(batch)) + above + 1
            above += len(batch)
            yield Records(columns, dict(self.names), rows, above, quote)


def _as_text(values: pa.Array, role: str) -> pa.Array:
    """The column as people would spell it, except that times and lists keep their form."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _as_text(values.dictionary_decode(), role)
    if role == "time" and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return values
    if role.startswith(":") and (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
        return values  # one of `Records.rest`, which are read as numbers
    if role.startswith(_LISTS) and pa.types.is_nested(kind):
        return values.cast(TEXT_LIST)
    if kind in (pa.uuid(), pa.binary(16)):
        digits = pa.array(
            [raw and raw.hex() for raw in values.cast(pa.binary(16)).to_pylist()], pa.string()
        )
        return pc.replace_substring_regex(digits, "(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-")
    if pa.types.is_decimal(kind) and kind.scale > 0:
        spelled = [n if n is None else f"{n:f}".rstrip("0").rstrip(".") for n in values.to_pylist()]
        return pa.array(spelled, pa.string())
    if pa.types.is_floating(kind):
        # pandas stores whole numbers as floats, and NaN for null, once a value is missing.
        exact = 2.0 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1)
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), exact))
        as_whole = pc.if_else(whole, values, 0).cast(pa.int64(), safe=False).cast(pa.string())
        others = pc.and_not(pc.invert(pc.is_nan(values)), whole).fill_null(False)
        # A number too large to be exact gets an exponent, by which it is refused as an id.
        spell = [
            f"{n:.16e}" if abs(n) >= exact else repr(n) for n in values.filter(others).to_pylist()
        ]
        return pc.replace_with_mask(
            pc.if_else(whole, as_whole, None), others, pa.array(spell, pa.string())
        )
    return values.cast(pa.string())


def _object(text: str) -> dict[str, Any]:
    try:
        found = _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON at column {error.colno} ({error.msg})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(found, dict):
        raise ValueError("not a JSON object")
    return found


def _cell(value: Any, role: str, name: str) -> str | list[Any] | None:
    if isinstance(value, str):
        value.encode()  # refuses an escape that is half of a surrogate pair
        return value
    if isinstance(value, bool) and role not in ("user", "doc"):
        return str(value).lower()
    if isinstance(value, list) and role.startswith(_LISTS):
        return [_cell(item, "", name) for item in value]
    if value is None or role == "private.status":
        return None
    raise ValueError(f"{name!r} holds neither text nor a number")


def _column(values: list[Any]) -> pa.Array:
    if list not in map(type, values):
        return pa.array(values, pa.string())
    return pa.array([value if isinstance(value, list) else [value] for value in values], TEXT_LIST)

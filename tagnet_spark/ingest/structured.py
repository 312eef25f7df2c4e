"""JSON Lines and Parquet, whose columns come with names and types."""

import json
from collections.abc import Iterable, Iterator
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

# Numbers stay as they are spelled, so a 20-digit id keeps every digit.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


@dataclass(frozen=True)
class JsonLines:
    """One object per line."""

    keys: dict[str, str]  # each role's key

    @classmethod
    def of(cls, head: list[bytes], columns: Columns, where: str) -> "JsonLines":
        """Looks at many lines, because a writer may leave out the keys of missing values."""
        keys: dict[str, Any] = {}
        for raw in head:
            with suppress(ValueError):
                keys |= _object(raw)
        if not keys:
            raise InputError(f"{where}, line 1: JSON must have one whole object on each line")
        names = list(keys)
        return cls({role: names[at] for role, at in columns.locate(names, where).items()})

    def parse(self, pieces: Iterable[bytes]) -> Iterator[Records]:
        lines_before = 0
        for piece in pieces:
            records = self._gather(dict(enumerate(piece[:-1].split(b"\n"), lines_before + 1)))
            lines_before = records.last_line
            yield records

    def _gather(self, texts: dict[int, bytes]) -> Records:
        faults, rows = [], {}
        for line, raw in texts.items():
            if fault := line_fault(line, raw):
                faults.append(fault)
            elif raw.strip():
                try:
                    rows[line] = self._row(raw)
                except ValueError as error:
                    faults.append(Fault(line, str(error), printable(raw)))
        columns = {role: _column([row[role] for row in rows.values()]) for role in self.keys}
        lines = np.array(list(rows), np.intp)
        return Records(columns, lines, max(texts), faults, lambda line: printable(texts[line]))

    def _row(self, raw: bytes) -> dict[str, Any]:
        found = _object(raw)
        row = {role: found.get(key) for role, key in self.keys.items()}
        for role, value in row.items():
            for item in value if role == "tag" and isinstance(value, list) else [value]:
                if isinstance(item, str):
                    item.encode()  # refuses an escape that is half of a surrogate pair
                elif item is not None:
                    raise ValueError(f"{self.keys[role]!r} holds neither text nor a number")
        return row


@dataclass(frozen=True)
class Parquet:
    """A part is the row groups that an even spread over the file's bytes would put in it."""

    names: dict[str, str]  # each role's column

    @classmethod
    def of(cls, schema: pa.Schema, columns: Columns, where: str) -> "Parquet":
        names = {role: schema.names[at] for role, at in columns.locate(schema.names, where).items()}
        check_types(schema, names, where)
        return cls(names)

    def read(self, part: Part) -> Iterator[Records]:
        with part.file.open() as stream:
            file = pq.ParquetFile(stream)
            count = file.num_row_groups
            groups = [
                at for at in range(count) if part.start <= at * part.file.size // count < part.stop
            ]
            wanted = list(self.names.values())
            batches = file.iter_batches(row_groups=groups, columns=wanted, use_threads=False)
            yield from typed_records(batches if groups else [], self.names)


def check_types(schema: pa.Schema, names: dict[str, str], where: str) -> None:
    """Refuse a column whose type cannot serve in its role."""
    for role, name in names.items():
        kind = schema.field(name).type
        try:
            _plain(pa.array([], kind), role)
        except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
            raise InputError(
                f"{where}: column {name!r} of type {kind} cannot be the {role}"
            ) from None


def typed_records(batches: Iterable[pa.RecordBatch], names: dict[str, str]) -> Iterator[Records]:
    rows_before = 0
    for batch in batches:
        yield _batch_records(batch, names, rows_before)
        rows_before += len(batch)


def _batch_records(batch: pa.RecordBatch, names: dict[str, str], rows_before: int) -> Records:
    def quote(row: int) -> str:
        values = batch.slice(row - rows_before - 1, 1).to_pylist()[0]
        return json.dumps(values, default=str, ensure_ascii=False)

    columns = {role: _plain(batch[name], role) for role, name in names.items()}
    rows = np.arange(len(batch)) + rows_before + 1
    return Records(columns, rows, rows_before + len(batch), [], quote)


def _plain(values: pa.Array, role: str) -> pa.Array:
    """The column as text, except that times and lists of tags keep their form."""
    kind = values.type
    if role == "time" and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return values
    if role == "tag" and pa.types.is_nested(kind):
        return values.cast(TEXT_LIST)
    if pa.types.is_floating(kind):
        # pandas stores whole numbers as floats, and NaN for null, once a value is missing.
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        as_whole = pc.if_else(whole, values, 0).cast(pa.int64()).cast(pa.string())
        as_given = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
        return pc.if_else(whole, as_whole, as_given)
    return values.cast(pa.string())


def _object(raw: bytes) -> dict[str, Any]:
    try:
        found = _JSON.decode(raw.decode())
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON at column {error.colno} ({error.msg})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(found, dict):
        raise ValueError("not a JSON object")
    return found


def _column(values: list[Any]) -> pa.Array:
    if list not in map(type, values):
        return pa.array(values, pa.string())
    return pa.array([value if isinstance(value, list) else [value] for value in values], TEXT_LIST)

"""Parquet files and DataFrames, whose columns come with types."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns
from tagnet_spark.ingest.parts import Part
from tagnet_spark.ingest.records import Records

TEXT_LIST = pa.list_(pa.string())
LIST_ROLES = ("tag", "text")  # their cells may be lists
_BATCH_ROWS = 1 << 17


@dataclass(frozen=True)
class Typed:
    """Arrow batches from a Parquet file or a DataFrame."""

    header: Sequence[str]
    places: dict[str, int]  # each role's column

    @classmethod
    def of(cls, header: Sequence[str], columns: Columns, where: str) -> "Typed":
        columns.require(header, where)
        return cls(header, columns.locate(header, where))

    @property
    def names(self) -> dict[str, str]:
        return {role: self.header[at] for role, at in self.places.items()}

    def check(self, types: Iterable[pa.DataType], where: str) -> None:
        """Given each role's type in turn, refuse a column that cannot serve."""
        for (role, name), kind in zip(self.names.items(), types, strict=True):
            try:
                _as_text(pa.nulls(1, kind), role)
            except (pa.ArrowNotImplementedError, TypeError):
                cause = f"column {name!r} of type {kind} cannot be the {role}"
                raise InputError(f"{where}: {cause}") from None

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
            columns = {role: _as_text(batch[at], role) for at, role in enumerate(self.places)}
            rows, quote = np.arange(len(batch)) + above + 1, partial(_quote, batch, above)
            above += len(batch)
            yield Records(columns, self.names, rows, above, quote)


def _quote(batch: pa.RecordBatch, above: int, row: int) -> str:
    cells = [column[row - above - 1].as_py() for column in batch]
    return json.dumps(cells, default=str, ensure_ascii=False)


def _as_text(values: pa.Array, role: str) -> pa.Array:
    """The column as people would spell it, except that times and lists keep their form."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _as_text(values.dictionary_decode(), role)
    if role == "time" and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return values
    if role.startswith(":") and (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
        return values  # one of `Records.rest`, which are read as numbers
    if role.startswith(LIST_ROLES) and pa.types.is_nested(kind):
        return values.cast(TEXT_LIST)
    if kind in (pa.uuid(), pa.binary(16)):
        return _spell_each(values.cast(pa.binary(16)), lambda raw: str(UUID(bytes=raw)))
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return _spell_each(values, lambda number: f"{number:f}".rstrip("0").rstrip("."))
    if not pa.types.is_floating(kind):
        return values.cast(pa.string())
    # pandas stores whole numbers as floats, and NaN for null, once a value is missing.
    exact = 2.0 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1)
    values = pc.if_else(pc.is_nan(values), None, values)
    if pc.any(pc.greater_equal(pc.abs(values), exact)).as_py():
        # The exponent shows that digits may be lost, which matters in an id.
        return _spell_each(values, lambda n: f"{n:.16e}" if abs(n) >= exact else f"{n:.17g}")
    integers = values.cast(pa.int64(), safe=False)
    is_whole = pc.equal(pc.floor(values), values)
    return pc.if_else(is_whole, integers.cast(pa.string()), values.cast(pa.string()))


def _spell_each(values: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    coded = values.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)

"""The ids behind a block's codes, and the Arrow tables that users read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Integers, renumber
from tagnet_spark.corpus.rows import NO_TIME, Rows

_TIME = pa.timestamp("us", "UTC")
ROW_SCHEMA = pa.schema({"user": "string", "doc": "string", "tag": "string", "time": _TIME})
LIST_SCHEMA = pa.schema(
    {"user": "string", "tag": "string", "rank": "int32", "doc": "string", "score": "float64"}
)


class Names(NamedTuple):
    """Sorted string arrays, indexed by code."""

    user: pa.Array
    tag: pa.Array
    doc: pa.Array

    def take(self, positions: Iterable[Integers]) -> "Names":
        """Some of each column's ids."""
        return Names(*map(pa.Array.take, self, positions))

    @staticmethod
    def concat(pieces: Iterable["Names"]) -> "Names":
        return Names(*map(pa.concat_arrays, zip(*pieces, strict=True)))


class Named(NamedTuple):
    """Rows whose codes are positions in their own `names`."""

    rows: Rows
    names: Names


def decode_ids(names: pa.Array, codes: Integers, repeats: Integers | None = None) -> pa.Array:
    """A dictionary column of the codes' ids, each one repeated if asked; -1 gives null."""
    used, positions = renumber(codes)
    if repeats is not None:
        positions = np.repeat(positions, repeats)
    missing = positions < 0
    indices = pa.array(positions, mask=missing if missing.any() else None)
    return pa.DictionaryArray.from_arrays(indices, names.take(used), safe=False)


def rows_table(rows: Rows, names: Names) -> pa.Table:
    return pa.table(
        {
            "user": decode_ids(names.user, rows.user),
            "doc": decode_ids(names.doc, rows.doc),
            "tag": decode_ids(names.tag, rows.tag),
            "time": pa.array(rows.time, _TIME, mask=rows.time == NO_TIME),
        }
    )

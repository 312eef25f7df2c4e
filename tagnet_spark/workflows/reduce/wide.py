"""An ordinary wide table: a line for each row, and a column for each attribute."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats
from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns, key
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.values import normal_ids, read_ids
from tagnet_spark.workflows.reduce.formats import LABEL, bad_value, to_numbers
from tagnet_spark.workflows.reduce.settings import ReduceSettings

_ROW = "id|index|(?:row|sample|instance|node|user)(?:id|name|number)?"
# Such as `customer_id` and `PassengerId`, but not `acid`.
_NAMED_ID = re.compile(r"(?:^|[\W_])(?i:id|uuid)$|[a-z]I[dD]$")
_NEVER_ATTRIBUTES = re.compile(r"|unnamed\d+|indexlevel\d+|row|index|label|class|target")
_ATTRIBUTE = ":"
"""Starts the name of each attribute's column, which keeps it apart from the roles."""


def columns(settings: ReduceSettings, header: Sequence[str], likely: Mapping[str, str]) -> Columns:
    """`likely` has the names that the roles have in the table of labels."""
    ids = [re.escape(key(name)) for name in header if _NAMED_ID.search(name)]
    ignored = [f"(?!{re.escape(key(name))}$)" for name in settings.ignore_columns]
    rules = {"row": "|".join([_ROW, *ids]), "label": LABEL}
    return Columns(
        {role: f"{''.join(ignored)}(?:{rule})" for role, rule in rules.items()},
        optional=tuple(rules),
        given=settings.wide_columns,
        flag="--wide-columns",
        preferred={role: key(name) for role, name in likely.items()},
        rest=True,
    )


def spec(settings: ReduceSettings, roles: Columns, known: list[str] | None) -> InputSpec:
    """Tables of row and label, if the file has them, and a column of floats for each attribute.

    `known` are the attributes of a fitted model; with them, no other column is read.
    """
    return InputSpec("table", roles, settings, partial(_convert, settings, known))


def attributes_among(others: Iterable[str], settings: ReduceSettings) -> list[str]:
    """Of the columns that fill no role, those that are not ids or labels by their names."""
    ignored = set(map(key, settings.ignore_columns))
    return [
        name
        for name in others
        if not (
            key(name) in ignored or _NEVER_ATTRIBUTES.fullmatch(key(name)) or _NAMED_ID.search(name)
        )
    ]


def attributes_of(table: pa.Table) -> pa.Array:
    names = [name[1:] for name in table.column_names if name.startswith(_ATTRIBUTE)]
    return pa.array(names, pa.string())


def matrix_of(table: pa.Table, attributes: Sequence[str]) -> csr_array:
    present = dict(zip(table.column_names, table.columns, strict=True))
    for name in attributes:
        if (column := present.get(_ATTRIBUTE + name)) is None or column.null_count:
            raise InputError(f"the attribute {name!r} is missing from the table, or from a part")
    return csr_array(np.column_stack([present[_ATTRIBUTE + name] for name in attributes]))


def _convert(settings: ReduceSettings, known: list[str] | None, records: Records) -> pa.Table:
    roles = [role for role in ("row", "label") if role in records.columns]
    if "row" in roles:
        read_ids(records, settings, "row")
    if "label" in roles:
        records.columns["label"] = normal_ids(pc.utf8_trim_whitespace(records.columns["label"]))
    cells = records.rest
    names = (
        attributes_among(cells, settings) if known is None else filter(cells.__contains__, known)
    )
    numbers = {name: _numbers(cells[name], settings) for name in names}
    faulty: dict[int, str] = {}
    for name, values in reversed(numbers.items()):
        faulty |= dict.fromkeys(np.flatnonzero(~np.isfinite(values)).tolist(), name)

    def cause(row: int) -> str:
        value = cells[name := faulty[row]][row].as_py()
        text = None if value is None else str(value)
        return f"in column {name!r}, {bad_value(text)} (--ignore-columns leaves a column out)"

    records.columns = {role: records.columns[role] for role in roles}
    records.columns |= {_ATTRIBUTE + name: pa.array(values) for name, values in numbers.items()}
    records.reject(np.isin(np.arange(len(records.lines)), list(faulty)), cause)
    return pa.table(records.columns)


def _numbers(cells: pa.Array, settings: ReduceSettings) -> Floats:
    if pa.types.is_string(cells.type):
        return to_numbers(cells, settings.decimal)
    return np.asarray(cells.cast(pa.float64(), safe=False).fill_null(np.nan))

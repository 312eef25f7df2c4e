"""The files that `reduce` reads: triples, labels and LIBSVM."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Floats, Mask
from tagnet_spark.ingest.columns import DOC, USER, Columns, names
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.values import normal_ids, require
from tagnet_spark.workflows.reduce.settings import ReduceSettings

_ROW = "|".join([names("row sample node instance"), USER, "id", DOC])
_ATTRIBUTE = "|".join(
    [names("attribute feature column col variable page word term tag keyword"), DOC]
)
_VALUE = "value|val|weight|count|rating|frequency|score"
LABEL = "label|class|target|y|category|outcome"

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LIBSVM_LINE = re.compile(r"\s*[-+.\d][^\s,;|]*(\s+(qid|\d+):[^\s,;|]*)*\s*(#.*)?")


def triples(settings: ReduceSettings) -> InputSpec:
    """Tables of row and attribute, each dictionary-encoded, and value if the file has one."""
    usual = {"row": _ROW, "attribute": _ATTRIBUTE, "value": _VALUE}
    columns = Columns(usual, ("value",), settings.triple_columns, "--triple-columns")
    return InputSpec(
        "triples", columns, settings, partial(_convert_triples, settings), _encode_triples
    )


def labels(settings: ReduceSettings) -> InputSpec:
    """Tables of row and label."""
    usual = {"row": _ROW, "label": LABEL}
    columns = Columns(usual, (), settings.label_columns, "--label-columns")
    return InputSpec("labels", columns, settings.for_side_table(), _convert_labels)


def libsvm(settings: ReduceSettings) -> InputSpec:
    """Tables of label, and lists of attribute and value."""
    return InputSpec("LIBSVM data", Columns({}), settings, _convert_libsvm, lines=True)


def is_libsvm(lines: list[str]) -> bool:
    """Whether a file's first line of data is LIBSVM's."""
    data = (line for line in lines if line.strip()[:1] not in ("", "#"))
    return bool(_LIBSVM_LINE.fullmatch(" ".join(next(data, "").split()[:8])))


def attributes_of(table: pa.Table) -> pa.Array:
    """Those in a table of triples or of LIBSVM's lines."""
    column = table["attribute"].combine_chunks()
    is_coded = pa.types.is_dictionary(column.type)
    return column.dictionary if is_coded else column.flatten().unique().cast(pa.string())


def to_numbers(text: pa.Array, decimal: str = "point") -> Floats:
    """NaN where the text is no number."""
    if decimal == "comma":
        # Beside a decimal comma, a point groups thousands or is a mistake.
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    try:
        numbers = text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
        text = pc.replace_substring(pc.replace_substring(text, "true", "1"), "false", "0")
        numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
    return np.asarray(numbers.fill_null(np.nan))


def _convert_triples(settings: ReduceSettings, records: Records) -> pa.Table:
    require(records, "row", "attribute")
    if "value" in records.columns:
        text = records.columns["value"]
        values = to_numbers(text, settings.decimal)
        records.columns["value"] = pa.array(values)
        records.reject(~np.isfinite(values), lambda row: bad_value(text[row].as_py()))
    return pa.table(records.columns)


def bad_value(text: str | None) -> str:
    if not text:
        return "the value is missing or NaN"
    hint = " (--decimal sets the decimal mark)" if re.search("[.,]", text) else ""
    return f"the value {text!r} is not a finite number{hint}"


def _encode_triples(table: pa.Table) -> pa.Table:
    table = table.combine_chunks()
    for role in ("row", "attribute"):
        coded = table[role].combine_chunks().dictionary_encode()
        normal = pa.DictionaryArray.from_arrays(coded.indices, normal_ids(coded.dictionary))
        table = table.set_column(table.column_names.index(role), role, normal)
    return table


def _convert_labels(records: Records) -> pa.Table:
    records.columns["label"] = pc.utf8_trim_whitespace(records.columns["label"])
    require(records, "row", "label")
    return pa.table({role: normal_ids(records.columns[role]) for role in ("row", "label")})


def _convert_libsvm(records: Records) -> pa.Table:
    records.drop(pc.starts_with(records.columns["line"], "#"))
    data = pc.replace_substring_regex(records.columns["line"], r"\s*#.*", "")
    fields = pc.ascii_split_whitespace(data)
    label, rest = pc.list_element(fields, 0), pc.list_slice(fields, 1)
    cells, lines = rest.flatten(), np.asarray(pc.list_parent_indices(rest))
    is_data: Mask = ~np.asarray(pc.starts_with(cells, "qid:"))
    cells, lines = cells.filter(is_data), lines[is_data]
    shaped = pc.match_substring_regex(cells, r"^\d{1,18}:")
    halves = pc.split_pattern(pc.if_else(shaped, cells, "0:nan"), ":", max_splits=1)
    indices = pc.list_element(halves, 0).cast(pa.int64())
    values = to_numbers(pc.list_element(halves, 1))
    offsets = np.searchsorted(lines, np.arange(len(label) + 1)).astype(np.int32)
    records.columns = {
        "label": label,
        "attribute": pa.ListArray.from_arrays(offsets, indices),
        "value": pa.ListArray.from_arrays(offsets, values),
    }
    causes = {
        int(lines[cell]): f"{cells[cell].as_py()!r} is not an index, a colon and a finite number"
        for cell in np.flatnonzero(~np.isfinite(values))[::-1]
    }
    for line in np.flatnonzero(~np.isfinite(to_numbers(label))).tolist():
        causes[line] = f"the label {label[line].as_py()!r} is not a finite number"
    records.reject(np.isin(np.arange(len(label)), list(causes)), causes.__getitem__)
    return pa.table(records.columns)

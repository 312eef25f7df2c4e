"""A run's lists as one CSV or JSON Lines file, a row group at a time and without Spark."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.store.lookup import parts, user_rows
from tagnet_spark.store.runs import Run

BATCH_ROWS = 1 << 13


def export(run: Run, target: Location, user: str | None = None) -> int:
    """Write the file whole or not at all, and return its number of rows."""
    writers = {"csv": _write_csv, "jsonl": _write_json_lines}
    if not (write := writers.get(target.name.rpartition(".")[2].lower())):
        raise InputError(f"{target}: the name should end in .csv or .jsonl")
    if target.is_folder():
        raise InputError(f"{target}: this is a folder")
    tables, rows = _all_lists(run) if user is None else _one_user(run, user)
    try:
        with target.create() as file:
            write(tables, file)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{target}: cannot write here: {error.strerror}") from error
    return rows


def _all_lists(run: Run) -> tuple[Iterable[pa.Table], int]:
    def tables() -> Iterator[pa.Table]:
        for part in parts(run.recommendations):
            yield part.schema_arrow.empty_table()  # so that a run with no lists has a header
            yield from map(part.read_row_group, range(part.num_row_groups))

    rows = sum(part.metadata.num_rows for part in parts(run.recommendations))
    if rows != (made := run.manifest().output.suggestions):
        raise InputError(f"{run.recommendations}: holds {rows:,} of the run's {made:,} rows")
    return tables(), rows


def _one_user(run: Run, user: str) -> tuple[Iterable[pa.Table], int]:
    if not len(rows := user_rows(run.recommendations, user)):
        raise InputError(f"{run.folder}: user {user!r} has no list")
    return [rows], len(rows)


def _write_csv(tables: Iterable[pa.Table], file: pa.NativeFile) -> None:
    file.write(BOM_UTF8)  # without it, Excel takes the file for a legacy encoding
    for index, table in enumerate(tables):
        options = csv.WriteOptions(include_header=index == 0, batch_size=BATCH_ROWS)
        csv.write_csv(_respell(table, _not_a_formula), file, options)


def _write_json_lines(tables: Iterable[pa.Table], file: pa.NativeFile) -> None:
    """Arrow has no JSON writer, and pandas' rounds the scores."""
    for table in tables:
        for batch in _respell(table, _json_string).to_batches(BATCH_ROWS):
            pieces: list[str | pa.Array] = []
            for name, column in zip(batch.column_names, batch.columns, strict=True):
                pieces += [f'{"," if pieces else "{"}"{name}":', column.cast(pa.string())]
            lines = pc.binary_join_element_wise(
                *pieces, "}\n", "", null_handling="replace", null_replacement="null"
            )
            whole = pa.ListArray.from_arrays([0, len(lines)], lines)
            file.write(pc.binary_join(whole, "")[0].as_buffer())


def _respell(table: pa.Table, spell: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Change the text columns, touching each distinct value once."""

    def change(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if not (pa.types.is_dictionary(column.type) or pa.types.is_string(column.type)):
            return column
        coded = column.combine_chunks().dictionary_encode()
        return pa.DictionaryArray.from_arrays(coded.indices, spell(coded.dictionary), safe=False)

    return pa.table(list(map(change, table.columns)), table.column_names)


def _not_a_formula(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"^[=+\-@\t\r]", r"'\0")


def _json_string(texts: pa.Array) -> pa.Array:
    special = pc.match_substring_regex(texts, r'["\\]|[^ -~]')
    escaped = pa.array(map(json.dumps, texts.filter(special).to_pylist()), pa.string())
    return pc.replace_with_mask(pc.binary_join_element_wise('"', texts, '"', ""), special, escaped)

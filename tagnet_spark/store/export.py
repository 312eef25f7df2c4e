"""One of a run's tables as a single file, a row group at a time and without Spark."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tagnet_spark.core.errors import InputError, redact
from tagnet_spark.core.location import Location
from tagnet_spark.store.lookup import NEIGHBOUR_COLUMNS
from tagnet_spark.store.runs import Run
from tagnet_spark.store.settings import TABLES

BATCH_ROWS = 1 << 13


class Selection(NamedTuple):
    """The rows to export. Their tables may hold the schema's strings as dictionaries."""

    schema: pa.Schema
    tables: Iterable[pa.Table]
    rows: int


def select(run: Run, name: str, user: str | None, name_neighbours: bool) -> Selection:
    run.manifest()  # refuses a run that is damaged, or of a later format
    if not run.has(name) and name != "recommendations":
        present = ", ".join(filter(run.has, TABLES))
        raise InputError(f"{run.folder}: has no table {name!r}; it has {present}")
    stored = run.table(name)
    tables, rows = stored.tables(), stored.count()
    if user is not None:
        if stored.schema.names[0] != "user":
            raise InputError(f"--user: the table {name!r} is the same for every user")
        if not (rows := len(own := stored.rows_of([user]))):
            raise InputError(f"{run.folder}: user {user!r} has no list")
        tables = iter([own])
    return Selection(stored.schema, tables if name_neighbours else map(_anonymous, tables), rows)


def _anonymous(table: pa.Table) -> pa.Table:
    for at, field in enumerate(table.schema):
        if field.name in NEIGHBOUR_COLUMNS:
            table = table.set_column(at, field, pa.nulls(len(table), field.type))
    return table


def export_file(run: Run, rows: Selection, target: Location) -> None:
    """Write the file whole or not at all."""
    writers = {"csv": _write_csv, "jsonl": _write_json_lines, "parquet": _write_parquet}
    if not (write := writers.get(target.name.rpartition(".")[2].lower())):
        raise InputError(f"{target}: the name should end in .csv, .jsonl or .parquet")
    if target.is_folder():
        raise InputError(f"{target}: this is a folder")
    _refuse_own_files(run, target)
    try:
        with Location.of(_real(target)).create() if target.is_local else target.create() as file:
            write(rows, file)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{target}: cannot write here: {error.strerror}") from error


def _refuse_own_files(run: Run, target: Location) -> None:
    """An input may be a folder or a glob, and format 1 may have recorded a relative path."""
    manifest = run.manifest()
    inputs = [source.path for source in manifest.inputs.values()]
    inputs += [manifest.audit] if manifest.audit else []
    own = dict.fromkeys(inputs, "an input of the run")
    own |= {_real(Location.of(path)): own[path] for path in inputs}
    own[_real(run.folder.parent if run.folder.parent.name == "runs" else run.folder)] = "a run"
    place = Path(_real(target))
    for pattern, what in own.items():
        for path in (place, *place.parents):
            if Path(pattern).parts and (path == Path(pattern) or path.match(pattern)):
                raise InputError(f"{target}: this would change {what}, in {pattern}")


def _real(place: Location) -> str:
    """One spelling for each file, through any symbolic links."""
    return str(Path(place.path).resolve()) if place.is_local else redact(str(place))


def _write_parquet(rows: Selection, file: pa.NativeFile) -> None:
    with pq.ParquetWriter(file, rows.schema) as writer:
        for table in rows.tables:
            writer.write_table(table.cast(rows.schema))


def _write_csv(rows: Selection, file: pa.NativeFile) -> None:
    file.write(BOM_UTF8)  # without it, Excel takes the file for a legacy encoding
    for index, table in enumerate(chain([rows.schema.empty_table()], rows.tables)):
        options = csv.WriteOptions(include_header=index == 0, batch_size=BATCH_ROWS)
        csv.write_csv(_respell(table, _not_a_formula), file, options)


def _write_json_lines(rows: Selection, file: pa.NativeFile) -> None:
    """Arrow has no JSON writer, and pandas' rounds the scores."""
    for table in rows.tables:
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
    """Change the text and date columns, touching each distinct value once."""

    def change(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if pa.types.is_temporal(column.type):
            column = column.cast(pa.string())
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

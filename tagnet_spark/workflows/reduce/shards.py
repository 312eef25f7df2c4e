"""From the tables of an input to sparse blocks of whole rows, with their ids and labels."""

import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Floats, renumber, run_bounds, split_positions
from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.ingest.scan import Source


class Shard(NamedTuple):
    ids: pa.Array
    values: csr_array
    labels: pa.Array | None
    """As the file spells them."""


def distinct_attributes(source: Source) -> list[str]:
    def of_partition(_: int, tables: Iterable[pa.Table]) -> Iterator[pa.Array]:
        seen = pa.array([], pa.string())
        for table in tables:
            column = table["attribute"].combine_chunks()
            is_coded = pa.types.is_dictionary(column.type)
            own = column.dictionary if is_coded else column.flatten().unique().cast(pa.string())
            seen = _union(seen, own)
        yield seen

    return list(source.tables.map_shards(of_partition).reduce(_union).to_pylist())


def from_libsvm(source: Source, spelled: pa.Array, block_rows: int) -> Blocks[Shard]:
    """Lines are whole rows already. They are numbered from 1."""
    counts = source.tables.map_shards(lambda _, tables: [sum(map(len, tables))]).collect()
    first_rows = list(accumulate(counts, initial=1))

    def cut(partition: int, tables: Iterable[pa.Table]) -> Iterator[Shard]:
        first = first_rows[partition]
        for table in tables:
            sizes = np.asarray(pc.list_value_length(table["value"]))
            for start, end in pairwise(run_bounds(np.cumsum(sizes) // block_rows)):
                piece = table.take(np.arange(start, end))
                label, attribute, value = (column.combine_chunks() for column in piece.columns)
                coded = attribute.flatten().dictionary_encode()
                columns = _locate(coded.dictionary.cast(pa.string()), spelled)[coded.indices]
                rows = np.repeat(np.arange(end - start, dtype=np.int32), sizes[start:end])
                shape = len(piece), len(spelled)
                values = _matrix(rows, columns, np.asarray(value.flatten()), shape)
                yield Shard(
                    pa.array(first + np.arange(start, end)).cast(pa.string()), values, label
                )
            first += len(table)

    return source.tables.map_shards(cut)


def from_triples(
    triples: Source, labels: Source | None, spelled: pa.Array, block_rows: int
) -> Blocks[Shard]:
    """Bring each row's cells and its label together, by a hash of its id."""
    shards, width = triples.tables.cluster.shard_count(triples.rows, block_rows), len(spelled)

    def send_cells(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        row, attribute = (table[role].combine_chunks() for role in ("row", "attribute"))
        columns = _locate(attribute.dictionary, spelled)[attribute.indices]
        table = table.drop_columns("attribute").append_column("column", pa.array(columns))
        places = _shard_of(row.dictionary, shards)[row.indices]
        for shard, cells in enumerate(split_positions(places, shards)):
            yield shard, _with_own_dictionary(table.take(cells))

    def send_labels(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        places = _shard_of(table["row"].combine_chunks(), shards)
        return enumerate(map(table.take, split_positions(places, shards)))

    pieces = triples.tables.flat_map(send_cells)
    if labels is not None:
        pieces = Blocks.union([pieces, labels.tables.flat_map(send_labels)])
    where = labels.files[0].path if labels else None
    return pieces.exchange(shards).map(partial(_assemble, width, where))


def _assemble(width: int, labels_file: str | None, pieces: list[pa.Table]) -> Shard:
    cells = [piece for piece in pieces if "column" in piece.column_names]
    coded = [piece["row"].combine_chunks() for piece in cells]
    mentions = pa.concat_arrays([row.dictionary for row in coded])
    if labels_file is None:
        ids, labels = mentions.unique().sort(), None
    else:
        named = pa.concat_tables(piece for piece in pieces if "label" in piece.column_names)
        ids, labels = _one_label_each(named, labels_file)
    places = _locate(mentions, ids)
    if (places < 0).any():
        stray = pc.min(mentions.filter(places < 0)).as_py()
        raise InputError(
            f"{labels_file}: the labels do not match the rows: row {stray!r} has no label"
        )
    by_piece = np.split(places, np.cumsum([len(row.dictionary) for row in coded])[:-1])
    rows = np.concatenate([own[row.indices] for own, row in zip(by_piece, coded, strict=True)])
    columns = np.concatenate([piece["column"] for piece in cells])
    valued = [piece for piece in cells if "value" in piece.column_names]
    if 0 < len(valued) < len(cells):
        raise InputError("some files of triples have a column of values, and others do not")
    if valued:
        values = np.concatenate([piece["value"] for piece in valued])
        return Shard(ids, _matrix(rows, columns, values, (len(ids), width)), labels)
    present = _matrix(rows, columns, np.ones(len(rows)), (len(ids), width))
    return Shard(ids, present.sign(), labels)


def _one_label_each(named: pa.Table, where: str) -> tuple[pa.Array, pa.Array]:
    pairs = named.group_by(["row", "label"], use_threads=False).aggregate([])
    pairs = pairs.sort_by([("row", "ascending"), ("label", "ascending")])
    ids, labels = pairs["row"].combine_chunks(), pairs["label"].combine_chunks()
    if (twice := pc.equal(ids[1:], ids[:-1]).index(True).as_py()) >= 0:
        first, second = labels[twice : twice + 2].to_pylist()
        row = ids[twice].as_py()
        raise InputError(f"{where}: row {row!r} has two labels, {first!r} and {second!r}")
    return ids, labels


def _matrix(rows: Codes, columns: Codes, values: Floats, shape: tuple[int, int]) -> csr_array:
    """Repeated cells add up. Those of attributes that have no column are left out."""
    known = columns >= 0
    return csr_array((values[known], (rows[known], columns[known])), shape)


def _with_own_dictionary(cells: pa.Table) -> pa.Table:
    """Or every piece would carry the ids of the whole table."""
    row = cells["row"].combine_chunks()
    used, codes = renumber(np.asarray(row.indices))
    own = pa.DictionaryArray.from_arrays(codes, row.dictionary.take(used))
    return cells.drop_columns("row").append_column("row", own)


def _locate(values: pa.Array, among: pa.Array) -> Codes:
    return np.asarray(pc.index_in(values, among).fill_null(-1))


def _shard_of(ids: pa.Array, shards: int) -> Codes:
    hashes = np.fromiter(map(zlib.crc32, ids.cast(pa.binary()).to_pylist()), np.int64, len(ids))
    return (hashes % shards).astype(np.int32)


def _union(first: pa.Array, second: pa.Array) -> pa.Array:
    return pa.concat_arrays([first, second]).unique()

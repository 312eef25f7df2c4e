"""From the tables of an input to sparse blocks of whole rows, with their ids and labels."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from tagnet_spark.core.arrays import Codes, Floats, Longs, renumber, run_bounds, split_positions
from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.ingest.scan import Source
from tagnet_spark.workflows.reduce.wide import matrix_of


class TableShard(NamedTuple):
    ids: pa.Array
    values: csr_array
    labels: pa.Array | None
    """As the file spells them."""

    def empty_rows(self) -> int:
        return int(np.count_nonzero(np.diff(self.values.indptr) == 0))

    def take(self, rows: Longs) -> "TableShard":
        labels = None if self.labels is None else self.labels.take(rows)
        return TableShard(self.ids.take(rows), self.values[rows], labels)


def distinct_attributes(names: Blocks[pa.Array]) -> list[str]:
    """In the order in which they first appear."""
    return list(names.map(pc.unique).reduce(_union).to_pylist())


def from_libsvm(source: Source, spelled: pa.Array, block_rows: int) -> Blocks[TableShard]:
    """Lines are whole rows already. They are numbered from 1."""

    def cut(first: int, table: pa.Table) -> Iterator[TableShard]:
        sizes = np.asarray(pc.list_value_length(table["value"]))
        for start, end in pairwise(run_bounds(np.cumsum(sizes) // block_rows)):
            piece = table.take(np.arange(start, end))
            label, attribute, value = (column.combine_chunks() for column in piece.columns)
            coded = attribute.flatten().dictionary_encode()
            columns = _locate(coded.dictionary.cast(pa.string()), spelled)[coded.indices]
            rows = np.repeat(np.arange(end - start, dtype=np.int32), sizes[start:end])
            shape = len(piece), len(spelled)
            values = _matrix(rows, columns, np.asarray(value.flatten()), shape)
            yield TableShard(_row_numbers(first + start, len(piece)), values, label)

    return _numbered(source, cut)


def from_wide(
    source: Source, labels: Source | None, spelled: pa.Array, block_rows: int
) -> Blocks[TableShard]:
    """Rows with ids meet their labels, and any repeats, by a hash. Others are numbered from 1."""
    attributes, step = spelled.to_pylist(), max(1, block_rows // len(spelled))
    own_labels = labels is None and "label" in source.columns

    def cut(first: int, table: pa.Table) -> Iterator[TableShard]:
        for start in range(0, len(table), step):
            piece = table.slice(start, step)
            has_ids = "row" in piece.column_names
            yield TableShard(
                piece["row"].combine_chunks()
                if has_ids
                else _row_numbers(first + start, len(piece)),
                matrix_of(piece, attributes),
                piece["label"].combine_chunks() if own_labels else None,
            )

    if "row" not in source.columns:
        return _numbered(source, cut)
    shards = source.tables.cluster.shard_count(source.rows * len(spelled), block_rows)

    def send_rows(piece: TableShard) -> Iterator[tuple[int, TableShard]]:
        return enumerate(map(piece.take, split_positions(_shard_of(piece.ids, shards), shards)))

    pieces: Blocks[tuple[int, Any]] = source.tables.flat_map(partial(cut, 1)).flat_map(send_rows)
    if labels is not None:
        pieces = Blocks.union([pieces, labels.tables.flat_map(partial(_send_labels, shards))])
    return pieces.exchange(shards).map(partial(_join_rows, _name_of(labels)))


def from_triples(
    triples: Source, labels: Source | None, spelled: pa.Array, block_rows: int
) -> Blocks[TableShard]:
    """Bring each row's cells and its label together, by a hash of its id."""
    shards, width = triples.tables.cluster.shard_count(triples.rows, block_rows), len(spelled)

    def send_cells(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        row, attribute = (table[role].combine_chunks() for role in ("row", "attribute"))
        columns = _locate(attribute.dictionary, spelled)[attribute.indices]
        table = table.drop_columns("attribute").append_column("column", pa.array(columns))
        places = _shard_of(row.dictionary, shards)[row.indices]
        for shard, cells in enumerate(split_positions(places, shards)):
            yield shard, _with_own_dictionary(table.take(cells))

    pieces = triples.tables.flat_map(send_cells)
    if labels is not None:
        pieces = Blocks.union([pieces, labels.tables.flat_map(partial(_send_labels, shards))])
    return pieces.exchange(shards).map(partial(_assemble, width, _name_of(labels)))


def _numbered(
    source: Source, cut: Callable[[int, pa.Table], Iterator[TableShard]]
) -> Blocks[TableShard]:
    """`cut` gets each table, and the number of its first row in the whole input."""
    counts = source.tables.map_shards(lambda _, tables: [sum(map(len, tables))]).collect()
    first_rows = list(accumulate(counts, initial=1))

    def cut_all(shard: int, tables: Iterable[pa.Table]) -> Iterator[TableShard]:
        first = first_rows[shard]
        for table in tables:
            yield from cut(first, table)
            first += len(table)

    return source.tables.map_shards(cut_all)


def _row_numbers(first: int, count: int) -> pa.Array:
    return pa.array(np.arange(first, first + count)).cast(pa.string())


def _name_of(labels: Source | None) -> str | None:
    if labels is None:
        return None
    return labels.files[0].path if labels.files else "--labels"


def _send_labels(shards: int, table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    places = _shard_of(table["row"].combine_chunks(), shards)
    return enumerate(map(table.take, split_positions(places, shards)))


def _join_rows(labels_file: str | None, pieces: list[TableShard | pa.Table]) -> TableShard:
    ids, values, labels = zip(*(p for p in pieces if isinstance(p, TableShard)), strict=True)
    own = None if labels[0] is None else pa.concat_arrays(labels)
    whole = TableShard(pa.concat_arrays(ids), vstack(values, "csr"), own)
    whole = whole.take(np.asarray(pc.sort_indices(whole.ids)))
    if (twice := _first_repeat(whole.ids)) >= 0:
        raise InputError(
            f"row {whole.ids[twice].as_py()!r} is in the wide table twice. Name another column "
            "with --wide-columns row=NAME or, if the table holds triples, use --triple-columns"
        )
    if labels_file is None:
        return whole
    named = pa.concat_tables(piece for piece in pieces if not isinstance(piece, TableShard))
    labelled, given = _one_label_each(named, labels_file)
    return whole._replace(labels=given.take(_places_among(whole.ids, labelled, labels_file)))


def _places_among(ids: pa.Array, labelled: pa.Array, labels_file: str | None) -> Codes:
    if ((places := _locate(ids, labelled)) < 0).any():
        stray = pc.min(ids.filter(places < 0)).as_py()
        raise InputError(
            f"{labels_file}: the labels do not match the rows: row {stray!r} has no label"
        )
    return places


def _first_repeat(ordered: pa.Array) -> int:
    return int(pc.equal(ordered[1:], ordered[:-1]).index(True).as_py())


def _assemble(width: int, labels_file: str | None, pieces: list[pa.Table]) -> TableShard:
    cells = [piece for piece in pieces if "column" in piece.column_names]
    coded = [piece["row"].combine_chunks() for piece in cells]
    mentions = pa.concat_arrays([row.dictionary for row in coded])
    if labels_file is None:
        ids, labels = mentions.unique().sort(), None
    else:
        named = pa.concat_tables(piece for piece in pieces if "label" in piece.column_names)
        ids, labels = _one_label_each(named, labels_file)
    places = _places_among(mentions, ids, labels_file)
    by_piece = np.split(places, np.cumsum([len(row.dictionary) for row in coded])[:-1])
    rows = np.concatenate([own[row.indices] for own, row in zip(by_piece, coded, strict=True)])
    columns = np.concatenate([piece["column"] for piece in cells])
    valued = [piece for piece in cells if "value" in piece.column_names]
    if 0 < len(valued) < len(cells):
        raise InputError("some files of triples have a column of values, and others do not")
    if valued:
        values = np.concatenate([piece["value"] for piece in valued])
        return TableShard(ids, _matrix(rows, columns, values, (len(ids), width)), labels)
    present = _matrix(rows, columns, np.ones(len(rows)), (len(ids), width))
    return TableShard(ids, present.sign(), labels)


def _one_label_each(named: pa.Table, where: str) -> tuple[pa.Array, pa.Array]:
    pairs = named.group_by(["row", "label"], use_threads=False).aggregate([])
    pairs = pairs.sort_by([("row", "ascending"), ("label", "ascending")])
    ids, labels = pairs["row"].combine_chunks(), pairs["label"].combine_chunks()
    if (twice := _first_repeat(ids)) >= 0:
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

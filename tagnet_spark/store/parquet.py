"""Writing Parquet from the executors, straight from their Arrow tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.checksums import Checksum, save_checksums
from tagnet_spark.store.tables import footer_checksum

Tally = Callable[[pa.Table], Mapping[str, int]]


def write_parts(
    tables: Blocks[pa.Table],
    folder: Location,
    tally: Tally = lambda table: {},
    schema: pa.Schema | None = None,
) -> Counter[str]:
    """Replace a table in a draft, with a file for each shard and a row group for each block.

    Returns its number of `rows` and the sums of the tallies. If there is no block, `schema` gives
    the columns of an empty file, since readers need one.
    """

    def write(shard: int, own: Iterator[pa.Table]) -> Iterator[tuple[str, Checksum, Counter[str]]]:
        if (first := next(own, None)) is not None:
            yield _write_part(folder, shard, first.schema, chain([first], own), tally)

    folder.delete()
    written = tables.map_shards(write).collect()
    if schema is not None and not written:
        written = [_write_part(folder, 0, schema, [], tally)]
    seen = {child.name for child in folder.children()}
    if unseen := [name for name, _, _ in written if name not in seen]:
        raise InputError(
            f"{folder / unseen[0]}: an executor wrote this file, but the driver cannot see it; "
            "--out must be a place that every machine shares"
        )
    save_checksums(folder, {name: found for name, found, _ in written})
    return sum((totals for _, _, totals in written), Counter())


def _write_part(
    folder: Location, shard: int, schema: pa.Schema, tables: Iterable[pa.Table], tally: Tally
) -> tuple[str, Checksum, Counter[str]]:
    part, totals = folder / f"part-{shard:05d}.parquet", Counter[str]()
    with part.create() as file, _writer(file, schema) as writer:
        for table in tables:
            writer.write_table(table, row_group_size=max(1, table.num_rows))
            totals.update({**tally(table), "rows": table.num_rows})
    with part.open() as file:
        return part.name, footer_checksum(file, totals["rows"]), totals


def _writer(file: pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    """Dictionary columns are written as they are, and read back as plain strings."""
    coded = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=[*coded, "rank"],
        dictionary_pagesize_limit=1 << 26,
        write_statistics=schema.names[:1],
        write_batch_size=1 << 16,
        write_page_checksum=True,
        store_schema=False,
    )

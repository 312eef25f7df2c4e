"""Writing Parquet from the executors, straight from their Arrow tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from tagnet_spark.core.location import Location
from tagnet_spark.engine.blocks import Blocks

Tally = Callable[[pa.Table], Mapping[str, int]]


def count_rows(table: pa.Table) -> Mapping[str, int]:
    return {"rows": table.num_rows}


def write_parts(
    tables: Blocks[pa.Table], folder: Location, tally: Tally = count_rows
) -> Counter[str]:
    """Replace a folder in an unpublished run with one file per partition; sum the tallies."""

    def write(partition: int, tables: Iterable[pa.Table]) -> Iterator[Counter[str]]:
        totals = Counter[str]()
        stream = iter(tables)
        if (first := next(stream, None)) is not None:
            part = folder / f"part-{partition:05d}.parquet"
            with part.create() as file, _writer(file, first.schema) as writer:
                for table in chain([first], stream):
                    writer.write_table(table, row_group_size=max(1, table.num_rows))
                    totals.update(tally(table))
        yield totals

    folder.delete()
    return sum(tables.map_shards(write).collect(), Counter())


def write_empty(schema: pa.Schema, folder: Location) -> None:
    """Readers need one file, to learn the columns from."""
    with (folder / "part-00000.parquet").create() as file:
        _writer(file, schema).close()


def _writer(file: pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    """Dictionary columns are written as they are, and read back as plain strings."""
    coded = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=[*coded, "rank"],
        dictionary_pagesize_limit=1 << 26,
        write_statistics=["user"],
        write_batch_size=1 << 16,
        store_schema=False,
    )

"""Between DataFrames and RDDs of Arrow batches. A batch crosses as one binary value."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

_PACKED = "batch binary"


def arrow_batches(frame: DataFrame) -> RDD[pa.RecordBatch]:
    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch({"batch": [_to_bytes(batch)]}) for batch in batches)

    return frame.mapInArrow(pack, _PACKED).rdd.map(lambda row: _from_bytes(row[0]))


def to_frame(spark: SparkSession, tables: RDD[pa.Table], schema: pa.Schema) -> DataFrame:
    """Dictionary columns stay compact on the way, and arrive as plain ones."""
    plain = pa.schema(
        {field.name: getattr(field.type, "value_type", field.type) for field in schema}
    )

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (_from_bytes(cell.as_py()).cast(plain) for batch in batches for cell in batch[0])

    packed = tables.flatMap(lambda table: ((_to_bytes(batch),) for batch in table.to_batches()))
    return spark.createDataFrame(packed, _PACKED).mapInArrow(unpack, from_arrow_schema(plain))


def _to_bytes(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
    return bytes(sink.getvalue())


def _from_bytes(packed: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(packed).read_next_batch()

"""A DataFrame as an input, checked and normalised as a file would be."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import RDD, TaskContext
from pyspark.sql import DataFrame

from tagnet_spark.ingest.layout import Kind
from tagnet_spark.ingest.scan import Reading, Source, scan
from tagnet_spark.ingest.structured import check_types, typed_records


def scan_frame(frame: DataFrame, kind: Kind, where: str) -> Source:
    places = kind.columns.locate(frame.columns, where)
    # By position, because a name may hold dots or occur twice.
    numbered = frame.toDF(*map(str, range(len(frame.columns))))
    chosen = numbered.select(*map(str, places.values())).toDF(*places)
    names = {role: role for role in places}
    check_types(chosen.limit(0).toArrow().schema, names, where)

    def open_(batches: Iterable[pa.RecordBatch]) -> Iterator[Reading]:
        task = TaskContext.get()
        assert task is not None
        yield (where, task.partitionId()), "row", typed_records(batches, names)

    return scan(arrow_batches(chosen), open_, kind, where, files=[])


def arrow_batches(frame: DataFrame) -> RDD[pa.RecordBatch]:
    """The frame's rows in batches, each of which crosses to the RDD as one binary value."""
    return frame.mapInArrow(_pack, "batch binary").rdd.map(_unpack)


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write(batch)
        yield pa.record_batch({"batch": [sink.getvalue().to_pybytes()]})


def _unpack(row: Any) -> pa.RecordBatch:
    return pa.ipc.open_stream(row[0]).read_next_batch()

"""A DataFrame as an input, checked and normalised as a file would be."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.scan import Reading, Source, scan
from tagnet_spark.ingest.structured import check_types, typed_records


def scan_frame(cluster: Cluster, frame: DataFrame, kind: InputSpec, where: str) -> Source:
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

    return scan(Blocks.of_frame(cluster, chosen), open_, kind, where, files=[])

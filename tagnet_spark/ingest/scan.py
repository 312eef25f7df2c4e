"""The one Spark job that reads, checks and keeps an input."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import pyarrow as pa
from pyspark.sql import DataFrame

from tagnet_spark.core.errors import InputError, redact
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest.delimited import OPEN_END
from tagnet_spark.ingest.files import InputFile
from tagnet_spark.ingest.layout import InputSpec, Layout
from tagnet_spark.ingest.parts import Part, cut
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.tally import InputSummary, Tally, judge
from tagnet_spark.ingest.typed import Typed

MIN_TASK_BYTES = 4 << 20
MAX_TASK_BYTES = 160 << 20
_COMPRESSION_RATIO = 8  # bytes of work that a compressed byte stands for

REJECTS = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "cause": pa.string(), "text": pa.string()}
)

Reading = tuple[Tally, Iterable[Records]]  # a part, not yet counted, and its rows
Plan = Callable[[set[str]], Blocks[Reading]]  # from the files that must not be cut into parts


@dataclass(frozen=True)
class Source(InputSummary):
    """An input that has been read and found sound."""

    tables: Blocks[pa.Table]
    rejects: Blocks[pa.Table]
    files: list[InputFile]


def scan_files(cluster: Cluster, path: str, layouts: list[Layout], spec: InputSpec) -> Source:
    work = [one.file.size * (_COMPRESSION_RATIO if one.codec else 1) for one in layouts]
    total = sum(work)
    tasks = min(cluster.shard_count(total, MAX_TASK_BYTES), ceil(total / MIN_TASK_BYTES))

    def plan(whole: set[str]) -> Blocks[Reading]:
        parts = []
        for layout, share in zip(layouts, work, strict=True):
            shared = layout.splittable and layout.file.path not in whole
            count = ceil(tasks * share / total) if shared else 1
            parts += [(layout, part) for part in cut(layout.file, count)]
        return Blocks.of(cluster, parts, min(tasks, len(parts))).map(lambda one: open_part(*one))

    return scan(plan, spec, path, [layout.file for layout in layouts])


def open_part(layout: Layout, part: Part, pieces: Iterable[bytes] | None = None) -> Reading:
    return Tally(part.file.path, part.start, layout.unit), layout.read(part, pieces)


def scan_frame(cluster: Cluster, frame: DataFrame, spec: InputSpec, where: str) -> Source:
    typed = Typed.of(frame.columns, spec.columns, where)
    # By position, because a name may hold dots or occur twice.
    numbered = frame.toDF(*map(str, range(len(typed.header))))
    chosen = numbered.select(*map(str, typed.places.values()))
    typed.check(cluster.collect(chosen.limit(0)).schema.types, where)
    batches = Blocks.of_frame(cluster, chosen)
    parts = batches.map_shards(lambda at, own: [(Tally(where, at, "row"), typed.records(own))])
    return scan(lambda _: parts, spec, where, [])


def scan(plan: Plan, spec: InputSpec, path: str, files: list[InputFile]) -> Source:
    def read(shard: int, readings: Iterable[Reading]) -> Iterator[tuple[object, ...]]:
        for tally, batches in readings:
            yield from ((table,) for table in tally.tables(batches, spec))
            yield None, (shard, tally)

    whole: set[str] = set()
    while True:
        readings = plan(whole)
        [kept], found = readings.map_shards(read).persist_parts(1)
        tallies = sorted((tally for _, tally in found), key=lambda tally: (tally.path, tally.start))
        # A part that ends inside quotes may have been cut from the next in the middle of a row.
        miscut = {a.path for a, b in pairwise(tallies) if a.forms[OPEN_END] and a.path == b.path}
        if miscut <= whole:
            break
        kept.unpersist()
        whole |= miscut
    try:
        summary = judge(tallies, spec, path)
    except InputError:
        kept.unpersist()
        raise
    expected: Counter[int] = Counter()
    for shard, tally in found:
        expected[shard] += tally.rows
    trim = replace(summary, sample={}).trim

    def as_first_read(shard: int, tables: Iterable[pa.Table | None]) -> Iterator[pa.Table]:
        """Spark computes lost blocks again, from an input that may since have changed."""
        rows = 0
        for table in filter(None, tables):
            rows += len(table)
            yield trim(table)
        if rows != expected[shard]:
            raise InputError(f"{path}: the input changed while it was being read")

    above = {(tally.path, tally.start): tally.above for tally in tallies if tally.malformed}
    rejects = readings.flat_map(lambda reading: _rejects(*reading, spec, above))
    return Source(
        **vars(summary),
        tables=kept.map_shards(as_first_read),
        rejects=rejects if above else Blocks.of(kept.cluster, []),
        files=files,
    )


def _rejects(
    part: Tally, batches: Iterable[Records], spec: InputSpec, above: dict[tuple[str, int], int]
) -> Iterator[pa.Table]:
    """Read a part that had faults again, now that its lines can be numbered."""
    for records in batches if (part.path, part.start) in above else ():
        if len(records.lines):
            spec.convert(records)
        place = {"file": redact(part.path)}
        rows = [
            fault._asdict() | place | {"line": above[part.path, part.start] + fault.line}
            for fault in sorted(records.faults)
        ]
        yield from [pa.Table.from_pylist(rows, REJECTS)] if rows else ()

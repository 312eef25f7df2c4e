"""The one Spark job that reads, checks and keeps an input."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import pyarrow as pa
from pyspark import RDD, AccumulatorParam, SparkContext

from tagnet_spark.engine.blocks import keep, shard_count
from tagnet_spark.ingest.files import InputFile
from tagnet_spark.ingest.layout import InputSpec, Layout
from tagnet_spark.ingest.parts import Part, cut
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.tally import Tally, judge, lines_above, merge_samples

MIN_TASK_BYTES = 4 << 20
MAX_TASK_BYTES = 160 << 20

REJECTS = pa.schema(
    {"file": pa.string(), "line": pa.int64(), "cause": pa.string(), "text": pa.string()}
)

Key = tuple[str, int]  # a file and where the part starts in it
Reading = tuple[Key, str, Iterable[Records]]  # a part, what its places are called, and its rows
Opener = Callable[[Iterable[Any]], Iterable[Reading]]


@dataclass(frozen=True)
class Source:
    """An input that has been read and found sound."""

    tables: RDD[pa.Table]
    rows: int
    malformed: int
    rejects: RDD[pa.Table]
    sample: dict[str, list[str]]
    files: list[InputFile]


class _ByPart(AccumulatorParam[dict[Key, Tally]]):
    """Keyed by part, so that a task which runs twice counts once."""

    def zero(self, value: dict[Key, Tally]) -> dict[Key, Tally]:
        return {}

    def addInPlace(self, value1: dict[Key, Tally], value2: dict[Key, Tally]) -> dict[Key, Tally]:
        value1.update(value2)
        return value1


def scan_files(sc: SparkContext, path: str, layouts: list[Layout], kind: InputSpec) -> Source:
    work = sum(layout.work for layout in layouts)
    tasks = min(shard_count(sc, work, MAX_TASK_BYTES), ceil(work / MIN_TASK_BYTES))
    parts = [
        (layout, part)
        for layout in layouts
        for part in cut(layout.file, ceil(tasks * layout.work / work) if layout.splittable else 1)
    ]
    plan = sc.parallelize(parts, min(tasks, len(parts)))
    return scan(plan, _open_parts, kind, path, [layout.file for layout in layouts])


def scan(
    plan: RDD[Any], open_: Opener, kind: InputSpec, path: str, files: list[InputFile]
) -> Source:
    """Read every part that `open_` finds in each partition of `plan`."""
    sc = plan.context
    by_part = sc.accumulator({}, _ByPart())

    def read(partition: Iterable[Any]) -> Iterator[pa.Table]:
        for key, unit, batches in open_(partition):
            tally = Tally(key[0], unit)
            yield from tally.tables(batches, kind)
            by_part.add({key: tally})

    tables = keep(plan.mapPartitions(read))
    tables._jrdd.count()  # RDD.count would load every table again
    keys = sorted(by_part.value)
    tallies = [by_part.value[key] for key in keys]
    try:
        judge(tallies, kind, path)
    except ValueError:
        tables.unpersist()
        raise
    above = zip(keys, tallies, lines_above(tallies), strict=True)
    faulty = {key: lines for key, tally, lines in above if tally.malformed}
    rejects = plan.mapPartitions(lambda partition: _rejects(open_(partition), kind, faulty))
    return Source(
        tables,
        rows=sum(tally.rows for tally in tallies),
        malformed=sum(tally.malformed for tally in tallies),
        rejects=rejects if faulty else sc.emptyRDD(),
        sample=merge_samples(tallies),
        files=files,
    )


def _open_parts(parts: Iterable[tuple[Layout, Part]]) -> Iterator[Reading]:
    for layout, part in parts:
        yield (part.file.path, part.start), layout.unit, layout.read(part)


def _rejects(
    parts: Iterable[Reading], kind: InputSpec, above: dict[Key, int]
) -> Iterator[pa.Table]:
    """Read the parts that had faults again, now that their lines can be numbered."""
    for key, _, batches in parts:
        for records in batches if key in above else ():
            kind.convert(records)
            rows = [
                {**fault._asdict(), "file": key[0], "line": above[key] + fault.line}
                for fault in sorted(records.faults)
            ]
            if rows:
                yield pa.Table.from_pylist(rows, REJECTS)

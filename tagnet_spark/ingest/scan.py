"""The one Spark job that reads, checks and keeps an input."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import pyarrow as pa

from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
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

    tables: Blocks[pa.Table]
    rows: int
    malformed: int
    rejects: Blocks[pa.Table]
    sample: dict[str, list[str]]
    files: list[InputFile]


def scan_files(cluster: Cluster, path: str, layouts: list[Layout], kind: InputSpec) -> Source:
    work = sum(layout.work for layout in layouts)
    tasks = min(cluster.shard_count(work, MAX_TASK_BYTES), ceil(work / MIN_TASK_BYTES))
    parts = [
        (layout, part)
        for layout in layouts
        for part in cut(layout.file, ceil(tasks * layout.work / work) if layout.splittable else 1)
    ]
    plan = Blocks.of(cluster, parts, min(tasks, len(parts)))
    return scan(plan, _open_parts, kind, path, [layout.file for layout in layouts])


def scan(
    plan: Blocks[Any], open_: Opener, kind: InputSpec, path: str, files: list[InputFile]
) -> Source:
    """Read every part that `open_` finds in each partition of `plan`."""

    def read(
        _: int, partition: Iterable[Any]
    ) -> Iterator[tuple[pa.Table | None, tuple[Key, Tally] | None]]:
        for key, unit, batches in open_(partition):
            tally = Tally(key[0], unit)
            yield from ((table, None) for table in tally.tables(batches, kind))
            yield None, (key, tally)

    [kept], found = plan.map_shards(read).persist_parts(1)
    tables = kept.map_shards(lambda _, blocks: (table for table in blocks if table is not None))
    by_part = dict(filter(None, found))
    keys = sorted(by_part)
    tallies = [by_part[key] for key in keys]
    try:
        judge(tallies, kind, path)
    except ValueError:
        tables.unpersist()
        raise
    above = zip(keys, tallies, lines_above(tallies), strict=True)
    faulty = {key: lines for key, tally, lines in above if tally.malformed}
    rejects = plan.map_shards(lambda _, partition: _rejects(open_(partition), kind, faulty))
    return Source(
        tables,
        rows=sum(tally.rows for tally in tallies),
        malformed=sum(tally.malformed for tally in tallies),
        rejects=rejects if faulty else Blocks.of(plan.cluster, []),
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

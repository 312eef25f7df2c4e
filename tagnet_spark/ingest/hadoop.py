"""Remote paths, read with the session's own file systems and credentials.

Spark fetches the bytes, and the usual parsers take them: a small file whole, a large one by lines.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as sql

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.failures import JobError
from tagnet_spark.ingest import tables
from tagnet_spark.ingest.files import InputFile, partitions_of, with_data
from tagnet_spark.ingest.layout import PARQUET, InputSpec, Layout, find_layout
from tagnet_spark.ingest.parts import Part
from tagnet_spark.ingest.scan import Reading, Source, open_part, scan, scan_frame

Layouts = dict[str, Layout]  # by path

WHOLE_FILE_BYTES = 32 << 20
_NO_CONNECTOR = re.compile("No FileSystem for scheme|UnsupportedFileSystem|Class \\S+ not found")


def list_files(cluster: Cluster, path: str) -> list[InputFile] | None:
    """The files at a path, or None if the session has no connector for its scheme."""
    try:
        with cluster.job():
            found = _reader(cluster, "binaryFile").option("recursiveFileLookup", True).load(path)
        rows = cluster.collect(found.select("path", "length", "modificationTime")).to_pylist()
    except JobError as error:
        if _NO_CONNECTOR.search(str(error)):
            return None
        cause = "no such file or folder" if "PATH_NOT_FOUND" in str(error) else error
        raise InputError(f"{path}: {cause}") from error
    described = (
        InputFile(name, size, changed.timestamp(), partitions_of(name))
        for name, size, changed in map(dict.values, rows)
    )
    return with_data(path, described)


def scan_remote(cluster: Cluster, path: str, files: list[InputFile], spec: InputSpec) -> Source:
    try:
        with cluster.job():
            files = _live(cluster, path, files)
            heads = [_head(cluster, file) for file in files if file.size > WHOLE_FILE_BYTES]
            if any(head and head.content == PARQUET for head in heads):
                source = scan_frame(cluster, _parquet(cluster, files), spec, path)
                return replace(source, files=files)
            layouts = [find_layout(head, spec) for head in heads if head]
            large = {one.file.path: one for one in layouts if one and one.splittable}
            return scan(partial(_plan, cluster, files, large, spec), spec, path, files)
    except JobError as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _plan(
    cluster: Cluster, files: list[InputFile], large: Layouts, spec: InputSpec, whole: set[str]
) -> Blocks[Reading]:
    by_lines = {path: layout for path, layout in large.items() if path not in whole}
    others = {file.path: file for file in files if file.path not in by_lines}
    frames = [_lines(cluster, path).select(sql.lit(path), "start", "line") for path in by_lines]
    if others:
        found = _reader(cluster, "binaryFile").load(list(map(_literal, others)))
        frames.append(found.selectExpr("path", "0L", "content"))

    def readings(_: int, batches: Iterable[pa.RecordBatch]) -> Iterator[Reading]:
        runs = (run for batch in batches for run in _runs(batch))
        for (path, start), found in groupby(runs, itemgetter(0)):
            if path in by_lines:
                pieces = (b"\n".join([*lines, b""]) for _, lines in found)
                yield open_part(by_lines[path], Part(by_lines[path].file, start, start), pieces)
            elif layout := find_layout(replace(others[path], content=next(found)[1][0]), spec):
                yield open_part(layout, Part(layout.file, 0, layout.file.size))

    frame = reduce(lambda one, other: one.union(other), frames).toDF("path", "start", "data")
    return Blocks.of_frame(cluster, frame).map_shards(readings)


def _runs(batch: pa.RecordBatch) -> Iterator[tuple[tuple[str, int], list[bytes]]]:
    """The batch's data, by file and split."""
    paths, starts = batch["path"], batch["start"]
    changes = pc.or_(pc.not_equal(paths[1:], paths[:-1]), pc.not_equal(starts[1:], starts[:-1]))
    for first, end in pairwise([0, *np.flatnonzero(changes) + 1, len(batch)]):
        yield (paths[first].as_py(), starts[first].as_py()), batch["data"][first:end].to_pylist()


def _reader(cluster: Cluster, source: str) -> DataFrameReader:
    """The session may be set to skip what it cannot read, which would lose rows."""
    reader = cluster.spark.read.format(source)
    return reader.options(ignoreCorruptFiles=False, ignoreMissingFiles=False)


def _literal(path: str) -> str:
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", path)


def _lines(cluster: Cluster, path: str) -> DataFrame:
    """As binary, so that invalid UTF-8 arrives as it is."""
    text = _reader(cluster, "text").option("lineSep", "\n").load(_literal(path))
    return text.selectExpr("_metadata.file_block_start as start", "cast(value as binary) as line")


def _head(cluster: Cluster, file: InputFile) -> InputFile | None:
    """The file's start, or None if Spark's lines are not its own, as in UTF-16 or an archive."""
    first = cluster.collect(_lines(cluster, file.path).where("start = 0").limit(200))
    head = b"\n".join(first["line"].to_pylist())
    head = PARQUET if head.startswith(PARQUET) else head
    return None if b"\0" in head else replace(file, size=len(head), content=head)


def _parquet(cluster: Cluster, files: list[InputFile]) -> DataFrame:
    """Partition columns stay text, since Spark would read the folder `user=007` as user 7."""
    paths, first = [_literal(file.path) for file in files], files[0]
    schema = _reader(cluster, "parquet").option("mergeSchema", True).load(paths).schema
    for name in (name for name, _ in first.partitions if name not in schema.names):
        schema = schema.add(name, "string")
    reader = _reader(cluster, "parquet").schema(schema)
    if len(first.partitions) != len(partitions_of(first.path)):  # a Delta log may hold others
        raise tables.table_error(first.path, "Delta")
    if first.partitions:
        reader = reader.option("basePath", first.path.rsplit("/", len(first.partitions) + 1)[0])
    return reader.load(paths)


def _live(cluster: Cluster, path: str, files: list[InputFile]) -> list[InputFile]:
    """The files, or those that a Delta log lists. Any other table, or part of one, is refused."""
    for folder in tables.folders_above([files[0].path, files[-1].path]):
        # Spark logs a stack trace for a lone glob, and fails on one that matches nothing.
        inside = next(file.path for file in files if file.path.startswith(f"{folder}/"))
        known = re.sub(r"[^\w/.=-]", "?", inside.removeprefix(f"{folder}/"))
        glob = f"{_literal(folder)}/{{{','.join([*tables.TABLE_MARKERS.values(), known])}}}"
        found = []
        with suppress(JobError), cluster.job():  # a folder above may be closed to this user
            found = _reader(cluster, "binaryFile").load([glob, _literal(inside)]).inputFiles()
        for name, marker in tables.TABLE_MARKERS.items():
            if any(PurePosixPath(file).match(marker) for file in found):
                if name == "Delta" and PurePosixPath(folder).name == PurePosixPath(path).name:
                    return _live_in_delta(cluster, folder, files)
                raise tables.table_error(path, name)
    return files


def _live_in_delta(cluster: Cluster, table: str, files: list[InputFile]) -> list[InputFile]:
    """The log is read from a local copy, because only Spark has the credentials."""
    log = _reader(cluster, "binaryFile").load(f"{_literal(table)}/{tables.DELTA_LOG}/[0-9]*")
    with TemporaryDirectory() as copy:
        (folder := Path(copy, tables.DELTA_LOG)).mkdir()
        for entry in cluster.collect(log.select("path", "content")).to_pylist():
            (folder / PurePosixPath(entry["path"]).name).write_bytes(entry["content"])
        live = tables.live_files(copy, table)
    by_name = {file.path.removeprefix(f"{table}/"): file for file in files}
    if gone := live.keys() - by_name.keys():
        raise InputError(f"{table}/{min(gone)}: the file is gone")
    return with_data(table, (replace(by_name[name], partitions=live[name]) for name in live))

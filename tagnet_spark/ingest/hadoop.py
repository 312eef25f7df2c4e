"""Remote paths, read with the session's own file systems and credentials.

Spark fetches the bytes, and the usual parsers take them: a small file whole, a large one by lines.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as sql

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.failures import JobError
from tagnet_spark.ingest import files as listing
from tagnet_spark.ingest.files import InputFile
from tagnet_spark.ingest.layout import PARQUET, InputSpec, Layout, find_layout
from tagnet_spark.ingest.parts import Part
from tagnet_spark.ingest.scan import Reading, Source, scan, scan_frame
from tagnet_spark.ingest.tally import Tally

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
    described = (map(row.get, ("path", "length", "modificationTime")) for row in rows)
    return listing.with_data(
        path,
        (
            InputFile(name, size, at.timestamp(), listing.partitions_of(name))
            for name, size, at in described
        ),
    )


def scan_remote(cluster: Cluster, path: str, files: list[InputFile], spec: InputSpec) -> Source:
    try:
        with cluster.job():
            if _is_delta(cluster, path, files):
                return scan_frame(cluster, _reader(cluster, "delta").load(path), spec, path)
            heads = {file: _head(cluster, file) for file in files if file.size > WHOLE_FILE_BYTES}
            if any(head.startswith(PARQUET) for head in heads.values()):
                return replace(
                    scan_frame(cluster, _parquet(cluster, files), spec, path), files=files
                )
            return _scan_bytes(cluster, path, files, heads, spec)
    except JobError as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _scan_bytes(
    cluster: Cluster,
    path: str,
    files: list[InputFile],
    heads: dict[InputFile, bytes],
    spec: InputSpec,
) -> Source:
    # A NUL shows that Spark's lines are not the file's: it is UTF-16, or still compressed.
    texts = [
        replace(file, size=len(head), content=head)
        for file, head in heads.items()
        if b"\0" not in head
    ]
    layouts = [
        layout for text in texts if (layout := find_layout(text, spec)) and layout.splittable
    ]
    by_path = {file.path: file for file in files}

    def plan(whole: set[str]) -> Blocks[Reading]:
        by_lines = {one.file.path: one for one in layouts if one.file.path not in whole}
        frames = [_lines(cluster, name).select(sql.lit(name), "start", "line") for name in by_lines]
        if others := [_literal(name) for name in by_path if name not in by_lines]:
            found = _reader(cluster, "binaryFile").load(others)
            frames.append(found.selectExpr("path", "0L", "content"))
        frame = reduce(lambda one, other: one.union(other), frames).toDF("path", "start", "data")
        return Blocks.of_frame(cluster, frame).map_shards(
            lambda _, batches: _readings(batches, by_path, by_lines, spec)
        )

    return scan(plan, spec, path, files)


def _readings(
    batches: Iterable[pa.RecordBatch],
    files: dict[str, InputFile],
    by_lines: dict[str, Layout],
    spec: InputSpec,
) -> Iterator[Reading]:
    def runs(batch: pa.RecordBatch) -> Iterator[tuple[tuple[str, int], list[bytes]]]:
        for part in (
            pa.table(batch).group_by(["path", "start"], use_threads=False).aggregate([]).to_pylist()
        ):
            own = pc.and_(
                pc.equal(batch["path"], part["path"]), pc.equal(batch["start"], part["start"])
            )
            yield (part["path"], part["start"]), batch["data"].filter(own).to_pylist()

    for (path, start), found in groupby(
        (run for batch in batches for run in runs(batch)), itemgetter(0)
    ):
        if layout := by_lines.get(path):
            pieces = (b"\n".join([*lines, b""]) for _, lines in found)
            yield Tally(path, start), layout.read(Part(layout.file, start, start), pieces)
        elif layout := find_layout(replace(files[path], content=next(found)[1][0]), spec):
            yield Tally(path, 0, layout.unit), layout.read(Part(layout.file, 0, layout.file.size))


def _reader(cluster: Cluster, source: str) -> DataFrameReader:
    """The session may be set to skip what it cannot read, which would lose rows."""
    return cluster.spark.read.format(source).options(
        ignoreCorruptFiles=False, ignoreMissingFiles=False
    )


def _literal(path: str) -> str:
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", path)


def _lines(cluster: Cluster, path: str) -> DataFrame:
    """As binary, so that invalid UTF-8 arrives as it is."""
    text = _reader(cluster, "text").option("lineSep", "\n").load(_literal(path))
    return text.selectExpr("_metadata.file_block_start as start", "cast(value as binary) as line")


def _head(cluster: Cluster, file: InputFile) -> bytes:
    first = cluster.collect(_lines(cluster, file.path).where("start = 0").limit(200))
    return b"\n".join(first["line"].to_pylist())


def _parquet(cluster: Cluster, files: list[InputFile]) -> DataFrame:
    """Partition columns stay text, since Spark would read the folder `user=007` as user 7."""
    paths, first = [_literal(file.path) for file in files], files[0]
    schema = _reader(cluster, "parquet").option("mergeSchema", True).load(paths).schema
    for name in (name for name, _ in first.partitions if name not in schema.names):
        schema = schema.add(name, "string")
    reader = _reader(cluster, "parquet").schema(schema)
    if first.partitions:
        reader = reader.option("basePath", first.path.rsplit("/", len(first.partitions) + 1)[0])
    return reader.load(paths)


def _is_delta(cluster: Cluster, path: str, files: list[InputFile]) -> bool:
    """Whether the path is a Delta table. Any other table's folder, or part of one, is refused."""
    markers = ",".join(listing.TABLE_MARKERS.values())
    for folder in listing.folders_above([files[0], files[-1]]):
        found = []
        with suppress(JobError), cluster.job():
            found = (
                _reader(cluster, "binaryFile")
                .load(f"{_literal(folder)}/{{{markers}}}")
                .inputFiles()
            )
        for name, marker in listing.TABLE_MARKERS.items():
            if any(PurePosixPath(file).match(marker) for file in found):
                if (
                    name == "Delta"
                    and folder.rpartition("/")[2] == path.rstrip("/").rpartition("/")[2]
                ):
                    return True
                raise listing.table_error(path, name)
    return False

"""Paths that only Hadoop can open. Spark fetches the bytes, and the usual parsers take them."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest.files import InputFile, is_visible, with_data
from tagnet_spark.ingest.frames import scan_frame
from tagnet_spark.ingest.layout import InputSpec, Layout, find_layout
from tagnet_spark.ingest.parts import PIECE_BYTES, recode
from tagnet_spark.ingest.scan import Reading, Source, scan
from tagnet_spark.ingest.structured import Parquet

Piece = tuple[Layout, int, bytes]  # a file, where Spark's split of it starts, and some bytes


def scan_through_spark(cluster: Cluster, path: str, kind: InputSpec) -> Source:
    spark = cluster.spark
    try:
        files = with_data(path, _list(_glob(path)))
        layouts = [replace(find_layout(_DriverFile(*astuple(f)), kind), file=f) for f in files]
        if all(isinstance(layout.parser, Parquet) for layout in layouts):
            frame = spark.read.parquet(*(file.path for file in files))
            return replace(scan_frame(cluster, frame, kind, path), files=files)
        return scan(
            Blocks.union([_pieces(cluster, one) for one in layouts]), _open, kind, path, files
        )
    except Py4JJavaError as error:
        cause = error.java_exception
        while cause.getCause():
            cause = cause.getCause()
        if not _java().java.lang.Class.forName("java.io.IOException").isInstance(cause):
            raise
        raise InputError(f"{path} cannot be read: {cause.getMessage()}") from error


def _pieces(cluster: Cluster, layout: Layout) -> Blocks[Piece]:
    """Batches of lines or, where rows cannot be told apart by their bytes, the whole file."""
    if isinstance(layout.parser, Parquet):
        raise InputError(
            f"{layout.file.path}: on this file system, Parquet cannot be mixed with text"
        )
    whole = layout.recode_from is not None
    text = cluster.spark.read.text(layout.file.path, wholetext=whole, lineSep="\n")
    # As binary, so that invalid UTF-8 arrives as it is.
    lines = text.selectExpr("_metadata.file_block_start as start", "cast(value as binary) as line")

    def join(batch: pa.RecordBatch) -> Iterator[Piece]:
        for start in batch["start"].unique().to_pylist():
            found = batch["line"].filter(pc.equal(batch["start"], start)).to_pylist()
            yield layout, start, found[0] if whole else b"\n".join([*found, b""])

    return Blocks.of_frame(cluster, lines).flat_map(join)


def _open(pieces: Iterable[Piece]) -> Iterator[Reading]:
    for (layout, start), group in groupby(pieces, itemgetter(0, 1)):
        assert not isinstance(layout.parser, Parquet)
        data: Iterator[bytes] = (piece for _, _, piece in group)
        if layout.recode_from:
            data = recode(_in_blocks(data), layout.recode_from)
        yield (layout.file.path, start), layout.unit, layout.parser.parse(data)


def _in_blocks(files: Iterable[bytes]) -> Iterator[bytes]:
    for data in files:
        yield from (data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES))


def _java() -> Any:
    return SparkContext._jvm


def _locate(path: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and its form of the path."""
    place = _java().org.apache.hadoop.fs.Path(path)
    return place.getFileSystem(SparkContext.getOrCreate()._jsc.hadoopConfiguration()), place


def _glob(path: str) -> list[Any]:
    filesystem, pattern = _locate(path)
    if matches := filesystem.globStatus(pattern):
        return list(matches)
    raise InputError(f"{path}: no such file or folder")


def _list(statuses: Iterable[Any]) -> Iterator[InputFile]:
    for status in statuses:
        path = status.getPath().toString()
        if status.isDirectory():
            filesystem, folder = _locate(path)
            children = filesystem.listStatus(folder)
            yield from _list(one for one in children if is_visible(one.getPath().getName()))
        else:
            yield InputFile(path, status.getLen(), status.getModificationTime() / 1000)


class _DriverFile(InputFile):
    """Opened through the driver's JVM, which is quick enough for a file's two ends."""

    def open(self) -> pa.NativeFile:
        filesystem, place = _locate(self.path)
        return pa.PythonFile(_JavaStream(filesystem.open(place), self.size), "r")


class _JavaStream(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream, self._size, self._position = stream, size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        if self._position >= self._size:
            return b""
        self._stream.seek(self._position)
        data = bytes(self._stream.readNBytes(size))
        self._position += len(data)
        return data

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()

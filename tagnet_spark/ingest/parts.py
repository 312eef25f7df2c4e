"""Cutting a file into parts for the executors, and reading a part as pieces of whole lines."""

import io
import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Any

import pyarrow as pa

from tagnet_spark.ingest import bzip2
from tagnet_spark.ingest.files import InputFile
from tagnet_spark.ingest.records import MAX_LINE_BYTES

PIECE_BYTES = 4 << 20  # parsing makes several passes over a piece, so it should stay in cache

_CODECS = {
    b"BZh": "bz2",
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ\0": "xz",
}


@dataclass(frozen=True)
class Part:
    """The rows that begin in a range of a file's bytes."""

    file: InputFile
    start: int
    stop: int


def cut(file: InputFile, count: int) -> list[Part]:
    bounds = sorted({file.size * index // count for index in range(count + 1)})
    return [Part(file, start, stop) for start, stop in pairwise(bounds)]


def compression(stream: pa.NativeFile) -> str | None:
    start = stream.read_at(6, 0)
    stream.seek(0)
    return next((name for magic, name in _CODECS.items() if start.startswith(magic)), None)


@contextmanager
def opened(file: InputFile, encoding: str | None = None) -> Iterator[IO[Any]]:
    """The whole file, decompressed. With an encoding, it is text whose lines end in line feeds."""
    with file.open() as raw:
        codec = compression(raw)
        with lzma.open(raw) if codec == "xz" else pa.input_stream(raw, codec) as stream:
            yield io.TextIOWrapper(stream, encoding) if encoding else io.BufferedReader(stream)


def read_pieces(part: Part, encoding: str | None, row_start: bytes = b"") -> Iterator[bytes]:
    """The part's lines as UTF-8, a few megabytes at a time.

    A part reads on to the first line past its end that matches `row_start`, and the next part skips
    as far. A line past the length limit is the last thing yielded, cut short but still too long.
    """
    boundary = re.compile(b"\n(?=%s)" % row_start)
    skipping, carry = part.start > 0, b""
    for offset, block in _blocks(part, encoding):
        if skipping or offset >= part.stop:
            found = boundary.search(block)
            seam = found.end() if found else block.find(b"\n") + 1
            if offset >= part.stop and (skipping or seam):
                carry += b"" if skipping else block[:seam]
                break
            if skipping:
                skipping, block = not seam, block[seam:] if seam else b""
        if end := block.rfind(b"\n") + 1:
            yield carry + memoryview(block)[:end]
            carry = b""
        carry += block[end:]
        if len(carry) > MAX_LINE_BYTES:
            break
    if carry:
        yield carry if carry.endswith(b"\n") else carry + b"\n"


def _blocks(part: Part, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """Decompressed bytes from the part's start to the file's end, and where each lot began."""
    with part.file.open() as stream:
        codec = compression(stream)
        if encoding or codec not in (None, "bz2"):  # such a file has only one part
            with opened(part.file, encoding) as whole:
                while block := whole.read(PIECE_BYTES):
                    yield 0, block.encode() if encoding else block
        elif codec:
            yield from bzip2.read_blocks(stream, part.start, part.stop)
        else:
            # Neighbouring parts must see the same blocks, to agree on the seam between them.
            for offset in range(
                -(-part.start // PIECE_BYTES) * PIECE_BYTES, part.file.size, PIECE_BYTES
            ):
                wanted = min(PIECE_BYTES, part.file.size - offset)
                if len(block := stream.read_at(wanted, offset)) < wanted:
                    raise OSError(f"it ends early, at byte {offset + len(block):,}")
                yield offset, block

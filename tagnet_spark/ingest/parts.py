"""Cutting a file into parts for the executors, and reading a part as pieces of whole lines."""

import codecs
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa
import webencodings

from tagnet_spark.ingest import bzip2
from tagnet_spark.ingest.files import InputFile
from tagnet_spark.ingest.records import MAX_LINE_BYTES

PIECE_BYTES = 2 << 20  # parsing makes several passes over a piece, so it should stay in cache

_MAGIC = {b"BZh": "bz2", b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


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
    start = stream.read_at(4, 0)
    stream.seek(0)
    return next((name for magic, name in _MAGIC.items() if start.startswith(magic)), None)


def whole_file(file: InputFile, size: int) -> Iterator[bytes]:
    """The file's decompressed bytes, from start to end."""
    with file.open() as raw, pa.input_stream(raw, compression(raw)) as stream:
        while block := stream.read(size):
            yield block


def decode(blocks: Iterable[bytes], encoding: str) -> tuple[Iterator[str], str]:
    """The text and the name of its encoding. Invalid bytes survive, to be reported by line."""
    codec = codecs.lookup(encoding)
    fallback = webencodings.Encoding(codec.name, codec)
    text, used = webencodings.iter_decode(blocks, fallback, errors="surrogateescape")
    return text, used.name


def read_pieces(part: Part, recode_from: str | None) -> Iterator[bytes]:
    """The part's lines as UTF-8, a few megabytes at a time. A recoded file has only one part."""
    if recode_from:
        return recode(whole_file(part.file, PIECE_BYTES), recode_from)
    return _whole_lines(_blocks(part), part.start, part.stop)


def recode(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """A whole file as pieces of UTF-8 whose lines end in a line feed alone."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    texts = map(newlines.decode, decode(blocks, encoding)[0])
    return _whole_lines(((0, text.encode(errors="surrogateescape")) for text in texts), 0, 1)


def _whole_lines(blocks: Iterable[tuple[int, bytes]], start: int, stop: int) -> Iterator[bytes]:
    """Regroup (offset, bytes) blocks so that each piece ends with a line break.

    A part reads on through the first line break past its end, and the next part skips as far.
    A line past the length limit is the last thing yielded, cut short but still too long.
    """
    skipping, carry = start > 0, b""
    for offset, block in blocks:
        first_end = block.find(b"\n") + 1
        if offset >= stop and (skipping or first_end):
            if not skipping:
                yield carry + block[:first_end]
            return
        if skipping:
            if not first_end:
                continue
            skipping, block = False, block[first_end:]
        if last_end := block.rfind(b"\n") + 1:
            yield carry + memoryview(block)[:last_end]
            carry = b""
        carry += block[last_end:]
        if len(carry) > MAX_LINE_BYTES:
            break
    if carry:
        yield carry + b"\n"


def _blocks(part: Part) -> Iterator[tuple[int, bytes]]:
    """Decompressed bytes from the part's start to the file's end, and where each lot began."""
    with part.file.open() as stream:
        codec = compression(stream)
        if codec == "bz2":
            blocks = bzip2.read_blocks(stream, part.start, part.stop)
        elif codec:
            blocks = ((0, block) for block in whole_file(part.file, PIECE_BYTES))
        else:
            blocks = _plain_blocks(stream, part)
        for index, (offset, block) in enumerate(blocks):
            opens_file = index == 0 and part.start == 0
            yield offset, block.removeprefix(codecs.BOM_UTF8) if opens_file else block


def _plain_blocks(stream: pa.NativeFile, part: Part) -> Iterator[tuple[int, bytes]]:
    inside = range(part.start, part.stop, PIECE_BYTES)
    beyond = range(part.stop, part.file.size, PIECE_BYTES // 32)
    for offsets in (inside, beyond):
        for offset in offsets:
            yield offset, stream.read_at(min(offsets.step, offsets.stop - offset), offset)

"""Decompressing a byte range of a bzip2 file, so that many tasks can share one file.

A bzip2 stream is a row of independent blocks. Each begins with a 48-bit mark, at any bit, and
carries its own checksum. A block wrapped as a stream of its own is decoded and verified by libbz2.
"""

import bz2
from collections.abc import Iterator
from itertools import pairwise

import pyarrow as pa

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS, _HEADER_BITS = 48, 32, 32
_TRAILER_BYTES = 11  # the end mark, a checksum and the padding to a whole byte
_OVERRUN = 4 << 20  # compressed bytes that are sure to hold the end of the range's last line


def ends_properly(stream: pa.NativeFile) -> bool:
    """Whether the file closes with a stream's trailer, which a cut-off one does not."""
    tail = stream.read_at(_TRAILER_BYTES, max(0, stream.size() - _TRAILER_BYTES))
    return any(_after_trailer(bit) == 8 * len(tail) for bit in _find(tail, _END))


def read_blocks(stream: pa.NativeFile, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """Each block from byte `start` to somewhat past `stop`, with the offset at which it begins."""
    data = stream.read_at(min(stop + _OVERRUN, stream.size()) - start, start)
    marks = sorted((bit, mark) for mark in (_BLOCK, _END) for bit in _find(data, mark))
    if start == 0 and (not marks or marks[0][0] != _HEADER_BITS):
        raise OSError("the first bzip2 block is damaged")
    if start + len(data) == stream.size():
        marks.append((8 * len(data) + _HEADER_BITS, _END))  # where one more stream would begin
    for (bit, mark), (following, _) in pairwise(marks):
        offset = start + bit // 8
        try:
            if mark == _BLOCK:
                yield offset, bz2.decompress(_as_stream(data, bit, following))
            elif following != _after_trailer(bit) + _HEADER_BITS:
                raise ValueError("no stream follows the trailer")
        except (OSError, ValueError):
            raise OSError(f"the bzip2 block at byte {offset:,} is damaged") from None


def _find(data: bytes, mark: int) -> Iterator[int]:
    """The bit positions of a mark. At any shift, its five middle bytes are whole."""
    for shift in range(8):
        middle = (mark << (8 - shift)).to_bytes(7)[1:6]
        at = 0
        while (at := data.find(middle, at + 1)) > 0:
            bit = 8 * (at - 1) + shift
            if _bits(data, bit, bit + _MARK_BITS) == mark:
                yield bit


def _bits(data: bytes, start: int, stop: int) -> int:
    number = int.from_bytes(data[start // 8 : (stop + 7) // 8]) >> (-stop % 8)
    return number & ((1 << (stop - start)) - 1)


def _after_trailer(bit: int) -> int:
    end = bit + _MARK_BITS + _CHECKSUM_BITS
    return end + -end % 8


def _as_stream(data: bytes, start: int, stop: int) -> bytes:
    """One block between a header and a trailer. A lone block's checksum is also its stream's."""
    checksum = _bits(data, start + _MARK_BITS, start + _MARK_BITS + _CHECKSUM_BITS)
    body = (_bits(data, start, stop) << _MARK_BITS | _END) << _CHECKSUM_BITS | checksum
    length = stop - start + _MARK_BITS + _CHECKSUM_BITS
    return b"BZh9" + (body << (-length % 8)).to_bytes((length + 7) // 8)

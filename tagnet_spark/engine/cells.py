"""Blocks as rows of a DataFrame.

A block's arrays cross as Arrow buffers, cut into cells that never burden the JVM's heap. One more
cell, the outline, says how the buffers fit together.
"""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

CELL_BYTES = 1 << 20
SMALL_BUFFER_BYTES = 1 << 14
"""Smaller arrays stay in the outline, since each cell has a cost of its own."""

_KEYS = ("shard", "channel", "source", "number", "cell", "cells")
SCHEMA = ", ".join([*(f"{key} int" for key in _KEYS), "data binary"])
ARROW_SCHEMA = pa.schema({**dict.fromkeys(_KEYS, pa.int32()), "data": pa.binary()})
MARKER = -1
"""The channel of a row that only says that its shard exists, so that no shard is skipped."""


class Address(NamedTuple):
    shard: int
    """Where the block belongs."""
    channel: int
    """Which of a task's inputs or outputs it is part of."""
    source: int
    """The shard that made it."""
    number: int
    """Its place among the blocks that its source made."""


def encode(blocks: Iterable[tuple[Address, Any]]) -> Iterator[pa.RecordBatch]:
    keys: list[tuple[int, ...]] = []
    data: list[memoryview] = []
    size = 0
    for address, block in blocks:
        cells = _cut(block)
        for place, cell in enumerate(cells):
            keys.append((*address, place, len(cells)))
            data.append(cell)
            if (size := size + len(cell)) >= CELL_BYTES:
                yield _batch(keys, data)
                keys, data, size = [], [], 0
    if keys:
        yield _batch(keys, data)


def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Address, Any]]:
    """Each block as soon as all its cells have come, in whatever order they do."""
    waiting: dict[Address, dict[int, pa.Buffer]] = {}
    for batch in batches:
        keys = zip(*(batch[key].to_pylist() for key in _KEYS), strict=True)
        for (*place, cell, cells), data in zip(keys, batch["data"], strict=True):
            address = Address(*place)
            if address.channel == MARKER:
                yield address, None
                continue
            waiting.setdefault(address, {})[cell] = data.as_buffer()
            if len(waiting[address]) == cells:
                yield address, _join(waiting.pop(address))
    if waiting:
        raise OSError("Spark delivered only part of a block")


def _cut(block: Any) -> list[memoryview]:
    buffers: list[memoryview] = []

    def stays_in_outline(buffer: pickle.PickleBuffer) -> bool:
        if len(raw := buffer.raw()) >= SMALL_BUFFER_BYTES:
            buffers.append(raw)
        return len(raw) < SMALL_BUFFER_BYTES

    outline = pickle.dumps(block, protocol=5, buffer_callback=stays_in_outline)
    sizes = np.array([len(buffers) + 1, len(outline), *map(len, buffers)], dtype=np.int64)
    parts = [memoryview(sizes.tobytes() + outline), *buffers]
    return [part[at : at + CELL_BYTES] for part in parts for at in range(0, len(part), CELL_BYTES)]


def _join(cells: dict[int, pa.Buffer]) -> Any:
    count = int(np.frombuffer(cells[0], np.int64, 1)[0])
    sizes = np.frombuffer(cells[0], np.int64, count, offset=8).tolist()
    header = 8 * (count + 1)
    parts = [np.empty(size, np.uint8) for size in (header + sizes[0], *sizes[1:])]
    spans = (part[at : at + CELL_BYTES] for part in parts for at in range(0, len(part), CELL_BYTES))
    for place, span in enumerate(spans):
        span[:] = np.frombuffer(cells.pop(place), np.uint8)
    return pickle.loads(parts[0][header:].data, buffers=[part.data for part in parts[1:]])


def _batch(keys: list[tuple[int, ...]], data: list[memoryview]) -> pa.RecordBatch:
    offsets = np.cumsum([0, *map(len, data)], dtype=np.int32)
    joined = data[0] if len(data) == 1 else b"".join(data)
    cells = pa.Array.from_buffers(
        pa.binary(), len(data), [None, *map(pa.py_buffer, (offsets, joined))]
    )
    return pa.record_batch([*np.array(keys, dtype=np.int32).T.copy(), cells], ARROW_SCHEMA)

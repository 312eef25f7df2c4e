"""Arrays that tasks make in parts, and that each host puts together once, in a mapped file."""

import fcntl
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tagnet_spark.core.pages import prefer_huge_pages
from tagnet_spark.methods.ranker.kernels.flat import Arrays, flatten

PIECE_BYTES = 1 << 23
ALIGNMENT = 64
OFFSETS = ("indptr", "timeline")
"""Arrays with such names count entries from 0 in each part, and are shifted when parts join.
They get 64 bits if their sum needs them."""


class Label(NamedTuple):
    """What the driver learns of a piece."""

    path: str
    part: int
    start: int
    dtype: str
    shape: tuple[int, ...]
    entries: int
    """For offsets, how many entries the piece spans."""


class Piece(NamedTuple):
    label: Label
    values: NDArray[Any]


class Placement(NamedTuple):
    """Where everything lies in the file."""

    arrays: dict[str, tuple[int, str, tuple[int, ...]]]
    """Each array's first byte, type and shape."""
    pieces: dict[Label, tuple[int, int]]
    """Each piece's first byte, and the shift of its offsets."""
    size: int


def cut(tree: Any, root: str, part: int = 0) -> Iterator[Piece]:
    """The arrays of one path are joined along their first axis, in the order of their parts."""
    for path, array in flatten(tree, root):
        if not array.ndim:
            yield Piece(Label(path, part, 0, array.dtype.str, (), 0), array)
            continue
        rows = max(1, PIECE_BYTES // (array.itemsize * max(1, prod(array.shape[1:]))))
        for start in range(0, max(1, len(array)), rows):
            values, entries = array[start : start + rows], 0
            if path.endswith(OFFSETS):
                values = array[start + 1 : start + 1 + rows] - array[start]
                entries = int(values[-1]) if len(values) else 0
            label = Label(path, part, start, values.dtype.str, values.shape, entries)
            yield Piece(label, np.ascontiguousarray(values))


def lay_out(labels: Iterable[Label]) -> Placement:
    by_path: dict[str, list[Label]] = {}
    for label in sorted(labels):
        by_path.setdefault(label.path, []).append(label)
    arrays, pieces, end = {}, {}, 0
    for path, own in by_path.items():
        first, shape, types = end, own[0].shape, {label.dtype for label in own}
        if sum(label.entries for label in own) >= 2**31:
            types.add("int64")
        dtype = np.result_type(*types).str
        # Offsets start with a 0 that no piece holds.
        leading, shift, width = int(path.endswith(OFFSETS)), 0, np.dtype(dtype).itemsize
        end += leading * width
        for label in own:
            pieces[label] = end, shift
            end, shift = end + prod(label.shape) * width, shift + label.entries
        if shape:
            shape = leading + sum(label.shape[0] for label in own), *shape[1:]
        arrays[path] = first, dtype, shape
        end += -end % ALIGNMENT
    return Placement(arrays, pieces, end + ALIGNMENT)


@contextmanager
def host_copy(name: str, layout: Placement, pieces: Iterable[Piece]) -> Iterator[Arrays]:
    """The first task on a host to ask for `name` writes the file, and the others wait and map it.

    The file lies in Spark's scratch folder, which Spark empties even if tasks are killed. A note
    in the host's temporary folder tells other executors where that is. The first task to finish
    removes both, which does not disturb those that have the file mapped.
    """
    # Workers keep freed memory for reuse, but the copy has more need of it.
    pa.system_memory_pool().release_unused()
    note_path, path = Path(tempfile.gettempdir(), f"{name}.note"), ""
    scratch = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    try:
        with open(note_path, "a+", encoding="utf-8", opener=_for_this_user) as note:
            fcntl.flock(note, fcntl.LOCK_EX)
            note.seek(0)
            try:
                arrays = _map(path := note.read(), layout)
            except FileNotFoundError:
                descriptor, path = tempfile.mkstemp(prefix=name, dir=scratch)
                with os.fdopen(descriptor, "r+b") as file:
                    _write(file, layout, pieces)
                    arrays = _map(file, layout)
                note.truncate(0)
                note.write(path)
        yield arrays
    finally:
        note_path.unlink(missing_ok=True)
        if path:
            Path(path).unlink(missing_ok=True)


def _for_this_user(path: str, flags: int) -> int:
    descriptor = os.open(path, flags | os.O_NOFOLLOW, 0o600)
    if os.fstat(descriptor).st_uid != os.getuid():
        os.close(descriptor)
        raise PermissionError(f"{path} belongs to another user")
    return descriptor


def _write(file: BinaryIO, layout: Placement, pieces: Iterable[Piece]) -> None:
    missing = dict(layout.pieces)
    file.truncate(layout.size)
    for label, values in pieces:
        first, shift = missing.pop(label)
        file.seek(first)
        widened = values.astype(layout.arrays[label.path][1], copy=False)
        file.write((widened + shift if shift else widened).data)
    if missing:
        raise OSError("Spark delivered only some of the ranker's arrays")
    file.flush()


def _map(file: str | BinaryIO, layout: Placement) -> Arrays:
    # Nothing writes to it. Copy-on-write spares numba compiling again for read-only arrays.
    memory = np.memmap(file, mode="c")
    prefer_huge_pages(memory.base)  # type: ignore[arg-type]
    return {
        path: np.ndarray(shape, dtype, memory, first)
        for path, (first, dtype, shape) in layout.arrays.items()
    }

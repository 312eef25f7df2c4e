"""Arrays of any size, sent through Spark in pieces that never burden the JVM's heap."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PIECE_BYTES = 1 << 21


class Piece(NamedTuple):
    name: str
    shape: tuple[int, ...]
    start: int
    values: NDArray[Any]


def cut(arrays: Iterable[tuple[str, NDArray[Any]]]) -> Iterator[Piece]:
    for name, array in arrays:
        cells, size = array.reshape(-1), PIECE_BYTES // array.itemsize
        for start in range(0, max(1, len(cells)), size):
            yield Piece(name, array.shape, start, cells[start : start + size])


class Assembly:
    """Puts pieces together, in whatever order they come."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}

    def add(self, piece: Piece) -> None:
        if piece.name not in self.arrays:
            self.arrays[piece.name] = np.empty(piece.shape, piece.values.dtype)
        cells = self.arrays[piece.name].reshape(-1)
        cells[piece.start : piece.start + len(piece.values)] = piece.values

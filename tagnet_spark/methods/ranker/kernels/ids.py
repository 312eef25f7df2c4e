"""Ids as plain arrays, so that they are shared and stored as the index is."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes, Integers, Longs
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.names import decode_ids
from tagnet_spark.methods.ranker.kernels.corpus import Hashes, scramble

UNKNOWN = -1


class Ids(NamedTuple):
    """Id `i` is `text[indptr[i]:indptr[i + 1]]`. Offsets have 64 bits, as ids can pass 2 GiB."""

    indptr: Longs
    text: NDArray[np.uint8]

    @classmethod
    def of(cls, ids: pa.Array) -> Self:
        wide = ids.cast(pa.large_binary())
        _, bounds, text = wide.buffers()
        indptr = np.frombuffer(bounds, np.int64, len(wide) + 1, 8 * wide.offset)
        used = np.frombuffer(text or b"", np.uint8)[indptr[0] : indptr[-1]]
        return cls(indptr - indptr[0], used.copy())

    @property
    def total(self) -> int:
        return len(self.indptr) - 1

    def arrow(self) -> pa.Array:
        """Without a copy."""
        return pa.LargeStringArray.from_buffers(self.total, *map(pa.py_buffer, self))

    def decode(self, numbers: Integers, repeats: Integers | None = None) -> pa.Array:
        """A column as `decode_ids` makes it, of the type that users' tables have."""
        column = decode_ids(self.arrow(), numbers, repeats)
        used = column.dictionary.cast(pa.string())
        return pa.DictionaryArray.from_arrays(column.indices, used, safe=False)

    def hashes(self) -> Hashes:
        sums = np.empty(self.total, dtype=np.uint64)
        _hash(self, sums)
        return scramble(sums)

    def find(self, names: Sequence[str], start: int = 0, stop: int | None = None) -> Codes:
        """Each name's number within a sorted range of the ids, or `UNKNOWN`."""
        spelt = pa.array([name.encode(errors="surrogatepass") for name in names], pa.binary())
        numbers = np.full(len(names), UNKNOWN, dtype=np.int32)
        _search(self, start, self.total if stop is None else stop, Ids.of(spelt), numbers)
        return numbers

    def find_either(self, names: Sequence[str], public: int) -> Codes:
        """Each name's number among the first `public` ids or among the personal ones after them."""
        return np.maximum(self.find(names, 0, public), self.find(names, public))


class Vocabulary(NamedTuple):
    """The corpus's ids in order. After them, in order again, those of `Personal` alone."""

    user: Ids
    tag: Ids
    doc: Ids
    """Only the corpus's: no other document is ever named."""


@entry
def _hash(ids: Ids, sums: NDArray[np.uint64]) -> None:
    """FNV-1a."""
    for number in range(len(sums)):
        total = np.uint64(0xCBF29CE484222325)
        for byte in ids.text[ids.indptr[number] : ids.indptr[number + 1]]:
            total = (total ^ byte) * np.uint64(0x100000001B3)
        sums[number] = total


@entry
def _search(ids: Ids, start: int, stop: int, names: Ids, numbers: Codes) -> None:
    for asked in range(len(numbers)):
        name, low, high = names.text[names.indptr[asked] : names.indptr[asked + 1]], start, stop
        while low < high:
            middle = (low + high) // 2
            other, at = ids.text[ids.indptr[middle] : ids.indptr[middle + 1]], 0
            while at < min(len(name), len(other)) and name[at] == other[at]:
                at += 1
            if at == len(name) == len(other):
                numbers[asked] = middle
                break
            if at == len(other) or (at < len(name) and other[at] < name[at]):
                low = middle + 1
            else:
                high = middle

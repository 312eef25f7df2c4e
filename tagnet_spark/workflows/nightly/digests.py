"""A 64-bit digest of each suggestion's user, tag and document, which stands for all three.

Comparing digests is several times faster than matching ids, and they name no document that may
since have been deleted. They are stored, so this definition is part of the format.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.jit import kernel

_Hashes = NDArray[np.uint64]


def digests(lists: pa.Table) -> Longs:
    """The three columns are dictionaries, so each distinct id is hashed once."""
    total = np.zeros(len(lists), dtype=np.uint64)
    for name in ("user", "tag", "doc"):
        coded = lists[name].combine_chunks()
        ids = coded.dictionary.cast(pa.large_binary())
        _, offsets, text = ids.buffers()
        bounds = np.frombuffer(offsets, np.int64)[ids.offset :][: len(ids) + 1]
        hashes = _fnv1a(bounds, np.frombuffer(text or b"", np.uint8))
        total = _mix(total + hashes[np.asarray(coded.indices.fill_null(len(ids)))])
    return total.view(np.int64)


@kernel
def _fnv1a(bounds: Longs, text: NDArray[np.uint8]) -> _Hashes:
    """The hash of each id, and then a zero that stands for null."""
    hashes = np.zeros(len(bounds), dtype=np.uint64)
    for at in range(len(bounds) - 1):
        value = np.uint64(0xCBF29CE484222325)
        for byte in text[bounds[at] : bounds[at + 1]]:
            value = (value ^ byte) * np.uint64(0x100000001B3)
        hashes[at] = value
    return hashes


def _mix(values: _Hashes) -> _Hashes:
    """SplitMix64's finaliser. Without it, a tag and a document could swap places unnoticed."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)

"""Arrays whose memory the system provides page by page."""

import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def lazy_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Only the pages in use take memory. `np.zeros` touches them all if it reuses freed memory."""
    memory = mmap.mmap(-1, max(1, size * np.dtype(dtype).itemsize), mmap.MAP_PRIVATE)
    prefer_huge_pages(memory)
    return np.ndarray(size, dtype, memory)


def prefer_huge_pages(memory: mmap.mmap) -> None:
    """They speed up look-ups, but only Linux has them."""
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)

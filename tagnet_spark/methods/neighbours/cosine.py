"""The exact top-k cosine join of binary vectors, one block of candidates at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs, find, renumber
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import Ranked, insert_top_k, ranked_rows
from tagnet_spark.corpus.sets import Holdings, Sets


class Candidates(NamedTuple):
    """A block of holdings, indexed by document."""

    keys: Longs
    sizes: Longs
    docs: Codes
    holders: Sets
    """For each of `docs`, positions in `keys`."""


def index_candidates(holdings: Holdings) -> Candidates:
    docs, local = renumber(holdings.docs.items)
    holders = Sets(holdings.docs.indptr, local).transpose(len(docs))
    return Candidates(holdings.keys, holdings.docs.sizes(), docs, holders)


def nearest(targets: Holdings, blocks: Iterable[Candidates], k: int) -> Ranked:
    """The keys and cosines of each target's `k` most similar candidates of other users."""
    keys = np.empty((len(targets.keys), k), dtype=np.int64)
    squares = np.zeros((len(targets.keys), k))
    sizes = np.zeros(len(targets.keys), dtype=np.int64)
    docs, local = renumber(targets.docs.items)
    for block in blocks:
        in_block = find(block.docs, docs).astype(np.int32)[local]
        _scan(targets.keys, Sets(targets.docs.indptr, in_block), block, keys, squares, sizes)
    return ranked_rows(keys, np.sqrt(squares), sizes)


@kernel(error_model="numpy")
def _scan(
    target_keys: Longs, docs: Sets, block: Candidates, keys: Longs, squares: Floats, sizes: Longs
) -> None:
    """Merge one block into the best so far. Pairs exist only as one reused row of counters."""
    shared = np.zeros(len(block.keys), dtype=np.int32)
    touched = np.empty(len(block.keys) + 1, dtype=np.int32)
    for target in range(len(target_keys)):
        own = docs.items[docs.indptr[target] : docs.indptr[target + 1]]
        best_keys, best = keys[target], squares[target]
        for other in touched[: count_shared(own, block.holders, shared, touched)]:
            # One division of exact integers, so equal cosines are equal to the last bit.
            square = float(shared[other]) * shared[other] / (len(own) * block.sizes[other])
            shared[other] = 0
            if square >= best[-1] and block.keys[other] >> 32 != target_keys[target] >> 32:
                sizes[target] = insert_top_k(
                    best_keys, best, sizes[target], block.keys[other], square
                )


@kernel
def count_shared(docs: Codes, holders: Sets, shared: Codes, touched: Codes) -> int:
    """Add to `shared` how many of `docs` each set holds; a negative document is held by none.

    Lists the sets reached in `touched`, which needs one spare cell, and returns how many they are.
    """
    count = 0
    for doc in docs:
        if doc >= 0:
            for holder in holders.items[holders.indptr[doc] : holders.indptr[doc + 1]]:
                # Written without a branch, which the processor could not predict.
                touched[count] = holder
                count += shared[holder] == 0
                shared[holder] += 1
    return count

"""The exact top-k cosine join of binary vectors, one block of candidates at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs, Mask, find, pack, renumber, starts_run
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import Ranked, insert_top_k, ranked_rows
from tagnet_spark.corpus.sets import Holdings, Sets

HUB_FACTOR = 4.0
"""A hub has more holders than this times the root of the number of candidates."""
MOST_HUBS = 63


class Candidates(NamedTuple):
    """A block of holdings, indexed by document."""

    keys: Longs
    sizes: Longs
    docs: Codes
    holders: Sets
    """For each of `docs`, positions in `keys`. A hub leaves out those that are outranked."""
    hub_bits: Longs
    """For each of `docs`, a bit of its own if it is a hub, and otherwise 0."""
    unlisted_hubs: Longs
    """For each holding, the bits of the hubs that it holds and that do not list it."""


def index_candidates(holdings: Holdings, k: int) -> Candidates:
    """An index that gives the exact `k` nearest.

    A *hub* is a document with so many holders that visiting them all would be quadratic.
    """
    docs, local = renumber(holdings.docs.items)
    sets, sizes = Sets(holdings.docs.indptr, local), holdings.docs.sizes()
    counts = np.bincount(local, minlength=len(docs))
    [hubs] = np.nonzero(counts > HUB_FACTOR * np.sqrt(len(sizes)))
    hubs = hubs[np.argsort(-counts[hubs], kind="stable")[:MOST_HUBS]]
    bits, unlisted = np.zeros(len(docs), dtype=np.int64), np.zeros(len(sizes), dtype=np.int64)
    if len(hubs):
        bits[hubs] = 1 << np.arange(len(hubs))
        held = np.bitwise_or.reduceat(bits[local], sets.indptr[:-1])
        unlisted = held * _outranked(held, sizes, holdings.owners(), k)
        sets = sets.filter(np.repeat(unlisted, sizes) & bits[local] == 0)
    return Candidates(holdings.keys, sizes, docs, sets.transpose(len(docs)), bits, unlisted)


def _outranked(hubs: Longs, sizes: Longs, owners: Codes, k: int) -> Mask:
    """Whether over `k` users hold the same hubs in smaller or earlier sets.

    Such a set cannot be among the `k` nearest of a target that shares only hubs with it. One more
    than `k` are needed, since one of those users may own the target.
    """
    order = np.lexsort((sizes, hubs))
    starts = starts_run(hubs[order])
    kind = np.cumsum(starts) - 1
    is_new_user = np.zeros(len(order), dtype=np.bool_)
    is_new_user[np.unique(pack(kind, owners[order]), return_index=True)[1]] = True
    before: Longs = np.cumsum(is_new_user) - is_new_user
    outranked = np.empty(len(order), dtype=np.bool_)
    outranked[order] = before - before[starts][kind] > k
    return outranked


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
        hubs = 0
        for doc in own:
            hubs |= block.hub_bits[doc] if doc >= 0 else 0
        for other in touched[: count_shared(own, block.holders, shared, touched)]:
            uncounted = hubs & block.unlisted_hubs[other] if hubs else 0
            while uncounted:
                shared[other] += 1
                uncounted &= uncounted - 1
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

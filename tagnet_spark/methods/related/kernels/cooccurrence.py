"""Each document's nearest documents, by the baskets that they share.

A basket is a group or a library. Two documents' similarity is the sum of the weights of the baskets
that hold both, times a factor for each of the two.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Integers, Longs, Mask, find, run_bounds, spans
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import Ranked, insert_top_k, ranked_rows, round_score
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.sets import Sets

LARGEST_BASKET = 2000
"""A basket costs the square of its size, so a larger one is cut to its newest documents."""


class Memberships(NamedTuple):
    """A row for each document in each basket."""

    doc: Codes
    basket: Longs
    weight: Floats
    """The basket's."""

    def take(self, which: Mask | Integers | slice) -> "Memberships":
        return Memberships(self.doc[which], self.basket[which], self.weight[which])


class Profiles(NamedTuple):
    """Some documents, and all the baskets that hold them."""

    docs: Codes
    factors: Floats
    held_in: Sets
    """For each of `docs`, positions in `baskets`."""
    baskets: Longs
    weights: Floats

    def take(self, which: Integers) -> "Profiles":
        held_in = self.held_in.take(which)
        used, positions = np.unique_inverse(held_in.items)
        held_in = Sets(held_in.indptr, positions.astype(np.int32))
        return Profiles(
            self.docs[which], self.factors[which], held_in, self.baskets[used], self.weights[used]
        )

    def total_weights(self) -> Floats:
        return np.add.reduceat(self.weights[self.held_in.items], self.held_in.indptr[:-1])


class Contents(NamedTuple):
    """Profiles turned round: for each basket, positions in `docs`."""

    docs: Codes
    factors: Floats
    baskets: Longs
    members: Sets

    @staticmethod
    def of(profiles: Profiles) -> "Contents":
        members = profiles.held_in.transpose(len(profiles.baskets))
        return Contents(profiles.docs, profiles.factors, profiles.baskets, members)


def groups_and_libraries(rows: Rows) -> Rows:
    return rows.tagged().with_untagged(rows.posts())


def memberships(rows: Rows, power: float) -> Memberships:
    """From canonical rows, with a basket for each (user, tag) that weighs its size to `-power`."""
    bounds = run_bounds(rows.group)
    sizes = np.diff(bounds).clip(max=LARGEST_BASKET)
    if sizes.sum() < len(rows):
        newest_first = np.lexsort((-rows.time, rows.group))
        rows = rows[newest_first[spans(bounds[:-1], bounds[:-1] + sizes)]]
    return Memberships(rows.doc, rows.group, np.repeat(sizes.astype(np.float64) ** -power, sizes))


def profiles(pieces: Iterable[Memberships]) -> Profiles:
    """Baskets are put in order, so that no sum depends on how the pieces were cut."""
    whole = Memberships(*map(np.concatenate, zip(*pieces, strict=True)))
    whole = whole.take(np.lexsort((whole.basket, whole.doc)))
    baskets, first, positions, _ = np.unique_all(whole.basket)
    bounds = run_bounds(whole.doc)
    docs, held_in = whole.doc[bounds[:-1]], Sets(bounds, positions.astype(np.int32))
    return Profiles(docs, np.ones(len(docs)), held_in, baskets, whole.weight[first])


def nearest(targets: Profiles, blocks: Iterable[Contents], k: int) -> Ranked:
    """The codes and similarities of the `k` other documents that are nearest to each target."""
    shape = len(targets.docs), k
    docs, scores, sizes = np.empty(shape, np.int64), np.zeros(shape), np.zeros(shape[0], np.int64)
    for block in blocks:
        _scan(targets, find(block.baskets, targets.baskets), block, docs, scores, sizes)
    return ranked_rows(docs, scores, sizes)


@kernel
def _scan(
    targets: Profiles, in_block: Longs, block: Contents, docs: Longs, scores: Floats, sizes: Longs
) -> None:
    """Merge one block into the best so far. Pairs exist only as one reused row of sums."""
    held_in, members = targets.held_in, block.members
    shared = np.zeros(len(block.docs))
    touched = np.empty(len(block.docs) + 1, dtype=np.int32)
    for target in range(len(targets.docs)):
        count = 0
        for basket in held_in.items[held_in.indptr[target] : held_in.indptr[target + 1]]:
            there = in_block[basket]
            if there >= 0:
                for other in members.items[members.indptr[there] : members.indptr[there + 1]]:
                    touched[count] = other
                    count += shared[other] == 0
                    shared[other] += targets.weights[basket]
        best_docs, best = docs[target], scores[target]
        for other in touched[:count]:
            score = round_score(shared[other] * targets.factors[target] * block.factors[other])
            shared[other] = 0
            if score >= best[-1] and block.docs[other] != targets.docs[target]:
                doc = int(block.docs[other])
                sizes[target] = insert_top_k(best_docs, best, sizes[target], doc, score)

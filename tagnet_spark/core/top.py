"""Keeping the best few of many scores. Of equal scores, the lower id wins."""

import sys
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Integers, Longs, spans
from tagnet_spark.core.jit import kernel

SCORE_SCALE = 1e12


class Ranked(NamedTuple):
    """Target `i`'s choices are at `indptr[i]:indptr[i + 1]`, best first."""

    indptr: Longs
    ids: Longs
    scores: Floats

    def sizes(self) -> Longs:
        return np.diff(self.indptr)

    def ranks(self) -> Codes:
        """Each choice's place in its list, from 1."""
        sizes = self.sizes()
        return spans(np.ones_like(sizes), sizes + 1).astype(np.int32)

    def take(self, which: Integers, top: int = sys.maxsize) -> "Ranked":
        """The choices of some targets, cut to the first `top`."""
        starts = self.indptr[which]
        sizes = (self.indptr[which + 1] - starts).clip(max=top)
        kept = spans(starts, starts + sizes)
        return Ranked(np.append(0, np.cumsum(sizes)), self.ids[kept], self.scores[kept])


def ranked_rows(ids: Longs, scores: Floats, sizes: Longs) -> Ranked:
    """From tables with one row per target, of which the first `sizes` cells are filled."""
    filled = np.arange(ids.shape[1]) < sizes[:, None]
    return Ranked(np.append(0, np.cumsum(sizes)), ids[filled], scores[filled])


@kernel
def round_score(score: float) -> float:
    """Round off the error of summing, so that scores that are equal on paper tie."""
    return float(np.rint(score * SCORE_SCALE) / SCORE_SCALE)


@kernel
def insert_top_k(ids: Longs, scores: Floats, size: int, candidate: int, score: float) -> int:
    """Insert a candidate among the first `size` entries, best first; return the new size.

    Once the arrays are full the worst entry drops out. Candidates mostly arrive in order or lose
    at once, which suits insertion better than a heap.
    """
    place = size
    while place > 0 and (
        score > scores[place - 1] or (score == scores[place - 1] and candidate < ids[place - 1])
    ):
        if place < len(ids):
            ids[place], scores[place] = ids[place - 1], scores[place - 1]
        place -= 1
    if place < len(ids):
        ids[place], scores[place] = candidate, score
    return min(size + 1, len(ids))

"""Summing posts into charts. A vote is one integer, so that grouping is a plain, fast sort.

From its high bits to its low, a vote holds a document, a chart and a weight. Chart 0 is the overall
one, and the others are those of the common tags, in order.
"""

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs, Mask, renumber, run_bounds
from tagnet_spark.core.jit import kernel
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.methods.baselines.kernels.popularity import RESOLUTION, Decay

CHART_BITS, WEIGHT_BITS = 10, 21
DOC_SHIFT = CHART_BITS + WEIGHT_BITS
_TOTAL_BITS = 63 - CHART_BITS


def cast_votes(rows: Rows, tags: Codes, decay: Decay) -> Longs:
    """Sorted. Each post votes overall, and each row under one of `tags` in that tag's chart."""
    chart_of = np.zeros(max(rows.tag.max(initial=0), tags.max(initial=0)) + 2, np.int16)
    chart_of[tags] = np.arange(1, len(tags) + 1)
    charts, (docs, local_docs) = chart_of[rows.tag], renumber(rows.doc)
    posts, filed = (
        _earliest_rows(rows.user, local_docs, rows.time, len(docs)),
        np.flatnonzero(charts),
    )
    voters = np.append(posts, filed)
    votes = rows.doc[voters].astype(np.int64) << DOC_SHIFT
    votes |= (decay.weights(rows.time[voters]) / RESOLUTION).astype(np.int64)
    votes[len(posts) :] |= charts[filed].astype(np.int64) << WEIGHT_BITS
    votes.sort()
    return votes


def leaders(
    votes: Longs, allowed: Mask, first_doc: int, length: int
) -> tuple[Longs, Longs, Floats]:
    """The chart, document and score of each chart's best `length` and of any that tie with them.

    `allowed` is for the documents from `first_doc` on.
    """
    votes = np.sort(votes[allowed[(votes >> DOC_SHIFT) - first_doc]])
    starts = run_bounds(votes >> WEIGHT_BITS)[:-1]
    totals = np.add.reduceat(votes & (1 << WEIGHT_BITS) - 1, starts)
    docs, charts = np.divmod(votes[starts] >> WEIGHT_BITS, 1 << CHART_BITS)
    keys = charts << _TOTAL_BITS | totals
    ordered, sizes = np.sort(keys), np.bincount(charts)
    least = ordered[(np.cumsum(sizes) - sizes.clip(1, length)).clip(min=0)]
    kept = np.flatnonzero(keys >= least[charts])
    return charts[kept], docs[kept], totals[kept] * RESOLUTION


@kernel
def _earliest_rows(users: Codes, docs: Codes, times: Longs, width: int) -> Longs:
    """The position of each post's earliest row, among rows that are in the order of their users."""
    found, slots = np.empty(len(users), np.int64), np.full(width, -1, np.int64)
    count = users_first = 0
    for row in range(len(users)):
        if row and users[row] != users[row - 1]:
            users_first = count
        slot = slots[docs[row]]
        if slot < users_first:
            slots[docs[row]], found[count] = count, row
            count += 1
        elif times[row] < times[found[slot]]:
            found[slot] = row
    return found[:count]

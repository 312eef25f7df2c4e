"""From chosen neighbours to lists of documents."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Codes, Floats, Longs, Mask, run_bounds, unpack
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import Ranked, insert_top_k, round_score
from tagnet_spark.corpus.names import Names, decode_ids
from tagnet_spark.corpus.sets import Holdings, Sets

BATCH_ROWS = 1 << 20
LONG_LIST = 500


class Lists(NamedTuple):
    """The suggested documents for some (user, tag) keys."""

    keys: Longs
    docs: Ranked


def lists_table(lists: Lists, names: Names) -> pa.Table:
    user, tag = unpack(lists.keys)
    sizes = lists.docs.sizes()
    return pa.table(
        {
            "user": decode_ids(names.user, user, sizes),
            "tag": decode_ids(names.tag, tag, sizes),
            "rank": lists.docs.ranks(),
            "doc": decode_ids(names.doc, lists.docs.ids),
            "score": lists.docs.scores,
        }
    )


def vote(
    keys: Longs,
    chosen: Ranked,
    sets: Sets,
    libraries: Holdings,
    top: int,
    allowed: Mask | None = None,
) -> Iterator[Lists]:
    """Score each document by the sum of the scores of the chosen sets that hold it.

    `chosen` has positions in `sets` for each key. A list skips its owner's library, and what is
    not `allowed`, before it is cut to `top`. The lists come in batches of bounded size.
    """
    if allowed is not None:
        sets = sets.filter(allowed[sets.items])
    reach = np.append(0, np.cumsum(sets.sizes()[chosen.ids]))
    room = np.diff(reach[chosen.indptr]).clip(max=top)
    library = np.searchsorted(libraries.owners(), unpack(keys)[0])
    width = int(max(sets.items.max(initial=0), libraries.docs.items.max(initial=0))) + 1
    bounds = run_bounds(np.cumsum(room) // BATCH_ROWS)
    for start, end in pairwise(bounds):
        batch = chosen.take(np.arange(start, end))
        docs = _vote(batch, sets, libraries.docs, library[start:end], room[start:end], width)
        yield Lists(keys[start:end], docs)


@kernel
def _vote(
    chosen: Ranked, sets: Sets, libraries: Sets, library: Longs, room: Longs, width: int
) -> Ranked:
    indptr = np.zeros(len(room) + 1, dtype=np.int64)
    docs, scores = np.empty(room.sum(), dtype=np.int64), np.empty(room.sum())
    totals = np.zeros(width)
    touched = np.empty(width + 1, dtype=np.int32)
    in_library = np.full(width, -1, dtype=np.int32)
    for target in range(len(room)):
        owner = library[target]
        if target == 0 or owner != library[target - 1]:
            for doc in libraries.items[libraries.indptr[owner] : libraries.indptr[owner + 1]]:
                in_library[doc] = owner
        count = 0
        for choice in range(chosen.indptr[target], chosen.indptr[target + 1]):
            neighbour = chosen.ids[choice]
            for doc in sets.items[sets.indptr[neighbour] : sets.indptr[neighbour + 1]]:
                touched[count] = doc
                count += totals[doc] == 0
                totals[doc] += chosen.scores[choice]
        start, size = indptr[target], 0
        best_docs, best = docs[start : start + room[target]], scores[start : start + room[target]]
        reached = touched[:count]
        if room[target] > LONG_LIST:
            reached = _best_first(reached, totals)
        for doc in reached:
            if in_library[doc] != owner:
                size = insert_top_k(best_docs, best, size, doc, round_score(totals[doc]))
            totals[doc] = 0
        indptr[target + 1] = start + size
    return Ranked(indptr, docs[: indptr[-1]], scores[: indptr[-1]])


@kernel
def _best_first(docs: Codes, totals: Floats) -> Codes:
    """Insertion into a long list is quadratic, unless the documents come nearly in order."""
    return docs[np.argsort(-totals[docs], kind="mergesort")]

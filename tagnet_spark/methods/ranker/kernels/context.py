"""What is true of a query as a whole: when its seeds were saved, and how typical they are."""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import step
from tagnet_spark.methods.ranker.kernels.accumulator import Accumulator
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, TAG_NORM, Index
from tagnet_spark.methods.ranker.kernels.neighbours import profile_length
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.workspace import SEASON_BITS, Query, Workspace

BLUR = 6
"""A date also counts, less and less, for this many eras or seasons on either side."""


@step
def fill_calendar(work: Workspace, seeds: Codes) -> None:
    by_era, by_season = work.calendar
    for spread in (by_era, by_season):
        for at in range(len(spread)):
            spread[at] = 0
    share = f32(1 / max(1, len(seeds)))
    for seed in seeds:
        if work.post_of[seed]:
            era = np.int64(work.era_of[seed])
            _blur(by_era, era, share)
            _blur(by_season, era >> SEASON_BITS, share)


@step
def fill_context(
    index: Index, work: Workspace, tags: Accumulator, query: Query, size: int, library: Codes
) -> None:
    out, share = work.context, 1 / max(1, len(query.seeds))
    for signal in range(len(out)):
        out[signal] = 0
    out[Signal.QUERY_SIZE], out[Signal.QUERY_LIBRARY_SIZE] = size, len(library)
    out[Signal.QUERY_ANONYMOUS] = query.anonymous
    out[Signal.QUERY_COHERENCE] = profile_length(tags) * share
    out[Signal.QUERY_IDLE] = max(0, index.present - query.newest)
    if len(library) and not query.anonymous:
        out[Signal.QUERY_OWNER_AGE] = max(0, index.present - work.era_of[library[0]])
        out[Signal.QUERY_OWNER_IDLE] = max(0, index.present - work.era_of[library[-1]])
    if query.tag >= 0:
        out[Signal.QUERY_TAGGED] = 1
        indptr = index.tag_groups.indptr
        out[Signal.QUERY_TAG_GROUPS] = indptr[query.tag + 1] - indptr[query.tag]
    for seed in query.seeds:
        holders, post = max(1, index.doc_facts[seed, HOLDERS]), work.post_of[seed] - 1
        # The count behind the tag's weight in the seed's profile, less the owner's own use.
        others = -int(post >= 0 and query.public[post])
        for at in range(index.doc_tags.indptr[seed], index.doc_tags.indptr[seed + 1]):
            if index.doc_tags.items[at] == query.tag:
                weight = index.doc_tags.weights[at] * index.doc_facts[seed, TAG_NORM]
                others += int(weight / index.tag_rarity[query.tag] + 0.5)
        out[Signal.QUERY_TAG_AGREEMENT] += share * max(0, others) / holders
        out[Signal.QUERY_POPULARITY] += share * np.log(holders)
        if post >= 0:
            out[Signal.QUERY_SPAN] = max(out[Signal.QUERY_SPAN], query.newest - work.era_of[seed])


@step
def _blur(spread: Float32s, centre: np.int64, share: f32) -> None:
    for at in range(max(0, int(centre) - BLUR), min(len(spread), int(centre) + BLUR + 1)):
        spread[at] += share / f32(1 + abs(at - centre))

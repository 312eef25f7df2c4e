"""What is true of a query as a whole: when its seeds were saved, and how typical they are."""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.jit import step
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import ERAS, FIRST_ERA, HOLDERS, TAG_NORM, Index
from tagnet_spark.methods.ranker.kernels.neighbours import profile_length
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.workspace import SEASON_BITS, Query, Search, Workspace

BLUR = 6
"""A date also counts, less and less, for this many eras or seasons on either side."""


@step
def fill_calendar(index: Index, work: Workspace, query: Query) -> None:
    by_era, by_season, later, span = work.calendar
    for spread in (by_era, by_season, later):
        for at in range(len(spread)):
            spread[at] = 0
    first, last, share = ERAS, 0, f32(1 / max(1, len(query.seeds)))
    for seed in query.seeds:
        if work.post_of[seed]:
            era = work.era_of[seed]
            first, last = min(first, era), max(last, era)
            _blur(by_era, era, share)
            _blur(by_season, era >> SEASON_BITS, share)
            later[era >> SEASON_BITS] += share
    total = f32(0)
    for season in range(len(later) - 1, -1, -1):
        later[season], total = total + later[season] / f32(2), total + later[season]
    span[0], span[1] = min(first, last), max(first, last)


@step
def fill_context(index: Index, work: Workspace, search: Search, query: Query) -> None:
    out, span, share = work.context, work.calendar.span, 1 / max(1, len(query.seeds))
    for signal in range(len(out)):
        out[signal] = 0
    out[Signal.QUERY_LIBRARY_SIZE] = query.library_size
    out[Signal.QUERY_COHERENCE] = profile_length(search.tags) * share
    out[Signal.QUERY_SPAN] = span[1] - span[0]
    out[Signal.QUERY_AGE] = max(0, index.present - span[1])
    if query.tag >= 0:
        out[Signal.QUERY_TAGGED] = 1
        indptr = index.tag_groups.indptr
        out[Signal.QUERY_TAG_GROUPS] = indptr[query.tag + 1] - indptr[query.tag]
    for seed in query.seeds:
        holders, post = max(1, index.doc_facts[seed, HOLDERS]), work.post_of[seed] - 1
        counted = post >= 0 and query.libraries.public[post]
        others = max(0, _times_tagged(index, seed, query.tag) - counted)
        out[Signal.QUERY_TAG_SHARED] += share * (others > 0)
        out[Signal.QUERY_TAG_AGREEMENT] += share * others / holders
        out[Signal.QUERY_POPULARITY] += share * np.log(holders)
        out[Signal.QUERY_SINGLETS] += share * (holders == 1)
        if post >= 0:
            lag = max(0, work.era_of[seed] - index.doc_facts[seed, FIRST_ERA])
            out[Signal.QUERY_FIRST_TO_SAVE] += share * (lag == 0)
            out[Signal.QUERY_LAG] += share * np.log1p(lag)


@step
def _blur(spread: Float32s, centre: int, share: f32) -> None:
    for at in range(max(0, centre - BLUR), min(len(spread), centre + BLUR + 1)):
        spread[at] += share / f32(1 + abs(at - centre))


@step
def _times_tagged(index: Index, doc: int, tag: np.int64) -> int:
    """The count behind a weight in the document's profile."""
    indptr, items, weights = index.doc_tags
    for at in range(indptr[doc], indptr[doc + 1]):
        if items[at] == tag:
            return int(weights[at] * index.doc_facts[doc, TAG_NORM] / index.tag_rarity[tag] + 0.5)
    return 0

"""What is worked out once from an owner's library, and then serves all of their queries."""

from enum import IntEnum

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import step
from tagnet_spark.core.lanes import LANES, load, splat, with_lane
from tagnet_spark.methods.ranker.kernels.accumulator import (
    add_one,
    clear,
    freeze,
    length,
    open_rows,
    scale,
)
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Seconds
from tagnet_spark.methods.ranker.kernels.dates import add_blurred
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.ranker.kernels.ordering import order, search_sorted
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    GroupLane,
    Owner,
    Query,
    TagLane,
    UserLane,
    Workspace,
)


def _library_lanes(lanes: type[IntEnum]) -> list[bool]:
    return [name.startswith("LIBRARY") for name in [*lanes.__members__, *[""] * LANES][:LANES]]


_KEPT = np.array([*map(_library_lanes, (GroupLane, UserLane, TagLane, Signal))], dtype=np.float32)


@step
def mark(owner: Owner, era_ends: Seconds, saved: Codes, times: Seconds, barred: Codes) -> None:
    for era in range(len(owner.active)):
        owner.active[era] = 0
    for post, doc in enumerate(saved):
        era = search_sorted(era_ends, times[post])
        owner.saved_in[doc] = era + 1
        add_blurred(owner.active, era, f32(1 / len(saved)))
    for doc in barred:
        owner.barred[doc] = True


@step
def forget(work: Workspace, saved: Codes, barred: Codes) -> None:
    for accumulator in (work.groups, work.users, work.tags, work.docs):
        clear(accumulator)
    for doc in saved:
        work.owner.saved_in[doc] = 0
    for doc in barred:
        work.owner.barred[doc] = False


@step
def fill_library_lanes(index: Index, work: Workspace, library: Query) -> None:
    """From the library's own search and blend."""
    corpus, groups, users, tags, docs = index.corpus, work.groups, work.users, work.tags, work.docs
    seeds = f32(len(library.seeds))
    for row in open_rows(groups):
        group, shared = groups.keys[row], groups.sums[row, GroupLane.SHARED]
        groups.sums[row, GroupLane.LIBRARY_SHARED] = shared
        if corpus.group_user[group] == library.owner and not library.anonymous:
            use = with_lane(splat(0), TagLane.LIBRARY_USE, shared / seeds)
            add_one(tags, corpus.group_tag[group], use)
    for row in open_rows(users):
        size = f32(corpus.timeline[users.keys[row] + 1] - corpus.timeline[users.keys[row]])
        cosine = users.sums[row, UserLane.SHARED] / np.sqrt(size * seeds)
        users.sums[row, UserLane.LIBRARY_COSINE] = cosine
        users.sums[row, UserLane.LIBRARY_SQUARED_COSINE] = cosine * cosine
        users.sums[row, UserLane.LIBRARY_RECENT_WALK] = users.sums[row, UserLane.RECENT_WALK]
        users.sums[row, UserLane.LIBRARY_NEIGHBOUR] = 1

    recent_length = length(tags, TagLane.RECENT)
    for row in open_rows(tags):
        tags.sums[row, TagLane.LIBRARY_TOTAL] = tags.sums[row, TagLane.TOTAL]
        tags.sums[row, TagLane.LIBRARY_RELATED] = tags.sums[row, TagLane.RELATED]
        tags.sums[row, TagLane.LIBRARY_RECENT] = tags.sums[row, TagLane.RECENT] / recent_length
    for row in open_rows(docs):
        docs.sums[row, Signal.LIBRARY_BLEND] += work.sorting.scores[row]
        docs.sums[row, Signal.LIBRARY_GROUP_WALK] = docs.sums[row, Signal.GROUP_WALK]
        docs.sums[row, Signal.LIBRARY_NEAR_IN_ORDER] = docs.sums[row, Signal.SESSION_NEAR_IN_ORDER]

    favourites = work.owner.favourites
    best = work.sorting.rows[: order(work.sorting, docs, len(favourites))]
    for place in range(len(favourites)):
        favourites[place] = docs.keys[best[place]] if place < len(best) else NONE
    work.context[Signal.QUERY_LIBRARY_SIZE] = library.size
    work.context[Signal.QUERY_LIBRARY_POPULARITY] = work.context[Signal.QUERY_POPULARITY]
    work.context[Signal.QUERY_OWNER_IDLE] = max(0, index.present - library.newest)


@step
def keep_library_lanes(work: Workspace) -> None:
    for kind, accumulator in enumerate((work.groups, work.users, work.tags, work.docs)):
        scale(accumulator, load(_KEPT, kind, 0))
        freeze(accumulator)

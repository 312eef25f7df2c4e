"""The signals that are worked out only for shortlisted candidates."""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.core.lanes import Table, lane, load, splat, store, with_lane
from tagnet_spark.methods.ranker.kernels.accumulator import add_one, open_rows, sums_of
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.dates import add_blurred
from tagnet_spark.methods.ranker.kernels.index import (
    ERAS,
    FACTS,
    FIRST_ERA,
    HOLDERS,
    Holders,
    Index,
    Weighted,
)
from tagnet_spark.methods.ranker.kernels.signals import SIGNALS, Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    SEASON_BITS,
    Query,
    TagLane,
    UserLane,
    Workspace,
)

POST_ERAS = 128
"""A post of so many eras ago counts a quarter as much as one of today."""
_LATELY = ((POST_ERAS / (POST_ERAS + np.arange(ERAS))) ** 2).astype(np.float32)


@step
def fetch(holders: Holders, profiles: Weighted, facts: Float32s, docs: Codes) -> None:
    """Ask for the documents' entries all at once; waiting for each in turn takes far longer."""
    for doc in docs:
        prefetch(holders.indptr, doc)
        prefetch(profiles.indptr, doc)
        prefetch(facts[doc], 0)
        prefetch(facts[doc], FACTS - 1)
    for doc in docs:
        for end in (0, 1):
            prefetch(holders.user, holders.indptr[doc + end] - end)
            prefetch(holders.era, holders.indptr[doc + end] - end)
            prefetch(profiles.items, profiles.indptr[doc + end] - end)
            prefetch(profiles.weights, profiles.indptr[doc + end] - end)


@step
def describe_query(index: Index, work: Workspace, query: Query) -> None:
    for season in range(len(work.seasons)):
        work.seasons[season] = 0
    share, lag, span = f32(1 / max(1, len(query.seeds))), f32(0), 0
    for seed in query.seeds:
        era = work.owner.saved_in[seed] - 1
        if era >= 0:
            add_blurred(work.seasons, era >> SEASON_BITS, share)
            lag += share * max(f32(0), f32(era) - index.doc_facts[seed, FIRST_ERA])
            span = max(span, query.newest - era)
    out = work.context
    out[Signal.QUERY_SIZE], out[Signal.QUERY_LAG], out[Signal.QUERY_SPAN] = query.size, lag, span
    out[Signal.QUERY_IDLE] = max(0, index.present - query.newest)
    out[Signal.QUERY_TAG_RARITY] = index.tag_rarity[query.tag] if query.tag >= 0 else f32(0)


@step
def follow_leaders(index: Index, work: Workspace, owner: int, leaders: Codes) -> None:
    """One more step from the best candidates reaches users and tags that no seed has."""
    holders, profiles, timeline = index.holders, index.doc_tags, index.corpus.timeline
    for place, doc in enumerate(leaders):
        if doc == NONE:
            break
        weight = f32(1) / f32(place + 3)
        for user in holders.user[holders.indptr[doc] : holders.indptr[doc + 1]]:
            paths = index.doc_facts[doc, HOLDERS] * f32(timeline[user + 1] - timeline[user])
            share = weight / np.sqrt(paths) * f32(user != owner)
            add_one(work.users, user, with_lane(splat(0), UserLane.OF_LEADERS, share))
        for at in range(profiles.indptr[doc], profiles.indptr[doc + 1]):
            tagged = with_lane(splat(0), TagLane.OF_LEADERS, weight * profiles.weights[at])
            add_one(work.tags, profiles.items[at], tagged)


@step
def describe(index: Index, work: Workspace, query: Query, docs: Codes, out: Table) -> None:
    """Each store of lanes spills into the signals after it, so they are written in their order."""
    holders, (indptr, tags, weights) = index.holders, index.doc_tags
    first_open = open_rows(work.docs).start
    for place, doc in enumerate(docs):
        if doc == NONE:
            break
        facts, row = index.doc_facts[doc], work.docs.row_of[doc]
        store(out, place, Signal.GROUP_WALK, load(work.docs.sums, row, 0))

        users, lately, in_step, active, season = splat(0), splat(0), splat(0), f32(0), f32(0)
        start, end = np.uint64(holders.indptr[doc]), np.uint64(holders.indptr[doc + 1])
        for at in range(start, end):
            user, era = sums_of(work.users, holders.user[at]), np.uint16(holders.era[at])
            users += user
            lately += user * splat(_LATELY[np.uint64(max(0, index.present - int(era)))])
            in_step += user * splat(work.owner.active[era])
            active += work.owner.active[era]
            season += work.seasons[era >> np.uint16(SEASON_BITS)]
        # The holders may be a sample.
        mean = f32(1) / max(f32(1), f32(end - start))
        scale = facts[HOLDERS] * mean
        store(out, place, Signal.USER_WALK, users * splat(scale))
        out[place, Signal.DATE_WALK_LATELY] = lane(lately, UserLane.WALK) * scale
        out[place, Signal.DATE_SAME_SEASON] = season * mean
        out[place, Signal.DATE_OWNER_ACTIVE] = active * mean
        out[place, Signal.DATE_IN_STEP] = lane(in_step, UserLane.LIBRARY_COSINE) * scale
        out[place, Signal.DATE_NEWER] = max(f32(0), facts[FIRST_ERA] - f32(query.newest))

        weighted = covered = splat(0)
        for at in range(np.uint64(indptr[doc]), np.uint64(indptr[doc + 1])):
            tag = sums_of(work.tags, tags[at])
            weighted += tag * splat(weights[at])
            covered += tag
        store(out, place, Signal.PROFILE_COSINE, weighted)
        out[place, Signal.PROFILE_COVERAGE] = lane(covered, TagLane.RELATED)

        for fact in range(FACTS):
            out[place, Signal.POPULARITY_HOLDERS + fact] = facts[fact]
        out[place, Signal.POPULARITY_AGE] = max(f32(0), f32(index.present) - facts[FIRST_ERA])
        out[place, Signal.BLEND] = work.sorting.scores[row] if row >= first_open else f32(0)
        for signal in range(Signal.QUERY_SIZE, SIGNALS):
            out[place, signal] = work.context[signal]

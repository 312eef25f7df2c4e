"""The first step from a query's seeds: to the users, groups and tags that have them."""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.core.lanes import lane, splat, with_lane
from tagnet_spark.methods.ranker.kernels.accumulator import add, add_one, length, open_rows, sums_of
from tagnet_spark.methods.ranker.kernels.dates import recency
from tagnet_spark.methods.ranker.kernels.index import GROUPS, HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    GroupLane,
    Query,
    TagLane,
    UserLane,
    Workspace,
)


@step
def find_users(index: Index, work: Workspace, query: Query) -> None:
    users, sums, (indptr, holders, _, _) = work.users, work.users.sums, index.holders
    popularity = f32(0)
    for seed in query.seeds:
        rarity = f32(1) / np.sqrt(index.doc_facts[seed, HOLDERS])
        share = with_lane(with_lane(splat(0), UserLane.SHARED, 1), UserLane.WALK, rarity)
        recent = rarity * recency(work.owner.saved_in[seed], query.newest)
        share, others = with_lane(share, UserLane.RECENT_WALK, recent), 0
        for user in holders[indptr[seed] : indptr[seed + 1]]:
            if user != query.owner:
                add_one(users, user, share)
                others += 1
        popularity += f32(others) / f32(others + 1)

    timeline, rows = index.corpus.timeline, open_rows(users)
    for row in rows:
        user = users.keys[row]
        scale = f32(1) / np.sqrt(f32(timeline[user + 1] - timeline[user]))
        sums[row, UserLane.WALK] *= scale
        sums[row, UserLane.RECENT_WALK] *= scale
        sums[row, UserLane.SQUARED_WALK] = sums[row, UserLane.WALK] * sums[row, UserLane.WALK]
    work.context[Signal.QUERY_NEIGHBOURS] = rows.stop - rows.start
    work.context[Signal.QUERY_POPULARITY] = popularity / max(1, len(query.seeds))


@step
def find_groups(index: Index, work: Workspace, query: Query) -> None:
    """Those that hold a seed, and those with the query's tag if their user resembles the owner."""
    groups, (indptr, holding) = work.groups, index.doc_groups
    for seed in query.seeds:
        rarity = f32(1) / np.sqrt(index.doc_facts[seed, GROUPS] + f32(1))
        share = with_lane(with_lane(splat(0), GroupLane.SHARED, 1), GroupLane.WALK, rarity)
        recent = rarity * recency(work.owner.saved_in[seed], query.newest)
        share = with_lane(share, GroupLane.RECENT_WALK, recent)
        add(groups, holding[indptr[seed] : indptr[seed + 1]], share)
    if query.tag >= 0:
        indptr, namesakes, users = index.namesakes
        for at in range(indptr[query.tag], indptr[query.tag + 1]):
            if lane(sums_of(work.users, users[at]), UserLane.LIBRARY_NEIGHBOUR):
                add_one(groups, namesakes[at], splat(0))
    for row in open_rows(groups):
        prefetch(index.corpus.group_user, groups.keys[row])
        prefetch(index.corpus.group_tag, groups.keys[row])
        prefetch(index.corpus.groups.indptr, groups.keys[row])


@step
def find_tags(index: Index, work: Workspace, query: Query) -> None:
    """Add up the seeds' tag profiles. This needs the groups to have been found."""
    tags, sums, seeds = work.tags, work.tags.sums, f32(max(1, len(query.seeds)))
    indptr, items, weights = index.doc_tags
    for seed in query.seeds:
        recent = recency(work.owner.saved_in[seed], query.newest)
        share = with_lane(with_lane(splat(0), TagLane.TOTAL, 1), TagLane.RECENT, recent)
        for at in range(indptr[seed], indptr[seed + 1]):
            add_one(tags, items[at], share * splat(weights[at]))
    if query.tag >= 0:
        add_one(tags, query.tag, with_lane(splat(0), TagLane.NAME, 1))

    corpus, groups, own, agreeing = index.corpus, work.groups, f32(0), f32(0)
    for row in open_rows(groups):
        group, shared = groups.keys[row], groups.sums[row, GroupLane.SHARED]
        if corpus.group_user[group] != query.owner:
            agreeing += shared * f32(corpus.group_tag[group] == query.tag)
        elif not query.anonymous:
            size = f32(corpus.groups.indptr[group + 1] - corpus.groups.indptr[group])
            overlap = with_lane(splat(0), TagLane.OWNERS, shared * shared / (seeds * size))
            add_one(tags, corpus.group_tag[group], overlap)
            own += shared
    work.context[Signal.QUERY_TAG_AGREEMENT] = agreeing / seeds
    work.context[Signal.QUERY_TAGS_EACH] = own / seeds

    total_length = length(tags, TagLane.TOTAL)
    for row in open_rows(tags):
        total = sums[row, TagLane.TOTAL]
        overall = max(total, sums[row, TagLane.LIBRARY_TOTAL])
        sums[row, TagLane.RELATED] = total / total_length
        sums[row, TagLane.DISTINCTIVE] = total * total / (seeds * (overall + f32(0.3)))

"""The second step: neighbours vote for their documents.

Voters go strongest first, until they have used up their part of `Query.votes`.
"""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.core.lanes import lane, splat, with_lane
from tagnet_spark.methods.ranker.kernels.accumulator import (
    Accumulator,
    add,
    add_one,
    open_rows,
    sums_of,
)
from tagnet_spark.methods.ranker.kernels.corpus import UNDATED
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.ordering import order
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    GroupLane,
    Query,
    TagLane,
    UserLane,
    Workspace,
)

NONE = -1
FEWEST_VOTERS = 4
"""No one neighbour casts more than this part of the votes."""
WIDEST_SESSION = 16
RELATED_TAGS = 16
HALF_VOTE_RANK = 30
"""A trending or proposed document of this rank has half the vote of the first."""


@step
def from_groups(index: Index, work: Workspace, query: Query) -> None:
    """The tag's name counts as one more item of its groups."""
    corpus, groups, (indptr, members) = index.corpus, work.groups, index.corpus.groups
    name = f32(0)
    if query.tag >= 0:
        namesakes = index.namesakes.indptr[query.tag + 1] - index.namesakes.indptr[query.tag]
        name = f32(1) / np.sqrt(f32(max(1, namesakes)))
    for row in open_rows(groups):
        group = groups.keys[row]
        size, tag = f32(indptr[group + 1] - indptr[group]), corpus.group_tag[group]
        groups.sums[row, GroupLane.WALK] += name * f32(tag == query.tag)
        strength = f32(0)
        if corpus.group_user[group] != query.owner and size > groups.sums[row, GroupLane.SHARED]:
            related = f32(1) + f32(2) * lane(sums_of(work.tags, tag), TagLane.RELATED)
            strength = groups.sums[row, GroupLane.WALK] / np.sqrt(size) * related
            prefetch(members, indptr[group])
        work.sorting.scores[row] = strength

    seeds, left = f32(max(1, len(query.seeds))), query.votes
    for voter in work.sorting.rows[: order(work.sorting, groups, query.votes)]:
        group, shared = groups.keys[voter], groups.sums[voter, GroupLane.SHARED]
        start, end, tag = indptr[group], indptr[group + 1], corpus.group_tag[group]
        size, namesake = f32(end - start), f32(tag == query.tag)
        known = max(shared, groups.sums[voter, GroupLane.LIBRARY_SHARED])
        cosine = (shared + namesake) / np.sqrt((seeds + f32(1)) * (size + f32(1)))
        spread = f32(1) / np.sqrt(size * np.sqrt(size))
        odds = shared * shared / ((known + f32(1)) * (size - known + f32(2)))
        related = lane(sums_of(work.tags, tag), TagLane.RELATED)
        alike = lane(sums_of(work.users, corpus.group_user[group]), UserLane.LIBRARY_COSINE)

        vote = with_lane(splat(0), Signal.GROUP_WALK, groups.sums[voter, GroupLane.WALK] * spread)
        recent = groups.sums[voter, GroupLane.RECENT_WALK] * spread
        vote = with_lane(vote, Signal.GROUP_RECENT_WALK, recent)
        vote = with_lane(vote, Signal.GROUP_ODDS, odds)
        vote = with_lane(vote, Signal.GROUP_WITH_RELATED_TAG, cosine * related)
        vote = with_lane(vote, Signal.GROUP_CUBED_COSINES, cosine * cosine * cosine)
        vote = with_lane(vote, Signal.TAG_FROM_SIMILAR_USER, namesake * alike)
        docs = members[start : end : stride(end - start, query.votes // FEWEST_VOTERS)]
        add(work.docs, docs, vote)
        left -= len(docs)
        if left <= 0:
            break


@step
def from_sessions(index: Index, work: Workspace, query: Query) -> None:
    """What each holder of a seed saved just before it and just after."""
    corpus, holders, posts = index.corpus, index.holders, 1
    for seed in query.seeds:
        posts += holders.indptr[seed + 1] - holders.indptr[seed]
    reach = max(1, min(WIDEST_SESSION, query.votes // (2 * posts)))
    for seed in query.seeds:
        rarity = f32(1) / np.sqrt(index.doc_facts[seed, HOLDERS])
        start, end = holders.indptr[seed], holders.indptr[seed + 1]
        # Short of votes, only rare seeds are worth following: a common one is in any session.
        if (end - start) * len(query.seeds) > 2 * query.votes:
            continue
        for at in range(start, end):
            prefetch(corpus.post_doc, holders.post[at])
            prefetch(corpus.post_time, holders.post[at])
        for at in range(start, end):
            user, post = holders.user[at], holders.post[at]
            if user == query.owner or corpus.post_time[post] == UNDATED:
                continue
            first = max(corpus.timeline[user], post - reach)
            stop = min(corpus.timeline[user + 1], post + reach + 1)
            docs, times = corpus.post_doc[first:stop], corpus.post_time[first:stop]
            for doc in docs:
                prefetch(work.docs.row_of, doc)
            for place in range(len(docs)):
                seconds = f32(abs(np.int64(times[place]) - np.int64(corpus.post_time[post])))
                in_order = rarity / f32(1 + abs(first + place - post))
                in_time = rarity / (f32(1) + seconds * f32(1 / 600))
                vote = with_lane(splat(0), Signal.SESSION_NEAR_IN_ORDER, in_order)
                vote = with_lane(vote, Signal.SESSION_NEAR_IN_TIME, in_time)
                add_one(work.docs, docs[place], vote)


@step
def from_users(index: Index, work: Workspace, query: Query) -> None:
    # For a group, whole libraries are weak evidence, and not worth as many votes.
    corpus, users, left = index.corpus, work.users, query.votes // (1 if query.tag < 0 else 3)
    for row in open_rows(users):
        work.sorting.scores[row] = users.sums[row, UserLane.WALK]
    for voter in work.sorting.rows[: order(work.sorting, users, left)]:
        vote = with_lane(splat(0), Signal.USER_NEAREST, users.sums[voter, UserLane.SQUARED_WALK])
        start, end = corpus.timeline[users.keys[voter]], corpus.timeline[users.keys[voter] + 1]
        docs = corpus.post_doc[start : end : stride(end - start, query.votes // FEWEST_VOTERS)]
        add(work.docs, docs, vote)
        left -= len(docs)
        if left <= 0:
            break


@step
def from_tags(index: Index, work: Workspace, query: Query) -> None:
    """What is most often filed under the query's tag, and under the seeds' main tags."""
    tags, (indptr, items, counts, shares) = work.tags, index.tag_docs
    if query.tag >= 0:
        for at in range(indptr[query.tag], indptr[query.tag + 1]):
            prefetch(work.docs.row_of, items[at])
        for at in range(indptr[query.tag], indptr[query.tag + 1]):
            vote = with_lane(splat(0), Signal.TAG_COUNT, counts[at])
            add_one(work.docs, items[at], with_lane(vote, Signal.TAG_IN_SMALL_GROUPS, shares[at]))

    for row in open_rows(tags):
        strength = tags.sums[row, TagLane.RELATED] + tags.sums[row, TagLane.OWNERS]
        work.sorting.scores[row] = strength * f32(tags.keys[row] != query.tag)
    voters = work.sorting.rows[: order(work.sorting, tags, int(RELATED_TAGS))]
    each = query.votes // (2 * RELATED_TAGS)
    for voter in voters:
        prefetch(items, indptr[tags.keys[voter]])
        prefetch(shares, indptr[tags.keys[voter]])
    for voter in voters:
        tag = tags.keys[voter]
        weight = work.sorting.scores[voter] * index.tag_rarity[tag]
        vote = with_lane(splat(0), Signal.TAG_RELATED, weight)
        start, end = indptr[tag], min(indptr[tag + 1], indptr[tag] + each)
        for at in range(start, end):
            prefetch(work.docs.row_of, items[at])
        for at in range(start, end):
            add_one(work.docs, items[at], vote * splat(shares[at]))


@step
def from_ranking(ranked: Codes, weight: f32, docs: Accumulator) -> None:
    """`ranked` may be padded with `NONE`."""
    for place, doc in enumerate(ranked):
        if doc != NONE:
            vote = with_lane(splat(0), Signal.PROPOSED, weight / f32(place + HALF_VOTE_RANK))
            add_one(docs, doc, vote)


@step
def stride(size: int, limit: int) -> int:
    """The step that takes an even sample within a limit."""
    return 1 if size <= limit else (size - 1) // limit + 1

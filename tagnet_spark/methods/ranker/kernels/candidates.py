"""The second step: neighbours vote for their documents, and a fixed blend orders those.

Voters go strongest first, until they have used up `Query.votes`.
"""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.methods.ranker.kernels.accumulator import enter, order, prefetch_rows
from tagnet_spark.methods.ranker.kernels.corpus import UNDATED, Float32s
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.neighbours import recency
from tagnet_spark.methods.ranker.kernels.signals import BLEND_WEIGHTS, Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    COSINE,
    OWNERS,
    RECENT,
    RELATED,
    SHARED,
    WALK,
    Query,
    Search,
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
def from_groups(index: Index, library: Search, query: Query, search: Search) -> None:
    corpus, groups, tags, votes = index.corpus, search.groups, search.tags, search.docs.sums
    indptr, members = corpus.groups
    for row in range(1, groups.last[0] + 1):
        group = groups.keys[row]
        size = f32(indptr[group + 1] - indptr[group])
        related = tags.sums[tags.row_of[corpus.group_tag[group]], RELATED]
        useful = (corpus.group_user[group] != query.owner) & (size > groups.sums[row, SHARED])
        strength = groups.sums[row, WALK] / np.sqrt(size) * (f32(1) + f32(2) * related)
        search.sorted.scores[row] = strength * f32(useful)
        prefetch(members, indptr[group])

    seeds, left = f32(max(1, len(query.seeds))), query.votes
    for row in search.sorted.rows[: order(search.sorted, groups)]:
        group, shared = groups.keys[row], groups.sums[row, SHARED]
        user, tag = corpus.group_user[group], corpus.group_tag[group]
        size, namesake = f32(indptr[group + 1] - indptr[group]), f32(tag == query.tag)
        known = max(shared, library.groups.sums[library.groups.row_of[group], SHARED])
        alike = library.users.sums[library.users.row_of[user], COSINE]
        cosine = (shared + namesake) / np.sqrt((seeds + f32(1)) * (size + f32(1)))
        root = np.sqrt(size)
        walk = groups.sums[row, WALK] / (root * np.sqrt(root))
        recent = groups.sums[row, RECENT] / (root * np.sqrt(root))
        share = shared * shared / (known + f32(1))
        odds = share / (size - known + f32(2))
        related = cosine * tags.sums[tags.row_of[tag], RELATED]

        start, end = indptr[group], indptr[group + 1]
        docs = members[start : end : stride(end - start, query.votes // FEWEST_VOTERS)]
        prefetch_rows(search.docs, docs)
        for member in docs:
            doc = enter(search.docs, member)
            votes[doc, Signal.GROUP_WALK] += walk
            votes[doc, Signal.GROUP_RECENT_WALK] += recent
            votes[doc, Signal.GROUP_SHARE] += share / seeds
            votes[doc, Signal.GROUP_CUBED_COSINES] += cosine * cosine * cosine
            votes[doc, Signal.GROUP_ODDS] += odds
            votes[doc, Signal.GROUP_OF_SIMILAR_USER] += cosine * cosine * alike
            votes[doc, Signal.GROUP_WITH_RELATED_TAG] += related
            votes[doc, Signal.GROUP_BEST_COSINE] = max(votes[doc, Signal.GROUP_BEST_COSINE], cosine)
            votes[doc, Signal.TAG_IN_SMALL_GROUPS] += namesake / root
            votes[doc, Signal.TAG_FROM_SIMILAR_USER] += namesake * alike
        left -= len(docs)
        if left <= 0:
            break


@step
def from_sessions(index: Index, work: Workspace, query: Query, search: Search) -> None:
    """What each holder of a seed saved just before it and just after."""
    corpus, holders, votes = index.corpus, index.holders, search.docs.sums
    posts = 1
    for seed in query.seeds:
        posts += holders.indptr[seed + 1] - holders.indptr[seed]
    reach = max(1, min(WIDEST_SESSION, query.votes // (2 * posts)))
    for seed in query.seeds:
        rarity = f32(1) / np.sqrt(index.doc_facts[seed, HOLDERS])
        start, end = holders.indptr[seed], holders.indptr[seed + 1]
        recent = recency(work, query, seed)
        # Short of votes, only rare seeds are worth following: a common one is in any session.
        if (end - start) * len(query.seeds) > 2 * query.votes:
            continue
        for post in holders.post[start:end]:
            prefetch(corpus.post_doc, post)
            prefetch(corpus.post_time, post)
        for at in range(start, end):
            user, post = holders.user[at], holders.post[at]
            if user == query.owner or corpus.post_time[post] == UNDATED:
                continue
            time = np.int64(corpus.post_time[post])
            cosine = search.users.sums[search.users.row_of[user], COSINE]
            first = max(corpus.timeline[user], post - reach)
            stop = min(corpus.timeline[user + 1], post + reach + 1)
            prefetch_rows(search.docs, corpus.post_doc[first:stop])
            for other in range(first, stop):
                doc = enter(search.docs, corpus.post_doc[other])
                hours = f32(abs(np.int64(corpus.post_time[other]) - time)) * f32(1 / 3600)
                near = rarity / f32(1 + abs(other - post))
                votes[doc, Signal.SESSION_NEAR_IN_ORDER] += near
                similar = near * cosine / np.sqrt(f32(1) + hours)
                votes[doc, Signal.SESSION_OF_SIMILAR_USER] += similar
                votes[doc, Signal.SESSION_NEXT] += near * recent * f32(other > post)
                votes[doc, Signal.SESSION_NEAR_IN_TIME] += rarity / (f32(1) + f32(6) * hours)


@step
def from_users(index: Index, query: Query, search: Search) -> None:
    # For a group, whole libraries are weak evidence, and not worth as many votes.
    corpus, users, left = index.corpus, search.users, query.votes // (1 if query.tag < 0 else 3)
    for row in range(1, users.last[0] + 1):
        search.sorted.scores[row] = users.sums[row, WALK]
    for row in search.sorted.rows[: order(search.sorted, users)]:
        user, weight = users.keys[row], users.sums[row, WALK]
        start, end = corpus.timeline[user], corpus.timeline[user + 1]
        docs = corpus.post_doc[start : end : stride(end - start, query.votes // FEWEST_VOTERS)]
        prefetch_rows(search.docs, docs)
        for doc in docs:
            search.docs.sums[enter(search.docs, doc), Signal.USER_NEAREST] += weight * weight
        left -= len(docs)
        if left <= 0:
            break


@step
def from_tags(index: Index, query: Query, search: Search) -> None:
    """What is most often filed under the query's tag, and under the seeds' main tags."""
    tags, votes = search.tags, search.docs.sums
    indptr, items, counts = index.tag_docs
    if query.tag >= 0:
        prefetch_rows(search.docs, items[indptr[query.tag] : indptr[query.tag + 1]])
        for at in range(indptr[query.tag], indptr[query.tag + 1]):
            votes[enter(search.docs, items[at]), Signal.TAG_COUNT] += counts[at]

    for row in range(1, tags.last[0] + 1):
        search.sorted.scores[row] = tags.sums[row, RELATED]
    each = query.votes // (2 * RELATED_TAGS)
    for row in search.sorted.rows[: min(RELATED_TAGS, order(search.sorted, tags))]:
        tag = tags.keys[row]
        related = tags.sums[row, RELATED] * index.tag_rarity[tag]
        owners = tags.sums[row, OWNERS] * index.tag_rarity[tag]
        start, end = indptr[tag], min(indptr[tag + 1], indptr[tag] + each)
        prefetch_rows(search.docs, items[start:end])
        for at in range(start, end):
            doc = enter(search.docs, items[at])
            votes[doc, Signal.TAG_RELATED] += related * counts[at]
            votes[doc, Signal.TAG_ALSO_OWNERS] += owners * counts[at]


@step
def from_library(library: Search, count: int, search: Search) -> None:
    """The head of the owner's overall list."""
    for row in library.sorted.rows[: min(count, library.docs.last[0])]:
        doc = enter(search.docs, library.docs.keys[row])
        search.docs.sums[doc, Signal.LIBRARY_BLEND] = library.sorted.scores[row]


@step
def from_trends(popular: Codes, search: Search) -> None:
    for place, doc in enumerate(popular):
        vote = f32(1) / f32(place + HALF_VOTE_RANK)
        search.docs.sums[enter(search.docs, doc), Signal.TRENDING] = vote


@step
def from_sources(proposed: Codes, search: Search) -> None:
    """`proposed` has a row for each source."""
    for source in range(len(proposed)):
        for place, doc in enumerate(proposed[source]):
            if doc != NONE:
                vote = f32(1) / f32(place + HALF_VOTE_RANK)
                search.docs.sums[enter(search.docs, doc), Signal.PROPOSED] += vote


@step
def blend(search: Search) -> None:
    """Leave all the candidates in order."""
    totals = search.sorted.scores[: search.docs.last[0] + 1]
    for row in range(len(totals)):
        totals[row] = 1e-6
    for signal, weight in enumerate(BLEND_WEIGHTS):
        if weight:
            votes = search.docs.sums[: len(totals), signal]
            scale = weight / (_highest(votes) + f32(1e-20))
            for row in range(len(totals)):
                totals[row] += scale * votes[row]
    totals[0] = 0
    order(search.sorted, search.docs)


@step
def _highest(votes: Float32s) -> f32:
    """Floats that are not negative are ordered as their bits are, and integers vectorise."""
    highest = np.int32(0)
    for row in range(len(votes)):
        highest = max(highest, f32(votes[row]).view(np.int32))
    return np.int32(highest).view(f32)


@step
def stride(size: int, limit: int) -> int:
    """The step that takes an even sample within a limit."""
    return 1 if size <= limit else (size - 1) // limit + 1

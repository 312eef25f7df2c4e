"""Why each document is in a list: the closest of the list's own documents, and who saved it.

The closeness of two documents is the cosine of their other holders plus the cosine of their tag
profiles. Both are shrunk for a document that few people hold, which would otherwise seem close to
everything that those few have.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import entry, step
from tagnet_spark.core.lanes import LANES, Lanes, argmax, lane, load, maximum, splat, with_lane
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.accumulator import (
    Accumulator,
    add_one,
    clear,
    scale,
    sums_of,
)
from tagnet_spark.methods.ranker.kernels.candidates import NONE, stride
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Float32s
from tagnet_spark.methods.ranker.kernels.evidence import fetch
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Holders, Index, Weighted
from tagnet_spark.methods.ranker.kernels.queries import Queries
from tagnet_spark.methods.ranker.kernels.workspace import Workspace

SHRINKAGE = 5
"""Added to the number of a document's holders."""
MOST_SEEDS = 1024
"""Of a larger group or library, an even sample is compared."""


class Reasons(NamedTuple):
    closest: Codes
    """`NONE` if the document shares neither a holder nor a tag with any of the query's."""
    savers: Codes
    """Its other holders who also hold one of the query's documents.

    Only the index's sample of the holders is counted, so the true number is never lower.
    """


class _Links(NamedTuple):
    """A user's or a tag's row has a lane for each of the seeds that are being compared."""

    holders: Holders
    profiles: Weighted
    facts: Float32s
    users: Accumulator
    tags: Accumulator


def explain(index: Index, work: Workspace, queries: Queries, lists: Sets) -> Reasons:
    found = Reasons(np.full_like(lists.items, NONE), np.zeros_like(lists.items))
    links = _Links(index.holders, index.doc_tags, index.doc_facts, work.users, work.tags)
    closeness = np.zeros(len(lists.items), dtype=np.float32)
    _explain(links, queries.owner, queries.docs, lists, closeness, found)
    return found


def nearest_neighbours(
    index: Index, owner: Codes, doc: Codes, closest: Codes
) -> tuple[Codes, Codes]:
    """The smallest group of another user with both documents or, failing that, library."""
    user, tag = np.full_like(doc, NONE), np.full_like(doc, NONE)
    _name(index.corpus, index.doc_groups, index.holders, owner, doc, closest, user, tag)
    return user, tag


@entry
def _explain(
    links: _Links, owners: Codes, asked: Sets, lists: Sets, closeness: Float32s, found: Reasons
) -> None:
    for number in range(len(owners)):
        first, seeds = (
            lists.indptr[number],
            asked.items[asked.indptr[number] : asked.indptr[number + 1]],
        )
        docs, seeds = (
            lists.items[first : lists.indptr[number + 1]],
            seeds[:: stride(len(seeds), MOST_SEEDS)],
        )
        fetch(links.holders, links.profiles, links.facts, docs)
        for start in range(0, len(seeds), LANES):
            # The earlier seeds' users keep their rows, since they count as savers.
            scale(links.users, splat(0))
            sampled = _link(links, owners[number], seeds[start : start + LANES])
            for place, doc in enumerate(docs, first):
                nearness, found.savers[place] = _compare(links, doc, sampled)
                best = argmax(nearness)
                if lane(nearness, best) > closeness[place]:
                    closeness[place], found.closest[place] = (
                        lane(nearness, best),
                        seeds[start + best],
                    )
            clear(links.tags)
        clear(links.users)


@step
def _link(links: _Links, owner: int, seeds: Codes) -> Lanes:
    """Returns each seed's holders for each one that is in the index."""
    holders, profiles, sampled = links.holders, links.profiles, splat(0)
    for seed, doc in enumerate(seeds):
        held, start, end = links.facts[doc, HOLDERS], holders.indptr[doc], holders.indptr[doc + 1]
        sampled = with_lane(sampled, seed, held / max(1, end - start))
        share = with_lane(splat(0), seed, 1 / np.sqrt(held + SHRINKAGE))
        for user in holders.user[start:end]:
            if user != owner:
                add_one(links.users, user, share)
        share = share * splat(np.sqrt(held))
        for at in range(profiles.indptr[doc], profiles.indptr[doc + 1]):
            add_one(links.tags, profiles.items[at], share * splat(profiles.weights[at]))
    return sampled


@step
def _compare(links: _Links, doc: int, sampled: Lanes) -> tuple[Lanes, int]:
    """The document's closeness to each linked seed, times a factor of its own, and its savers."""
    holders, profiles, by_users, by_tags, savers = (
        links.holders,
        links.profiles,
        splat(0),
        splat(0),
        0,
    )
    start, end = np.uint64(holders.indptr[doc]), np.uint64(holders.indptr[doc + 1])
    for at in range(start, end):
        row = links.users.row_of[np.uint32(holders.user[at])]
        by_users += load(links.users.sums, row, 0)
        savers += row > 0
    for at in range(np.uint64(profiles.indptr[doc]), np.uint64(profiles.indptr[doc + 1])):
        by_tags += sums_of(links.tags, profiles.items[at]) * splat(profiles.weights[at])
    # Samples are nested, so the sparser one decides how much overlap is seen.
    held = links.facts[doc, HOLDERS]
    scales = maximum(sampled, splat(held / max(f32(1), f32(end - start))))
    return by_users * scales + by_tags * splat(np.sqrt(held)), savers


@entry
def _name(
    corpus: CompactCorpus,
    doc_groups: Sets,
    holders: Holders,
    owners: Codes,
    docs: Codes,
    closest: Codes,
    users: Codes,
    tags: Codes,
) -> None:
    indptr, members = corpus.groups
    for place, doc in enumerate(docs):
        seed, smallest = closest[place], len(members) + len(corpus.post_doc) + 1
        if seed == NONE:
            continue
        for group in doc_groups.items[doc_groups.indptr[doc] : doc_groups.indptr[doc + 1]]:
            user, own = corpus.group_user[group], members[indptr[group] : indptr[group + 1]]
            if len(own) < smallest and user != owners[place] and own[_place(own, seed)] == seed:
                users[place], tags[place], smallest = user, corpus.group_tag[group], len(own)
        if users[place] != NONE:
            continue
        # Every document's holders are in the order of their hashes, so one pass finds the shared.
        at, end = holders.indptr[seed], holders.indptr[seed + 1]
        for user in holders.user[holders.indptr[doc] : holders.indptr[doc + 1]]:
            while at < end and corpus.user_hash[holders.user[at]] < corpus.user_hash[user]:
                at += 1
            size = corpus.timeline[user + 1] - corpus.timeline[user]
            if at < end and holders.user[at] == user != owners[place] and size < smallest:
                users[place], smallest = user, size


@step
def _place(ascending: Codes, value: int) -> int:
    """The first item that is not lower, or else the last."""
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low

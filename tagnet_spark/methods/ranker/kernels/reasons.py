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
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Float32s
from tagnet_spark.methods.ranker.kernels.evidence import fetch
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Holders, Index, Weighted
from tagnet_spark.methods.ranker.kernels.queries import Queries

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


class _Seeds(NamedTuple):
    """For each user, and then each tag, a linked list of the seeds that have it."""

    first: Codes
    following: Codes
    """Entries count from 1, so that 0 ends a list."""
    key: Codes
    seed: Codes
    weight: Float32s
    sampled: Float32s
    """For each seed, its holders for each one that is in the index."""
    closeness: Float32s
    compared: Codes
    """For each seed, the suggestion that `closeness` is about, plus 1."""


def explain(index: Index, queries: Queries, lists: Sets) -> Reasons:
    seeds = min(MOST_SEEDS, queries.docs.sizes().max(initial=0))
    entries = 1 + seeds * (index.effort.fan_out + index.effort.profile_tags)
    work = _Seeds(
        np.zeros(index.corpus.users + index.corpus.tags, np.int32),
        *(np.empty(entries, kind) for kind in ("i4", "i4", "i4", "f4")),
        *(np.zeros(seeds, kind) for kind in ("f4", "f4", "i4")),
    )
    found = Reasons(np.full_like(lists.items, NONE), np.zeros_like(lists.items))
    links = index.holders, index.doc_tags, index.doc_facts, index.corpus.users
    _explain(*links, queries.owner, queries.docs, lists, work, found)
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
    holders: Holders,
    profiles: Weighted,
    facts: Float32s,
    users: int,
    owners: Codes,
    asked: Sets,
    lists: Sets,
    work: _Seeds,
    found: Reasons,
) -> None:
    for number in range(len(owners)):
        fetch(
            holders, profiles, facts, lists.items[lists.indptr[number] : lists.indptr[number + 1]]
        )
        start, end = asked.indptr[number], asked.indptr[number + 1]
        stride, entries = max(0, end - start - 1) // MOST_SEEDS + 1, 0
        for seed in range((end - start + stride - 1) // stride):
            doc = asked.items[start + seed * stride]
            held, first, last = facts[doc, HOLDERS], holders.indptr[doc], holders.indptr[doc + 1]
            work.sampled[seed] = held / max(1, last - first)
            for at in range(first, last):
                if holders.user[at] != owners[number]:
                    entries += 1
                    _link(work, entries, holders.user[at], seed, 1 / np.sqrt(held + SHRINKAGE))
            for at in range(profiles.indptr[doc], profiles.indptr[doc + 1]):
                entries += 1
                weight = profiles.weights[at] * np.sqrt(held / (held + SHRINKAGE))
                _link(work, entries, users + profiles.items[at], seed, weight)

        for place in range(lists.indptr[number], lists.indptr[number + 1]):
            doc, best, savers = lists.items[place], NONE, 0
            held, first, last = facts[doc, HOLDERS], holders.indptr[doc], holders.indptr[doc + 1]
            weight, sampled = f32(1) / np.sqrt(held + f32(SHRINKAGE)), held / f32(last - first)
            for at in range(first, last):
                link = work.first[holders.user[at]]
                savers += link > 0
                while link:
                    # Samples are nested, so the sparser one decides how much overlap is seen.
                    scale = weight * max(sampled, work.sampled[work.seed[link]])
                    best, link = _add(work, link, scale, place, best), work.following[link]
            for at in range(profiles.indptr[doc], profiles.indptr[doc + 1]):
                link = work.first[users + profiles.items[at]]
                scale = profiles.weights[at] * weight * np.sqrt(held)
                while link:
                    best, link = _add(work, link, scale, place, best), work.following[link]
            found.savers[place] = savers
            if best != NONE:
                found.closest[place] = asked.items[start + best * stride]

        for link in range(1, entries + 1):
            work.first[work.key[link]] = 0


@step
def _link(work: _Seeds, link: int, key: int, seed: int, weight: float) -> None:
    work.following[link], work.first[key] = work.first[key], link
    work.key[link], work.seed[link], work.weight[link] = key, seed, weight


@step
def _add(work: _Seeds, link: int, scale: f32, place: int, best: int) -> int:
    """Bring a seed closer to the suggestion at `place`, and return the closest so far."""
    seed: int = work.seed[link]
    before = work.closeness[seed] if work.compared[seed] == place + 1 else f32(0)
    work.closeness[seed], work.compared[seed] = before + scale * work.weight[link], place + 1
    return seed if best == NONE or work.closeness[seed] > work.closeness[best] else best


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

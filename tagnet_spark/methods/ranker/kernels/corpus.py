"""A whole corpus in compact form: each user's timeline and tag groups."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import (
    Codes,
    Integers,
    Longs,
    Mask,
    find,
    pack,
    renumber,
    run_bounds,
    unpack,
)
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.corpus.sets import Sets, by_group

Float32s: TypeAlias = NDArray[np.float32]

UNDATED = 0
"""The time of a post that has none."""


class CompactCorpus(NamedTuple):
    """Users, tags and documents are numbered from 0 without gaps, in the order of their ids."""

    timeline: Longs
    """User `u`'s posts are `timeline[u]:timeline[u + 1]`, oldest first."""
    post_doc: Codes
    post_time: NDArray[np.uint32]
    """Seconds since 1970."""
    groups: Sets
    """The documents of each tag group. Groups are in (user, tag) order."""
    group_user: Codes
    group_tag: Codes
    tags: int
    docs: int

    def size(self) -> int:
        """About as many rows as went into it."""
        return max(len(self.post_doc), len(self.groups.items))

    def libraries(self) -> Sets:
        """Each user's documents, oldest first rather than in ascending order."""
        return Sets(self.timeline, self.post_doc)


class Numbering(NamedTuple):
    """The code in `Rows` of each user, tag and document of a `CompactCorpus`."""

    users: Codes
    tags: Codes
    docs: Codes


def compact(blocks: Iterable[Rows]) -> tuple[CompactCorpus, Numbering]:
    """Join blocks that come in any order, holding only one of them as rows at a time."""
    parts = sorted((_columns(rows) for rows in blocks if len(rows)), key=lambda part: part[0][0])
    user, doc, time, keys, sizes, members = map(np.concatenate, zip(*parts, strict=True))
    del parts
    group_user, group_tag = unpack(keys)
    users, user = renumber(user)
    tags, group_tag = renumber(group_tag)
    docs, doc = renumber(doc)
    order = _by_time(user, doc, time)
    groups = Sets(offsets(sizes), _positions(docs)[members])
    posts = run_bounds(user), doc[order], time[order]
    corpus = CompactCorpus(
        *posts, groups, _positions(users)[group_user], group_tag, len(tags), len(docs)
    )
    return corpus, Numbering(users, tags, docs)


def without(corpus: CompactCorpus, hidden: Mask) -> CompactCorpus:
    """The corpus less some posts, which leave all of their owners' groups. Numbers stay."""
    gone = pack(owners(corpus.timeline)[hidden], corpus.post_doc[hidden])
    affected = np.zeros(corpus.docs, dtype=np.bool_)
    affected[corpus.post_doc[hidden]] = True
    suspects = np.flatnonzero(affected[corpus.groups.items])
    user = corpus.group_user[np.searchsorted(corpus.groups.indptr, suspects, side="right") - 1]
    stays = np.ones(len(corpus.groups.items), dtype=np.bool_)
    stays[suspects] = find(np.sort(gone), pack(user, corpus.groups.items[suspects])) < 0
    return corpus._replace(
        timeline=shrink(corpus.timeline, ~hidden),
        post_doc=corpus.post_doc[~hidden],
        post_time=corpus.post_time[~hidden],
        groups=Sets(shrink(corpus.groups.indptr, stays), corpus.groups.items[stays]),
    )


def offsets(sizes: Integers) -> Longs:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def owners(indptr: Longs) -> Codes:
    """The row of each entry of a CSR matrix."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def shrink(indptr: Longs, kept: Mask) -> Longs:
    """The row bounds of a CSR matrix once only some entries are left."""
    return indptr - np.searchsorted(np.flatnonzero(~kept), indptr)


def scramble(values: Integers) -> NDArray[np.uint32]:
    """A fixed pseudo-random number for each value (Fibonacci hashing, folded once)."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    mixed = values.astype(np.uint64) * golden
    return ((mixed ^ mixed >> 32) * golden >> 32).astype(np.uint32)


def _columns(rows: Rows) -> tuple[Integers, ...]:
    post = rows.post
    order = np.argsort(post)
    first = run_bounds(post[order])[:-1]
    time = np.minimum.reduceat(rows.time[order], first)
    seconds = np.where(time == NO_TIME, UNDATED, (time // 10**6).clip(1, 2**32 - 1))
    keys, groups = by_group(rows)
    return (
        *unpack(post[order[first]]),
        seconds.astype(np.uint32),
        keys,
        groups.sizes(),
        groups.items,
    )


def _by_time(user: Codes, doc: Codes, time: Integers) -> Longs:
    """Posts of the same instant are shuffled, so that the spelling of ids is never evidence."""
    shuffled = np.argsort(pack(user, scramble(pack(user, doc)) >> 1), kind="stable")
    keys = (user.astype(np.int64) << 32) + time[shuffled]
    return shuffled[np.argsort(keys, kind="stable")]


def _positions(used: Codes) -> Codes:
    position = np.zeros(used[-1] + 1, dtype=np.int32)
    position[used] = np.arange(len(used))
    return position

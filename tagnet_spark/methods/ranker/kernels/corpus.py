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
    renumber,
    run_bounds,
    unpack,
)
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.corpus.sets import Sets, by_group

Float32s: TypeAlias = NDArray[np.float32]
Hashes: TypeAlias = NDArray[np.uint32]
Seconds: TypeAlias = NDArray[np.uint32]

UNDATED = 0
"""The time of a post that has none."""
NEVER = 2**32
"""Later than any post."""


class CompactCorpus(NamedTuple):
    """The public posts. Users, tags and documents are numbered from 0 in the order of their ids.

    A *part* of a corpus has the posts and groups of some consecutive users, with offsets from 0.
    """

    timeline: Longs
    """User `u`'s posts are `timeline[u]:timeline[u + 1]`, oldest first."""
    post_doc: Codes
    post_time: Seconds
    """Seconds since 1970."""
    groups: Sets
    """The documents of each tag group. Groups are in (user, tag) order."""
    group_user: Codes
    group_tag: Codes
    user_hash: Hashes
    """Samples are drawn by the hashes of ids, which stay the same when a new id shifts numbers."""
    tag_hash: Hashes
    doc_hash: Hashes

    @property
    def users(self) -> int:
        return len(self.user_hash)

    @property
    def tags(self) -> int:
        return len(self.tag_hash)

    @property
    def docs(self) -> int:
        return len(self.doc_hash)

    def size(self) -> int:
        """About as many rows as went into it."""
        return max(len(self.post_doc), len(self.groups.items))

    def libraries(self) -> Sets:
        """Each user's documents, oldest first rather than in ascending order."""
        return Sets(self.timeline, self.post_doc)

    def first_group(self, users: Integers) -> Longs:
        """Where each user's groups start."""
        # With another type of integer, numpy would copy the whole of `group_user`.
        return np.searchsorted(self.group_user, users.astype(np.int32))


class Band(NamedTuple):
    """One of `bands` equal ranges of the users, of the tags and of the documents."""

    number: int = 0
    bands: int = 1

    def of(self, total: int) -> slice:
        return slice(total * self.number // self.bands, total * (self.number + 1) // self.bands)


WHOLE = Band()


class RowCodes(NamedTuple):
    """The code in `Rows` of each user, tag and document of a `CompactCorpus`."""

    users: Codes
    tags: Codes
    docs: Codes


def compact(blocks: Iterable[Rows]) -> tuple[CompactCorpus, RowCodes]:
    """A corpus from rows that fit in memory, with their codes standing in for ids."""
    rows = Rows.concat(blocks).canonical()
    numbering = RowCodes(*(renumber(codes)[0] for codes in (rows.user, rows.tag, rows.doc)))
    return corpus_of_rows(rows.renumbered(), *map(scramble, numbering)), numbering


def corpus_of_rows(rows: Rows, users: Hashes, tags: Hashes, docs: Hashes) -> CompactCorpus:
    """From canonical rows that are numbered already, and the hashes of their ids."""
    part = compact_part(rows, users[rows.user] ^ docs[rows.doc])
    return part._replace(user_hash=users, tag_hash=tags, doc_hash=docs)


def compact_part(rows: Rows, post_hash: Hashes) -> CompactCorpus:
    """The part that some canonical rows make, without the hashes of ids.

    Posts of the same instant go by `post_hash`, so that the spelling of ids is never evidence.
    """
    by_post = np.argsort(rows.post)
    first = run_bounds(rows.post[by_post])[:-1]
    time = seconds(np.minimum.reduceat(rows.time[by_post], first))
    posts = by_post[first]
    user = rows.user[posts].astype(np.int64) << 32
    order = np.argsort(user + scramble(post_hash[posts]), kind="stable")
    order = order[np.argsort(user + time[order], kind="stable")]
    keys, groups = by_group(rows)
    timeline = run_bounds(user), rows.doc[posts[order]], time[order]
    return CompactCorpus(
        *timeline,
        groups._replace(indptr=narrow(groups.indptr)),
        *unpack(keys),
        *[np.empty(0, np.uint32)] * 3,
    )


def without(
    corpus: CompactCorpus, hidden: Longs, cut: int = NEVER, band: Band = WHOLE
) -> CompactCorpus:
    """A band's part of the corpus, less some posts, which leave all of their owners' groups.

    Those are the posts at the positions `hidden`, and all from the time `cut` on. Numbers stay.
    """
    users = band.of(corpus.users)
    groups = slice(*corpus.first_group(np.array([users.start, users.stop])))
    timeline, posts = rows_of(corpus.timeline, users)
    indptr, members = rows_of(corpus.groups.indptr, groups)
    doc, time = corpus.post_doc[posts], corpus.post_time[posts]
    gone = time >= cut
    gone[hidden[(posts.start <= hidden) & (hidden < posts.stop)] - posts.start] = True

    items, stays = corpus.groups.items[members], np.empty(indptr[-1], dtype=np.bool_)
    member_bounds = indptr[
        corpus.first_group(np.arange(users.start, users.stop + 1)) - groups.start
    ]
    by_doc = np.empty(corpus.docs, dtype=np.bool_)
    _spread_to_groups(Sets(timeline, doc), ~gone, Sets(member_bounds, items), stays, by_doc)
    return CompactCorpus(
        shrink(timeline, ~gone),
        doc[~gone],
        time[~gone],
        Sets(narrow(shrink(indptr, stays)), items[stays]),
        corpus.group_user[groups],
        corpus.group_tag[groups],
        corpus.user_hash[users],
        corpus.tag_hash[band.of(corpus.tags)],
        corpus.doc_hash[band.of(corpus.docs)],
    )


@entry
def _spread_to_groups(posts: Sets, flags: Mask, members: Sets, out: Mask, by_doc: Mask) -> None:
    """Copy each post's flag to its entries in its owner's groups. Both have a set for each user."""
    for user in range(len(posts.indptr) - 1):
        for at in range(posts.indptr[user], posts.indptr[user + 1]):
            by_doc[posts.items[at]] = flags[at]
        for at in range(members.indptr[user], members.indptr[user + 1]):
            out[at] = by_doc[members.items[at]]


def seconds(microseconds: Longs) -> Seconds:
    dated = (microseconds // 10**6).clip(1, NEVER - 1)
    return np.where(microseconds == NO_TIME, UNDATED, dated).astype(np.uint32)


def rows_of(indptr: Longs, rows: slice) -> tuple[Longs, slice]:
    """For a range of a CSR matrix's rows, their bounds from 0 and the range of their entries."""
    bounds = indptr[rows.start : rows.stop + 1]
    return bounds - bounds[0], slice(bounds[0], bounds[-1])


def offsets(sizes: Integers) -> Longs:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def narrow(positions: Longs) -> Longs:
    """Offsets or positions in 32 bits if they all fit, as scipy keeps them, and otherwise in 64."""
    fits = positions.max(initial=0) < 2**31
    return positions.astype(np.int32 if fits else np.int64, copy=False)


def owners(indptr: Longs) -> Codes:
    """The row of each entry of a CSR matrix."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def shrink(indptr: Longs, kept: Mask) -> Longs:
    """The row bounds of a CSR matrix once only some entries are left."""
    return indptr - np.searchsorted(np.flatnonzero(~kept), indptr)


def scramble(values: Integers) -> Hashes:
    """A fixed pseudo-random number for each value (Fibonacci hashing, folded once)."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    mixed = values.astype(np.uint64) * golden
    return ((mixed ^ mixed >> 32) * golden >> 32).astype(np.uint32)

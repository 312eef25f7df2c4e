"""What lists are wanted for, and what their owners have."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import (
    Codes,
    Integers,
    Longs,
    Mask,
    distinct,
    find,
    pack,
    run_bounds,
    spans,
    unpack,
)
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Seconds, offsets

NOBODY = -1


class Personal(NamedTuple):
    """What concerns one user alone, and so stays out of the index.

    A user, tag or document that the public posts lack has a number past the corpus's last.
    """

    group: Longs
    """The ascending (user, tag) keys of the private rows."""
    doc: Codes
    time: Seconds
    excluded: Longs
    """Ascending (user, document) keys that must not be suggested."""


NOTHING_PERSONAL = Personal(*(np.empty(0, kind) for kind in ("i8", "i4", "u4", "i8")))


class Libraries(NamedTuple):
    """The posts of some users, private ones included."""

    docs: Sets
    """Oldest first."""
    time: Seconds
    barred: Sets
    """Further documents to keep out of the user's lists. They are no evidence."""


class Queries(NamedTuple):
    """Sets of documents, which may be empty. Those of one owner are cheapest side by side."""

    owner: Codes
    """Never their own neighbour."""
    anonymous: Mask
    """Whether to do without the owner's posts, as for `NOBODY`."""
    tag: Codes
    docs: Sets
    library: Codes
    """The owner's place in `libraries`. Their posts are context, and stay out of the list."""
    libraries: Libraries

    def take(self, which: Integers) -> "Queries":
        columns = self.owner[which], self.anonymous[which], self.tag[which]
        return Queries(*columns, self.docs.take(which), self.library[which], self.libraries)

    def with_docs(self, docs: Codes) -> "Queries":
        """A single query with other documents."""
        return self._replace(docs=Sets(np.array([0, len(docs)]), docs))

    def barring(self, docs: Codes) -> "Queries":
        """A single query that must not be answered with these documents either."""
        barred = np.append(self.libraries.barred.items, docs)
        libraries = self.libraries._replace(barred=Sets(np.array([0, len(barred)]), barred))
        return self._replace(libraries=libraries)


def queries_for(
    corpus: CompactCorpus, keys: Longs, personal: Personal = NOTHING_PERSONAL
) -> Queries:
    """For (user, tag) keys: those groups, or the user's library for `UNTAGGED`."""
    owner, tag = unpack(keys)
    users, library = np.unique(owner, return_inverse=True)
    libraries = _libraries(corpus, personal, users)

    groups = spans(corpus.first_group(users), corpus.first_group(users + 1))
    place = find(pack(corpus.group_user[groups], corpus.group_tag[groups]), keys)
    grouped, whole = np.flatnonzero(place >= 0), np.flatnonzero(tag == UNTAGGED)
    private, rows = _between(personal.group, keys, keys + 1)
    members = [pack(private, personal.doc[rows])] + [
        pack(np.repeat(which, docs.sizes()), docs.items)
        for which, docs in (
            (grouped, corpus.groups.take(groups[place[grouped]])),
            (whole, libraries.docs.take(library[whole])),
        )
    ]
    query, doc = unpack(distinct(np.concatenate(members)))
    docs = _sets(query[doc < corpus.docs], doc[doc < corpus.docs], len(keys))
    tag[tag >= corpus.tags] = UNTAGGED
    return Queries(owner, owner == NOBODY, tag, docs, library.astype(np.int32), libraries)


def list_keys(corpus: CompactCorpus, personal: Personal, users: range, smallest: int) -> Longs:
    """The keys of some users' libraries, and of their groups with at least so many documents."""
    numbers = np.arange(users.start, users.stop)
    groups = slice(*corpus.first_group(np.array([users.start, users.stop])))
    private = personal.group[_of_users(personal.group, numbers)[1]]
    public = pack(corpus.group_user[groups], corpus.group_tag[groups])
    sizes = np.diff(corpus.groups.indptr[groups.start : groups.stop + 1])
    members = np.sort(np.append(np.repeat(public, sizes), private))
    bounds = run_bounds(members)
    large = members[bounds[:-1][np.diff(bounds) >= smallest]]
    posting = np.append(numbers[numbers < corpus.users], private >> 32)
    return distinct(np.append(large, pack(posting, np.full_like(posting, UNTAGGED))))


def group_keys(corpus: CompactCorpus, smallest: int) -> Longs:
    large = corpus.groups.sizes() >= smallest
    return pack(corpus.group_user[large], corpus.group_tag[large])


def library_keys(corpus: CompactCorpus, smallest: int) -> Longs:
    users = np.flatnonzero(np.diff(corpus.timeline) >= smallest)
    return pack(users, np.full_like(users, UNTAGGED))


def _libraries(corpus: CompactCorpus, personal: Personal, users: Codes) -> Libraries:
    starts, ends = (corpus.timeline[at.clip(0, corpus.users)] for at in (users, users + 1))
    posts, owner = spans(starts, ends), np.repeat(np.arange(len(users)), ends - starts)
    doc, time = corpus.post_doc[posts], corpus.post_time[posts]

    private, rows = _of_users(personal.group, users)
    if len(rows):
        indexed = personal.doc[rows] < corpus.docs
        private, rows = private[indexed], rows[indexed]
        by_time = np.lexsort((corpus.doc_hash[personal.doc[rows]], personal.time[rows]))
        owner, rows = np.append(owner, private[by_time]), rows[by_time]
        doc, time = np.append(doc, personal.doc[rows]), np.append(time, personal.time[rows])
        # Of a document's rows, the public one counts, or else the earliest.
        kept = np.sort(np.unique(pack(owner, doc), return_index=True)[1])
        kept = kept[np.lexsort((time[kept], owner[kept]))]
        owner, doc, time = owner[kept], doc[kept], time[kept]

    barring, rows = _of_users(personal.excluded, users)
    docs = unpack(personal.excluded[rows])[1]
    barred = _sets(barring[docs < corpus.docs], docs[docs < corpus.docs], len(users))
    return Libraries(_sets(owner, doc, len(users)), time, barred)


def _of_users(keys: Longs, users: Integers) -> tuple[Longs, Longs]:
    lowest = users.astype(np.int64) << 32
    return _between(keys, lowest, lowest + (1 << 32))


def _between(keys: Longs, lows: Longs, highs: Longs) -> tuple[Longs, Longs]:
    """For each sorted key from some low up to its high, which range it is in, and its position."""
    starts, ends = np.searchsorted(keys, lows), np.searchsorted(keys, highs)
    return np.repeat(np.arange(len(lows)), ends - starts), spans(starts, ends)


def _sets(ascending: Integers, items: Codes, count: int) -> Sets:
    return Sets(offsets(np.bincount(ascending, minlength=count)), items)

"""What lists are wanted for."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Integers, Longs, Mask, pack, spans, unpack
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, offsets

NOBODY = -1


class Queries(NamedTuple):
    """Sets of documents. Those of one owner are cheapest side by side."""

    owner: Codes
    """Never their own neighbour. Their library is context, and stays out of the list."""
    anonymous: Mask
    """Whether to do without the owner's library and times, as for `NOBODY`."""
    tag: Codes
    docs: Sets

    def take(self, which: Integers) -> "Queries":
        return Queries(
            self.owner[which], self.anonymous[which], self.tag[which], self.docs.take(which)
        )


def queries_for(corpus: CompactCorpus, keys: Longs) -> Queries:
    """For ascending (user, tag) keys: those groups, or the user's library for `UNTAGGED`."""
    user, tag = unpack(keys)
    first, end = np.searchsorted(corpus.group_user, np.array([user[0], user[-1] + 1], np.int32))
    nearby = pack(corpus.group_user[first:end], corpus.group_tag[first:end])
    grouped, whole = np.flatnonzero(tag != UNTAGGED), np.flatnonzero(tag == UNTAGGED)
    groups = corpus.groups.take(first + np.searchsorted(nearby, keys[grouped]))
    starts, ends = corpus.timeline[user[whole]], corpus.timeline[user[whole] + 1]
    query = np.append(np.repeat(grouped, groups.sizes()), np.repeat(whole, ends - starts))
    doc = np.append(groups.items, corpus.post_doc[spans(starts, ends)])
    docs = Sets(offsets(np.bincount(query)), unpack(np.sort(pack(query, doc)))[1])
    return Queries(user, np.zeros(len(keys), dtype=np.bool_), tag, docs)


def group_keys(corpus: CompactCorpus, smallest: int) -> Longs:
    large = corpus.groups.sizes() >= smallest
    return pack(corpus.group_user[large], corpus.group_tag[large])


def library_keys(corpus: CompactCorpus, smallest: int) -> Longs:
    users = np.flatnonzero(np.diff(corpus.timeline) >= smallest)
    return pack(users, np.full_like(users, UNTAGGED))

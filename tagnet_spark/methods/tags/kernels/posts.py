"""What is known of a post before it is tagged: its owner's history, and others' tags."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Integers, Longs, distinct, pack, spans, unpack
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, offsets, owners
from tagnet_spark.methods.ranker.kernels.index import TAG_NORM, Index
from tagnet_spark.methods.ranker.kernels.queries import Personal

LONGEST_HISTORY = 1000
"""Only so many of a user's latest posts are read."""
NOTHING = np.empty(0, dtype=np.int32)


class History(NamedTuple):
    """A user's tagged posts, oldest first."""

    docs: Codes
    times: Longs
    post: Codes
    """For each use of a tag, in ascending order, its place in `docs`."""
    tag: Codes

    def before(self, post: int) -> "History":
        uses = np.searchsorted(self.post, post)
        return History(self.docs[:post], self.times[:post], self.post[:uses], self.tag[:uses])

    def tags_of(self, post: int) -> Codes:
        return self.tag.compress(self.post == post)


NO_HISTORY = History(NOTHING, NOTHING.astype(np.int64), NOTHING, NOTHING)


class Post(NamedTuple):
    user: int
    """`NOBODY` if the user is unknown."""
    history: History
    doc: int
    """`NONE` if the index lacks the document."""
    terms: Codes
    """Those of the document's text."""
    given: Codes = NOTHING
    """Tags that the index has from this very post, and that must not count as evidence."""


def library_of(corpus: CompactCorpus, user: int) -> slice:
    """The user's public posts. A user whom the corpus lacks has none."""
    return slice(*corpus.timeline[np.clip([user, user + 1], 0, corpus.users)])


def groups_of(corpus: CompactCorpus, user: int) -> slice:
    return slice(*corpus.first_group(np.array([user, user + 1])))


def history_of(corpus: CompactCorpus, personal: Personal, user: int) -> History:
    """With the user's private posts, whose documents and tags the index may lack."""
    public, groups = library_of(corpus, user), groups_of(corpus, user)
    public = slice(max(public.start, public.stop - LONGEST_HISTORY), public.stop)
    private = slice(*np.searchsorted(personal.group, np.array([user, user + 1]) << 32))
    bounds = corpus.groups.indptr[groups.start : groups.stop + 1]
    doc = np.append(corpus.groups.items[bounds[0] : bounds[-1]], personal.doc[private])
    tag = np.repeat(corpus.group_tag[groups], np.diff(bounds))
    tag = np.append(tag, unpack(personal.group[private])[1])

    docs = np.append(corpus.post_doc[public], personal.doc[private])
    times = np.append(corpus.post_time[public], personal.time[private]).astype(np.int64)
    by_time = np.argsort(times, kind="stable")
    firsts = np.sort(np.unique(docs[by_time], return_index=True)[1])
    latest = by_time[firsts[-LONGEST_HISTORY:]]
    place = np.zeros(doc.max(initial=docs.max(initial=0)) + 1, dtype=np.int16)
    place[docs[latest]] = np.arange(1, len(latest) + 1)
    read = (place[doc] > 0) & (tag >= 0)
    post, tag = unpack(distinct(pack(place[doc[read]] - 1, tag[read])))
    tagged, among_tagged = np.unique(post, return_inverse=True)
    return History(docs[latest[tagged]], times[latest[tagged]], among_tagged.astype(np.int32), tag)


def filed_under(index: Index, docs: Integers) -> tuple[Codes, Codes, Floats]:
    """The main tags of some documents: the place in `docs`, the tag, and how many users gave it."""
    indptr, items, weights = index.doc_tags
    starts, ends = (indptr[at.clip(0, index.corpus.docs)] for at in (docs, docs + 1))
    entries, place = spans(starts, ends), owners(offsets(ends - starts))
    tag, norm = items[entries], index.doc_facts[docs[place], TAG_NORM]
    return place, tag, np.rint(weights[entries] * norm / index.tag_rarity[tag], dtype=float)


def others_tags(index: Index, post: Post) -> tuple[Codes, Floats]:
    """The tags that the document has from other posts, in ascending order, with their counts."""
    _, tag, count = filed_under(index, np.array([post.doc]))
    count -= (tag[:, None] == post.given).any(axis=1)
    order = np.argsort(tag)
    order = order[count[order] > 0]
    return tag[order], count[order]

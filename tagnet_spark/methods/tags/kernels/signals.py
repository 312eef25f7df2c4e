"""What the network knows about a candidate tag. No signal is negative."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes, Floats, Integers, distinct, find, pack, spans
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Index
from tagnet_spark.methods.tags.kernels.posts import (
    NOTHING,
    History,
    Post,
    filed_under,
    library_of,
    others_tags,
)
from tagnet_spark.methods.text.kernels.topics import topics_from
from tagnet_spark.methods.text.kernels.word_matcher import WordMatcher, WordSignal

SHARED_POSTS = 40
"""So many of the user's latest documents tell which of the document's holders resemble them."""
SIMILAR_DOCS = 20
"""So many are read for the text, and for each of the document's tags."""
DECAY = 0.5
"""The exponent of forgetting in the base-level learning equation (BLL)."""


class TagSignal(IntEnum):
    # Summed over the user's posts with the tag.
    OWN_SHARE = 0
    OWN_ACTIVATION = auto()  # base-level learning, by time
    OWN_RECENCY = auto()  # by the order of the posts
    OWN_LATEST = auto()
    OWN_SIMILAR = auto()  # others tag that post's document as they tag this one
    OWN_CLOSE = auto()
    OWN_SIMILAR_AND_RECENT = auto()
    OWN_TRANSLATION = auto()  # what the user wrote where others wrote this document's tags
    OWN_SIMILAR_TEXT = auto()
    OWN_CLOSE_TEXT = auto()
    OWN_COPIED = auto()  # others had given that post's document the tag too
    OWN_DECLINED = auto()  # others gave the tag to a document, and the user did not
    # From other people.
    DOC_COUNT = auto()
    DOC_SHARE = auto()
    DOC_SIMILAR_USERS = auto()  # given by holders who share other documents with the user
    DOC_HABIT = auto()  # given by holders who give it to much of what they save
    SIMILAR_DOCS = auto()  # the tags of documents that share tags with this one
    SIMILAR_TEXTS = auto()
    IN_TEXT = auto()
    USERS = auto()
    # The same for all candidates.
    POST_HISTORY = auto()
    POST_VARIETY = auto()
    POST_TAGS_EACH = auto()
    POST_COPYING = auto()
    POST_PAUSE = auto()
    POST_HOLDERS = auto()
    POST_BEST_COSINE = auto()
    POST_TERMS = auto()


Vote = tuple[TagSignal, Integers | None, NDArray[Any] | float]
"""Values to add to a signal of some tags or, with `None`, of all the candidates."""


def activation(history: History) -> Floats:
    """What each use of a tag adds to its base level, as seen from the user's latest post."""
    return (history.times[-1:] - history.times[history.post] + 1.0) ** -DECAY


def from_history(history: History) -> Iterator[Vote]:
    posts, tag = len(history.docs), history.tag
    if not posts:
        return
    age = posts - history.post
    yield TagSignal.OWN_SHARE, tag, np.full(len(tag), 1 / posts)
    yield TagSignal.OWN_ACTIVATION, tag, activation(history)
    yield TagSignal.OWN_RECENCY, tag, 1 / (age + 2)
    yield TagSignal.OWN_LATEST, tag, 0.6**age
    yield TagSignal.POST_HISTORY, None, posts
    yield TagSignal.POST_VARIETY, None, len(distinct(tag)) / len(tag)
    yield TagSignal.POST_TAGS_EACH, None, len(tag) / posts
    yield TagSignal.POST_PAUSE, None, np.log1p(np.ptp(history.times[-2:]))


def from_tags(index: Index, post: Post) -> Iterator[Vote]:
    """What others call the document, and what the user called documents that others call so."""
    history, (doc_tag, doc_count) = post.history, others_tags(index, post)
    place, tag, count = filed_under(index, history.docs)
    own = find(pack(history.post, history.tag), pack(place, tag)) >= 0
    yield TagSignal.OWN_COPIED, tag, own & (count > 1)
    yield TagSignal.OWN_DECLINED, tag, ~own
    yield TagSignal.POST_COPYING, None, ((own & (count > 1)).sum() + 1) / (own.sum() + 2)
    if not len(doc_tag):
        return
    share, rarity = doc_count / doc_count.sum(), index.tag_rarity[doc_tag]
    yield TagSignal.DOC_COUNT, doc_tag, doc_count
    yield TagSignal.DOC_SHARE, doc_tag, share

    posts, match = len(history.docs), find(doc_tag, tag)
    weights, profile = np.sqrt(count) * index.tag_rarity[tag], np.sqrt(doc_count) * rarity
    products = weights * np.append(profile / np.linalg.norm(profile), 0)[match]
    lengths = np.sqrt(np.bincount(place, weights**2, posts)).clip(min=1e-9)
    cosine = (np.bincount(place, products, posts) / lengths)[history.post]
    yield TagSignal.OWN_SIMILAR, history.tag, cosine
    yield TagSignal.OWN_CLOSE, history.tag, cosine**4
    yield TagSignal.OWN_SIMILAR_AND_RECENT, history.tag, cosine**2 / (posts - history.post + 4)
    yield TagSignal.POST_BEST_COSINE, None, cosine.max(initial=0)

    met = (match >= 0) & (count > own)
    chances = share / (np.bincount(match[met], minlength=len(share)) + 1)
    by_post = np.bincount(place[met], chances[match[met]], posts)
    yield TagSignal.OWN_TRANSLATION, history.tag, by_post[history.post]

    starts = index.tag_docs.indptr[doc_tag]
    ends = np.minimum(index.tag_docs.indptr[doc_tag + 1], starts + SIMILAR_DOCS)
    docs = index.tag_docs.items[spans(starts, ends)]
    fresh = ~np.isin(docs, _known_docs(index, post), kind="sort")
    yield (
        TagSignal.SIMILAR_DOCS,
        *_spread(index, docs[fresh], np.repeat(share * rarity, ends - starts)[fresh]),
    )


def from_holders(index: Index, post: Post) -> Iterator[Vote]:
    if post.doc == NONE:
        return
    corpus, recent = index.corpus, post.history.docs[-SHARED_POSTS:]
    groups = index.doc_groups.take(np.array([post.doc])).items
    groups = groups[corpus.group_user[groups] != post.user]
    user, tag = corpus.group_user[groups], corpus.group_tag[groups]
    holders = Sets(index.holders.indptr, index.holders.user).take(recent[recent < corpus.docs])
    met = np.sort(holders.items)
    shared = np.searchsorted(met, user, side="right") - np.searchsorted(met, user)
    uses = corpus.groups.indptr[groups + 1] - corpus.groups.indptr[groups]
    yield TagSignal.DOC_SIMILAR_USERS, tag, (shared / (len(recent) + 1)) ** 2
    yield TagSignal.DOC_HABIT, tag, uses / (corpus.timeline[user + 1] - corpus.timeline[user])
    yield TagSignal.POST_HOLDERS, None, index.doc_facts[post.doc, HOLDERS] - (len(post.given) > 0)


def from_text(index: Index, matcher: WordMatcher, post: Post) -> Iterator[Vote]:
    history, topic = post.history, topics_from(Sets.of(NOTHING), Sets.of(post.terms))
    topic = topic._replace(libraries=Sets.of(_known_docs(index, post)))
    similar = matcher.search(topic, SIMILAR_DOCS)[0]
    docs = np.append(similar, np.where(history.docs < index.corpus.docs, history.docs, NONE))
    cosines = matcher.compare(topic, docs[None].astype(np.int32))[0, :, WordSignal.NAME_COSINE]
    cosine = cosines[len(similar) + history.post]
    yield TagSignal.SIMILAR_TEXTS, *_spread(index, similar, cosines**2)
    yield TagSignal.OWN_SIMILAR_TEXT, history.tag, cosine
    yield TagSignal.OWN_CLOSE_TEXT, history.tag, cosine**3
    yield TagSignal.POST_TERMS, None, len(post.terms)


def _known_docs(index: Index, post: Post) -> Codes:
    """They are no neighbours: in training, they would give away the user's later tags."""
    library = index.corpus.post_doc[library_of(index.corpus, post.user)]
    return library if post.doc == NONE else np.append(library, post.doc)


def _spread(index: Index, docs: Codes, weights: NDArray[Any]) -> tuple[Codes, Floats]:
    """Share each document's weight among its tags."""
    place, tag, count = filed_under(index, docs)
    return tag, weights[place] * count / np.bincount(place, count)[place]

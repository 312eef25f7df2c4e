"""Which tags a post may be offered, each with its signals."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, distinct, find
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, owners
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.ranker.kernels.sparse import occurrences
from tagnet_spark.methods.tags.kernels.posts import Post, groups_of
from tagnet_spark.methods.tags.kernels.signals import (
    TagSignal,
    from_history,
    from_holders,
    from_tags,
    from_text,
)
from tagnet_spark.methods.text.kernels.word_matcher import WordMatcher
from tagnet_spark.methods.text.kernels.words import Words

FEWEST_USERS = 3
"""A tag that fewer people use in public may be personal, so only they are offered it."""
POPULAR_TAGS = 20

_PROPOSING = (
    TagSignal.DOC_COUNT,
    TagSignal.DOC_HABIT,
    TagSignal.SIMILAR_DOCS,
    TagSignal.SIMILAR_TEXTS,
)


class TagCounts(NamedTuple):
    users: Codes
    """How many use each tag in public."""
    popular: Codes
    """The tags that anyone may be offered, most used first."""


class Evidence(NamedTuple):
    indexed: Index
    counts: TagCounts
    matcher: WordMatcher | None


def count_tags(index: Index) -> TagCounts:
    users = occurrences(index.corpus.group_tag, slice(0, index.corpus.tags)).astype(np.int32)
    shared = np.flatnonzero(users >= FEWEST_USERS).astype(np.int32)
    return TagCounts(users, shared[np.argsort(-users[shared], kind="stable")])


def candidates(evidence: Evidence, post: Post, fewest: int = 0) -> tuple[Codes, Float32s]:
    """The tags in ascending order, with a row of signals for each."""
    (index, counts, matcher), own = evidence, distinct(post.history.tag)
    votes = [*from_history(post.history), *from_tags(index, post), *from_holders(index, post)]
    if matcher and len(post.terms):
        votes += from_text(index, matcher, post)

    named = [tag for signal, tag, _ in votes if signal in _PROPOSING and tag is not None]
    popular = counts.popular[: max(POPULAR_TAGS, fewest)]
    tags: Codes = distinct(np.concatenate([own, popular, *named]).astype(np.int32))
    others, public = np.zeros(len(tags)), tags < index.corpus.tags
    others[public] = counts.users[tags[public]]
    others -= find(index.corpus.group_tag[groups_of(index.corpus, post.user)], tags) >= 0
    offered = (others >= FEWEST_USERS) | (find(own, tags) >= 0)
    tags, public = tags[offered], public[offered]

    signals = np.zeros((len(tags), len(TagSignal)), dtype=np.float32)
    signals[:, TagSignal.USERS] = others[offered]
    for signal, tag, values in votes:
        # Votes for tags that are not offered go to a first bin, which is dropped.
        signals[:, signal] = (
            values if tag is None else np.bincount(find(tags, tag) + 1, values, len(tags) + 1)[1:]
        )
    if matcher:
        signals[public, TagSignal.IN_TEXT] = _in_text(matcher.words, tags[public], post.terms)
    return tags, signals


def _in_text(words: Words, tags: Codes, terms: Codes) -> Floats:
    """The share of each tag's terms that the text has."""
    own = words.tag_terms.take(tags)
    found = find(np.sort(terms), own.items) >= 0
    shares: Floats = np.bincount(owners(own.indptr), found, len(tags)) / own.sizes().clip(min=1)
    return shares

"""All that a model keeps of its documents' text, and the sources that the ranker draws on."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Mask, spans
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Float32s, offsets, owners
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.ranker.kernels.queries import Queries
from tagnet_spark.methods.text.kernels.topics import (
    Matcher,
    Topics,
    topics_from,
    topics_of,
)
from tagnet_spark.methods.text.kernels.vector_matcher import VectorMatcher
from tagnet_spark.methods.text.kernels.vectors import Vectors
from tagnet_spark.methods.text.kernels.word_matcher import WordMatcher
from tagnet_spark.methods.text.kernels.words import Words

VOTES_PER_TERM, FEWEST_READ = 75, 6
"""With less effort, a document counts by fewer of its terms."""
TRIALS = 4000
FEWEST_TRIALS = 400
"""Fewer cannot show that text is useless, so it gets the benefit of the doubt."""
TRIAL_SEEDS, TRIAL_VOTES = 8, 10_000
SIGNIFICANCE = 3
"""In standard deviations."""
_KINDS: tuple[type[Matcher], ...] = (WordMatcher, VectorMatcher)


class TextIndex(NamedTuple):
    words: Words
    vectors: tuple[Vectors, ...]
    """One set if the run had an encoder, and otherwise none."""
    trusted: Mask
    """For the words and then the vectors, whether the ranker uses them."""


class TextSource(NamedTuple):
    """A `Matcher` as one of the ranker's sources."""

    matcher: Matcher
    tag_terms: Sets
    most_seeds: int

    @property
    def signals(self) -> int:
        return self.matcher.signals

    def propose(self, queries: Queries, count: int) -> Codes:
        return self.matcher.search(self._topics(queries), count)

    def describe(self, queries: Queries, docs: Codes, leaders: Codes) -> Float32s:
        listed = leaders != NONE
        sets = Sets(offsets(listed.sum(axis=1)), leaders[listed])
        return self.matcher.compare(self._topics(queries)._replace(leaders=sets), docs)

    def closest(self, queries: Queries, docs: Codes) -> tuple[Codes, Float32s]:
        return self.matcher.closest(self._topics(queries), docs)

    def _topics(self, queries: Queries) -> Topics:
        return topics_of(queries, self.tag_terms, self.most_seeds)


def text_index(words: Words, vectors: Sequence[Vectors], corpus: CompactCorpus) -> TextIndex:
    has_text = words.doc_scale > 0
    matchers = _matchers(words, vectors, np.ones_like(has_text), TRIAL_VOTES)
    trusted = [has_text.any() and is_telling(each, corpus, has_text) for each in matchers]
    return TextIndex(words, tuple(vectors), np.array(trusted))


def text_sources(texts: Sequence[TextIndex], index: Index) -> list[TextSource]:
    allowed, votes = index.allowed, index.effort.votes // 4
    return [
        TextSource(matcher, text.words.tag_terms, 2 * index.effort.seeds)
        for text in texts
        for matcher in compress(_matchers(text.words, text.vectors, allowed, votes), text.trusted)
    ]


def signal_count(trusted: Mask) -> int:
    """How many signals the sources of an index add."""
    return sum(kind.signals for kind in compress(_KINDS, trusted))


def is_telling(matcher: Matcher, corpus: CompactCorpus, has_text: Mask) -> bool:
    """A sign test: is a post more like its owner's previous posts than another user's post is?"""
    posts = np.random.default_rng(0).choice(
        len(corpus.post_doc), min(TRIALS, len(corpus.post_doc)), replace=False
    )
    posts = posts[has_text[corpus.post_doc[posts]]]
    first = corpus.timeline[np.searchsorted(corpus.timeline, posts, side="right") - 1]
    starts = np.maximum(first, posts - TRIAL_SEEDS)
    seeds = Sets(offsets(posts - starts), corpus.post_doc[spans(starts, posts)])
    pairs = corpus.post_doc[np.column_stack([posts, np.roll(posts, 1)])]

    trial = owners(seeds.indptr)
    fair = np.bincount(trial, has_text[seeds.items], len(posts)) > 0
    fair[trial[seeds.items == pairs[trial, 1]]] = False
    if fair.sum() < FEWEST_TRIALS:
        return True
    own, other = matcher.compare(topics_from(seeds), pairs)[fair, :, 0].T
    signs = np.sign(own - other)
    return bool(signs.sum() > SIGNIFICANCE * np.sqrt(np.count_nonzero(signs)))


def _matchers(words: Words, vectors: Sequence[Vectors], allowed: Mask, votes: int) -> list[Matcher]:
    return [
        WordMatcher(words, allowed, votes, max(FEWEST_READ, votes // VOTES_PER_TERM)),
        *(VectorMatcher(each, allowed, votes) for each in vectors),
    ]

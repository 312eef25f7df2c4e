"""Learning which signals foretell a post's tags, and scoring with them.

The examples are read from the finished index. Each sees only its owner's earlier posts, and has
its own tags taken out of its document's counts, so nothing needs to be indexed again.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from threading import Lock
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, find, starts_run
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, offsets
from tagnet_spark.methods.ranker.kernels.fitting import Examples, fit
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.ranker.kernels.network import Network, one_thread
from tagnet_spark.methods.ranker.kernels.queries import NOTHING_PERSONAL, Personal
from tagnet_spark.methods.tags.kernels.candidates import Evidence, TagCounts, candidates, count_tags
from tagnet_spark.methods.tags.kernels.posts import NO_HISTORY, NOTHING, Post, history_of
from tagnet_spark.methods.tags.kernels.signals import TagSignal
from tagnet_spark.methods.text.kernels.index import TextIndex
from tagnet_spark.methods.text.kernels.terms import terms_of
from tagnet_spark.methods.text.kernels.word_matcher import WordMatcher

EXAMPLES = 3200
FEWEST_EXAMPLES = 200
"""With fewer posts than this to learn from, the fixed blend is the better guide."""
FEWEST_EACH = 4
"""A user's history is read once for at least so many examples."""
UNKNOWN_EVERY = 10
"""One example in so many does without its user, and another without its document."""
HEAD = 30
"""So many first candidates are all learnt from, and as many again are sampled from the rest."""
UNITS, EPOCHS = 64, 8
TEXT_VOTES = 1000

_BLEND = {
    TagSignal.OWN_RECENCY: 0.6,
    TagSignal.OWN_CLOSE: 0.6,
    TagSignal.OWN_CLOSE_TEXT: 0.3,
    TagSignal.DOC_COUNT: 1.0,
    TagSignal.SIMILAR_DOCS: 0.2,
    TagSignal.SIMILAR_TEXTS: 0.4,
    TagSignal.IN_TEXT: 0.5,
    TagSignal.USERS: 0.05,
}


class TagModel(NamedTuple):
    counts: TagCounts
    networks: tuple[Network, ...]
    """One, or none if the corpus is too small to learn from."""


UNLEARNT = TagModel(TagCounts(NOTHING, NOTHING), ())


class Tagger:
    """Threads may share it."""

    def __init__(self, index: Index, text: Sequence[TextIndex], model: TagModel) -> None:
        self._evidence, self._networks = _evidence(index, text, model.counts), model.networks
        self._lock = Lock()

    def post(self, user: int, doc: int, personal: Personal, text: str | None = None) -> Post:
        """A post yet to be made. `text` takes the place of the document's own."""
        history = history_of(self._evidence.indexed.corpus, personal, user)
        return Post(user, history, doc, _terms(self._evidence, doc, text))

    def suggest(self, post: Post, top: int) -> tuple[Codes, Floats]:
        """The best tags, each with its share of the odds. Of equal ones, the lower tag wins."""
        with self._lock, one_thread():
            tags, signals = candidates(self._evidence, post, top)
            logits = self._networks[0].score(signals) if self._networks else _blend(signals)
        odds = np.exp(logits.astype(float) - logits.max(initial=-np.inf))
        best = np.argsort(-odds, kind="stable")[:top]
        return tags[best], odds[best] / odds.sum()


def learn_tags(index: Index, text: Sequence[TextIndex]) -> TagModel:
    """Both steps in one process."""
    return fit_tags(index, tag_examples(index, text))


def tag_examples(
    index: Index, text: Sequence[TextIndex], share: slice = slice(None)
) -> Iterator[tuple[int, Examples]]:
    """One task's share of the examples, each under its number."""
    evidence = _evidence(index, text, count_tags(index))
    for number, post in _latest_posts(evidence, share):
        example = _example(evidence, post, number)
        if 0 < example.hidden.sum() < len(example.hidden):
            yield number, example


def fit_tags(index: Index, numbered: Iterable[tuple[int, Examples]]) -> TagModel:
    parts = [example for _, example in sorted(numbered, key=itemgetter(0))]
    if len(parts) < FEWEST_EXAMPLES:
        return TagModel(count_tags(index), ())
    examples = Examples.concat(parts)
    network = fit(examples, examples.lists(), UNITS, EPOCHS, np.random.default_rng(0))
    return TagModel(count_tags(index), (network,))


def _terms(evidence: Evidence, doc: int, text: str | None = None) -> Codes:
    if not evidence.matcher:
        return NOTHING
    words = evidence.matcher.words
    if text:
        return words.numbered(terms_of([text])).items
    return NOTHING if doc == NONE else words.doc_terms.take(np.array([doc])).items


def _evidence(index: Index, text: Sequence[TextIndex], counts: TagCounts) -> Evidence:
    everything = np.ones(index.corpus.docs, dtype=np.bool_)
    return Evidence(
        index, counts, WordMatcher(text[0].words, everything, TEXT_VOTES) if text else None
    )


def _latest_posts(evidence: Evidence, share: slice) -> Iterator[tuple[int, Post]]:
    """The same number from each of a sample of users, so that the busiest do not drown the rest."""
    corpus = evidence.indexed.corpus
    users = corpus.group_user[starts_run(corpus.group_user)]
    each = max(FEWEST_EACH, EXAMPLES // max(1, len(users)))
    users = users[np.argsort(corpus.user_hash[users], kind="stable")[: EXAMPLES // FEWEST_EACH]]
    firsts = offsets(np.diff(corpus.timeline)[users].clip(max=each))[:-1]
    for user, first in zip(users[share].tolist(), firsts[share].tolist(), strict=True):
        history = history_of(corpus, NOTHING_PERSONAL, user)
        for number, place in enumerate(range(len(history.docs))[-each:], first):
            doc = int(history.docs[place])
            post = Post(
                user, history.before(place), doc, _terms(evidence, doc), history.tags_of(place)
            )
            if number % UNKNOWN_EVERY == 0:
                post = post._replace(history=NO_HISTORY)
            yield number, post._replace(doc=NONE) if number % UNKNOWN_EVERY == 1 else post


def _example(evidence: Evidence, post: Post, number: int) -> Examples:
    tags, signals = candidates(evidence, post)
    given, rest = find(post.given, tags) >= 0, np.argsort(-_blend(signals), kind="stable")[HEAD:]
    stride, weight = len(rest) // HEAD + 1, np.ones(len(tags), dtype=np.float32)
    weight[rest] = 0
    weight[rest[number % stride :: stride]] = stride
    weight[given] = 1 / len(post.given)
    kept = np.flatnonzero(weight)
    return Examples(np.array([0, len(kept)]), signals[kept], given[kept], weight[kept])


def _blend(signals: Float32s) -> Float32s:
    """The logarithm of a fixed sum of signals, each scaled to a highest value of 1."""
    used = signals[:, list(_BLEND)]
    scaled = used / (used.max(axis=0, initial=0) + 1e-20)
    logits: Float32s = np.log((scaled * list(_BLEND.values())).sum(axis=1) + 1e-9)
    return logits

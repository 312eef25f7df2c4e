"""One list at a time, for a question that may give the ranker little or nothing to go on."""

from collections.abc import Iterable
from threading import Lock
from typing import Any, Literal

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, find, pack
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.ranker.kernels.index import Index, narrowed
from tagnet_spark.methods.ranker.kernels.popular import Popularity
from tagnet_spark.methods.ranker.kernels.queries import Queries, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Suggestions, rank, unexplained
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tagnet_spark.methods.ranker.model import RankerModel
from tagnet_spark.methods.text.encoder import Encoder
from tagnet_spark.methods.text.kernels.index import text_sources
from tagnet_spark.methods.text.search import PhraseSearch

Basis = Literal[
    "docs", "group", "library", "library_and_tag", "popular_in_tag", "text", "tag_words", "popular"
]
"""What a list is made from."""


class Answerer:
    """Works in the model's numbers. Threads may share it."""

    def __init__(self, model: RankerModel, half_life: float, encoder: Encoder | None) -> None:
        self._model, self._corpus = model, model.ranker.indexed.corpus
        self._popularity = Popularity(self._corpus, half_life)
        self._work, self._lock = new_workspace(model.ranker.indexed), Lock()
        self._sources = text_sources(model.text, model.ranker.indexed)
        self._searches = [
            PhraseSearch(text, model.ranker.indexed.allowed, encoder) for text in model.text
        ]

    def answer(
        self,
        owner: int,
        tag: int,
        docs: Codes,
        top: int,
        only: Codes | None,
        exclude: Codes,
        tag_name: str | None = None,
    ) -> tuple[Suggestions, Basis]:
        index = self._model.ranker.indexed
        index = index if only is None else narrowed(index, only)
        query = self._query(owner, tag).barring(exclude)
        library, barred = query.libraries.docs.items, query.libraries.barred.items
        if len(docs):
            return self._rank(index, query.with_docs(docs), top), "docs"
        if len(library) and tag != UNTAGGED and self.has_group(owner, tag):
            return self._rank(index, query, top), "group"

        # First come the tag's own documents, then those that have its words, and then any.
        count = max(top, index.effort.candidates) if len(library) else top
        basis: Basis
        if (tag := int(query.tag[0])) != UNTAGGED:
            found, scores = self._popularity.top(tag, index, np.append(barred, library), count)
            basis = "library_and_tag" if len(library) else "popular_in_tag"
        elif tag_name:
            found, scores = self._match(
                tag_name, index, np.append(barred, library), count, literal=True
            )
            basis, tag_name = "tag_words", None
        elif len(library):
            return self._rank(index, query, top), "library"
        else:
            return unexplained(*self._popularity.top(tag, index, barred, top)), "popular"
        if len(library) and len(found):
            head = self._rank(narrowed(index, found), query, top)
        else:
            head = unexplained(found, scores)
        if missing := top - len(head.docs):
            exclude = np.append(exclude, found)
            tail, rest = self.answer(owner, UNTAGGED, docs, missing, only, exclude, tag_name)
            head = _followed_by(head, tail)
            basis = rest if basis == "tag_words" and not len(found) else basis
        return head, basis

    def search(
        self, phrase: str, owner: int, top: int, only: Codes | None, exclude: Codes
    ) -> tuple[Codes, Floats]:
        """The documents whose text best matches a phrase, less those that the owner has."""
        index = self._model.ranker.indexed
        libraries = self._query(owner, UNTAGGED).barring(exclude).libraries
        barred = np.append(libraries.docs.items, libraries.barred.items)
        index = index if only is None else narrowed(index, only)
        return self._match(phrase, index, barred, top, literal=False)

    def has_group(self, owner: int, tag: int) -> bool:
        first, end = self._corpus.first_group(np.array([owner, owner + 1]))
        private = find(self._model.personal.group, pack(np.array([owner]), np.array([tag])))
        return bool(private[0] >= 0 or tag in self._corpus.group_tag[first:end])

    def _query(self, owner: int, tag: int) -> Queries:
        keys = pack(np.array([owner]), np.array([tag]))
        return queries_for(self._corpus, keys, self._model.personal)

    def _rank(self, index: Index, query: Queries, top: int) -> Suggestions:
        ranker, sources = self._model.ranker, self._sources
        # A few allowed documents all become candidates anyway. More need a search among them.
        if index is not ranker.indexed and len(index.popular) > index.effort.candidates:
            sources = text_sources(self._model.text, index)
        with self._lock:
            return rank(ranker._replace(indexed=index), self._work, query, top, sources)

    def _match(
        self, phrase: str, index: Index, barred: Codes, top: int, *, literal: bool
    ) -> tuple[Codes, Floats]:
        if not self._searches:
            return barred[:0], np.empty(0)
        [search] = self._searches
        if index is not self._model.ranker.indexed:
            search = search.narrowed(index.allowed)
        return search.find(phrase, barred, top, literal=literal)


def _followed_by(head: Suggestions, tail: Suggestions) -> Suggestions:
    """One list, whose scores keep falling."""
    if len(head.docs) and len(tail.docs):
        tail = tail._replace(scores=tail.scores * (head.scores[-1] / (2 * tail.scores[0])))
    pairs: Iterable[Any] = zip(head, tail, strict=True)
    joined = Suggestions(*map(np.concatenate, pairs))
    return joined._replace(sizes=head.sizes + tail.sizes)

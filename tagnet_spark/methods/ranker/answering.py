"""One list at a time, for a question that may give the ranker little or nothing to go on."""

from threading import Lock
from typing import Literal

import numpy as np

from tagnet_spark.core.arrays import Codes, find, pack
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.ranker.kernels.index import Index, narrowed
from tagnet_spark.methods.ranker.kernels.popular import Popularity
from tagnet_spark.methods.ranker.kernels.queries import Queries, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Suggestions, rank, unexplained
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tagnet_spark.methods.ranker.model import RankerModel

Basis = Literal["docs", "group", "library", "library_and_tag", "popular_in_tag", "popular"]
"""What a list is made from."""


class Answerer:
    """Works in the model's numbers. Threads may share it."""

    def __init__(self, model: RankerModel, half_life: float) -> None:
        self._model, self._corpus = model, model.ranker.indexed.corpus
        self._popularity = Popularity(self._corpus, half_life)
        self._work, self._lock = new_workspace(model.ranker.indexed), Lock()

    def answer(
        self, owner: int, tag: int, docs: Codes, top: int, only: Codes | None, exclude: Codes
    ) -> tuple[Suggestions, Basis]:
        index = self._model.ranker.indexed
        index = index if only is None else narrowed(index, only)
        query = self._query(owner, tag).barring(exclude)
        library, barred = query.libraries.docs.items, query.libraries.barred.items
        if len(docs):
            return self._rank(index, query.with_docs(docs), top), "docs"
        if len(library) and tag == UNTAGGED:
            return self._rank(index, query, top), "library"
        if len(library) and self.has_group(owner, tag):
            return self._rank(index, query, top), "group"
        if (tag := int(query.tag[0])) == UNTAGGED:
            return unexplained(*self._popularity.top(tag, index.allowed, barred, top)), "popular"

        # The tag's own documents come first, in an order that suits the library if there is one.
        count = max(top, index.effort.candidates) if len(library) else top
        filed, scores = self._popularity.top(tag, index.allowed, np.append(barred, library), count)
        if len(library):
            head = self._rank(narrowed(index, filed), query, top)
        else:
            head = unexplained(filed, scores)
        if missing := top - len(head.docs):
            tail, _ = self.answer(owner, UNTAGGED, docs, missing, only, np.append(exclude, filed))
            head = _followed_by(head, tail)
        return head, "library_and_tag" if len(library) else "popular_in_tag"

    def has_group(self, owner: int, tag: int) -> bool:
        first, end = self._corpus.first_group(np.array([owner, owner + 1]))
        private = find(self._model.personal.group, pack(np.array([owner]), np.array([tag])))
        return bool(private[0] >= 0 or tag in self._corpus.group_tag[first:end])

    def _query(self, owner: int, tag: int) -> Queries:
        keys = pack(np.array([owner]), np.array([tag]))
        return queries_for(self._corpus, keys, self._model.personal)

    def _rank(self, index: Index, query: Queries, top: int) -> Suggestions:
        with self._lock:
            return rank(self._model.ranker._replace(indexed=index), self._work, query, top)


def _followed_by(head: Suggestions, tail: Suggestions) -> Suggestions:
    """One list, whose scores keep falling."""
    if len(head.docs) and len(tail.docs):
        tail = tail._replace(scores=tail.scores * (head.scores[-1] / (2 * tail.scores[0])))
    joined = Suggestions(*map(np.concatenate, zip(head, tail, strict=True)))
    return joined._replace(sizes=head.sizes + tail.sizes)

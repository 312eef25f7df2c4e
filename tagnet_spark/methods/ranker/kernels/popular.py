"""Recent popularity, for a question that gives the ranker nothing to go on."""

from functools import cached_property, lru_cache

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs, find, renumber
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED
from tagnet_spark.methods.baselines.kernels.popularity import Decay, count_days
from tagnet_spark.methods.ranker.kernels.corpus import UNDATED, CompactCorpus, Seconds
from tagnet_spark.methods.ranker.kernels.index import Index

CACHED_TAGS = 256
FEW = 0.01


class Popularity:
    def __init__(self, corpus: CompactCorpus, half_life: float) -> None:
        self._corpus, self._half_life = corpus, half_life
        self._ranked = lru_cache(CACHED_TAGS)(self._rank)

    def top(self, tag: int, index: Index, barred: Codes, count: int) -> tuple[Codes, Floats]:
        """Of the documents that the index allows: under a tag, or overall for `UNTAGGED`."""
        docs, scores, order = self._ranked(tag)
        # Walking down the ranking would take long to meet a few allowed documents.
        if len(index.popular) < len(docs) * FEW:
            order = find(docs, np.sort(index.popular))
            order = order[order >= 0]
            order = order[np.argsort(-scores[order], kind="stable")]
        reach = count + len(barred)
        while True:
            found = order[:reach][index.allowed[docs[order[:reach]]]]
            found = found[~np.isin(docs[found], barred)][:count]
            if len(found) == count or reach >= len(order):
                return docs[found], scores[found]
            reach *= 8

    @cached_property
    def _decay(self) -> Decay:
        return Decay.of(count_days(_microseconds(self._corpus.post_time)), self._half_life)

    def _rank(self, tag: int) -> tuple[Codes, Floats, Longs]:
        """The ascending documents, their scores, and their order by score."""
        corpus = self._corpus
        docs, times = corpus.post_doc, corpus.post_time
        if tag != UNTAGGED:
            groups = np.flatnonzero(corpus.group_tag == tag)
            docs = corpus.groups.take(groups).items
            times = np.empty(len(docs), dtype=np.uint32)
            _times_of_members(corpus, groups, np.empty(corpus.docs, dtype=np.uint32), times)
        used, place = renumber(docs)
        scores = np.bincount(place, self._decay.weights(_microseconds(times)), len(used))
        return used, scores.astype(np.float64), np.argsort(-scores, kind="stable")


def _microseconds(times: Seconds) -> Longs:
    return np.where(times == UNDATED, NO_TIME, times.astype(np.int64) * 10**6)


@entry
def _times_of_members(corpus: CompactCorpus, groups: Longs, by_doc: Seconds, out: Seconds) -> None:
    indptr, members = corpus.groups
    done = 0
    for group in groups:
        user = corpus.group_user[group]
        for post in range(corpus.timeline[user], corpus.timeline[user + 1]):
            by_doc[corpus.post_doc[post]] = corpus.post_time[post]
        for doc in members[indptr[group] : indptr[group + 1]]:
            out[done] = by_doc[doc]
            done += 1

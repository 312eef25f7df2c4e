"""Filling lists with documents that their owners may be offered."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Integers, Longs, find, unpack
from tagnet_spark.core.jit import kernel
from tagnet_spark.core.top import Ranked, insert_top_k, ranked_rows, round_score
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Holdings, Sets


class Requests(NamedTuple):
    """The lists to make."""

    seeds: Holdings
    """Each list's key, and the documents that it starts from."""
    barred: Holdings
    """For each owner who has any, the documents that they hold or have excluded."""

    def take(self, which: Integers) -> "Requests":
        seeds = self.seeds.take(which)
        return Requests(
            seeds, self.barred.take(np.flatnonzero(np.isin(self.barred.owners(), seeds.owners())))
        )

    def barred_rows(self) -> Longs:
        """Each list's position in `barred`, or -1."""
        return find(self.barred.owners(), self.seeds.owners())


class Links(NamedTuple):
    """Part of a sparse document-to-document matrix: every entry of some of its columns."""

    sources: Codes
    reached: Ranked
    """For each of `sources`, positions in `docs` and their weights, in no order."""
    docs: Longs
    for_groups: bool
    """Whether it serves the lists of groups, or those of whole libraries."""


def first_allowed(requests: Requests, ranking: Longs, scores: Floats, top: int) -> Ranked:
    """For each list, the first `top` positions in a ranking of documents that are not barred."""
    places = np.zeros((len(requests.seeds.keys), top), np.int64)
    sizes = _first_allowed(requests.barred.docs, requests.barred_rows(), ranking, places)
    found = ranked_rows(places, np.zeros(places.shape), sizes)
    return found._replace(scores=scores[found.ids])


def follow_links(requests: Requests, blocks: Iterable[Links], top: int) -> Ranked:
    """For each list, the documents with the highest sums of the links from its seeds."""
    seeds, owners = requests.seeds.docs, requests.barred_rows()
    shape = len(owners), top
    docs, scores, sizes = np.empty(shape, np.int64), np.zeros(shape), np.zeros(shape[0], np.int64)
    used, positions = np.unique_inverse(seeds.items)
    in_group = np.repeat(unpack(requests.seeds.keys)[1] != UNTAGGED, seeds.sizes())
    for block in blocks:
        sources = np.where(in_group == block.for_groups, find(block.sources, used)[positions], -1)
        in_block = Sets(seeds.indptr, sources.astype(np.int32))
        _follow(in_block, block, requests.barred.docs, owners, docs, scores, sizes)
    return ranked_rows(docs, scores, sizes)


@kernel
def _is_barred(barred: Sets, owner: int, doc: int) -> bool:
    if owner < 0:
        return False
    own = barred.items[barred.indptr[owner] : barred.indptr[owner + 1]]
    at = np.searchsorted(own, doc)
    return bool(at < len(own) and own[at] == doc)


@kernel
def _first_allowed(barred: Sets, owners: Longs, ranking: Longs, places: Longs) -> Longs:
    sizes = np.zeros(len(owners), np.int64)
    for target, owner in enumerate(owners):
        for place, doc in enumerate(ranking):
            if sizes[target] == places.shape[1]:
                break
            if not _is_barred(barred, owner, doc):
                places[target, sizes[target]] = place
                sizes[target] += 1
    return sizes


@kernel
def _follow(
    seeds: Sets, block: Links, barred: Sets, owners: Longs, docs: Longs, best: Floats, sizes: Longs
) -> None:
    """Merge one block into the best so far."""
    indptr, reached, weights = block.reached
    totals = np.zeros(len(block.docs))
    touched = np.empty(len(block.docs) + 1, dtype=np.int64)
    for target, owner in enumerate(owners):
        count = 0
        for seed in seeds.items[seeds.indptr[target] : seeds.indptr[target + 1]]:
            if seed >= 0:
                for link in range(indptr[seed], indptr[seed + 1]):
                    touched[count] = reached[link]
                    count += totals[reached[link]] == 0 and weights[link] > 0
                    totals[reached[link]] += weights[link]
        for at in touched[:count]:
            doc, score = block.docs[at], round_score(totals[at])
            totals[at] = 0
            if score >= best[target, -1] and not _is_barred(barred, owner, doc):
                sizes[target] = insert_top_k(docs[target], best[target], sizes[target], doc, score)

"""From queries to finished lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats, Longs
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, offsets, owners
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.ranker.kernels.network import Network
from tagnet_spark.methods.ranker.kernels.queries import Queries
from tagnet_spark.methods.ranker.kernels.reasons import Reasons
from tagnet_spark.methods.ranker.kernels.shortlist import Shortlists, shortlist
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.sources import Explainer, Source
from tagnet_spark.methods.ranker.kernels.workspace import Workspace

BATCH_CANDIDATES = 1 << 16


class Ranker(NamedTuple):
    indexed: Index
    networks: tuple[Network, ...]
    """Where there is no network, the fixed blend decides."""


class Suggestions(NamedTuple):
    """The lists of some queries, one after another."""

    sizes: Longs
    docs: Codes
    scores: Float32s
    """A document's share of the odds among its list's candidates."""
    closest: Codes
    savers: Codes
    """These two are as in `Reasons`."""


def rank(
    ranker: Ranker, work: Workspace, queries: Queries, top: int, sources: Sequence[Source] = ()
) -> Suggestions:
    top, count = min(top, ranker.indexed.corpus.docs), len(queries.owner)
    step = max(1, BATCH_CANDIDATES // max(top, ranker.indexed.effort.candidates))
    parts = []
    for start in range(0, count, step):
        batch = queries.take(np.arange(start, min(count, start + step)))
        found = shortlist(ranker.indexed, work, batch, top, sources)
        sizes, places, scores = _best(found.docs, _odds(ranker.networks, found), top)
        docs, why = found.docs.take(places), Reasons._make(at.take(places) for at in found.reasons)
        for source in sources:
            if isinstance(source, Explainer):
                _explain_rest(source, batch, Sets(offsets(sizes), docs), why)
        parts.append(Suggestions(sizes, docs, scores, why.closest, why.savers))
    return Suggestions(*map(np.concatenate, zip(*parts, strict=True)))


def unexplained(docs: Codes, scores: Floats) -> Suggestions:
    """One list that was not made by `rank`."""
    reasons = np.full_like(docs, NONE), np.zeros_like(docs)
    return Suggestions(np.array([len(docs)]), docs, scores.astype(np.float32), *reasons)


def _explain_rest(source: Explainer, queries: Queries, lists: Sets, reasons: Reasons) -> None:
    """Where no holder links a suggestion to a seed, the source may know a closer one."""
    if len(places := np.flatnonzero(reasons.savers == 0)):
        which, first, row = np.unique(
            owners(lists.indptr)[places], return_index=True, return_inverse=True
        )
        column = np.arange(len(places)) - first[row]
        docs = np.full((len(which), column.max() + 1), NONE, dtype=np.int32)
        docs[row, column] = lists.items[places]
        seeds, cosines = (table[row, column] for table in source.closest(queries.take(which), docs))
        closer = (seeds != NONE) & (cosines > reasons.closeness[places])
        reasons.closest[places[closer]] = seeds[closer]
        reasons.closeness[places[closer]] = cosines[closer]


def _odds(networks: tuple[Network, ...], found: Shortlists) -> Float32s:
    signals = found.signals
    if networks:
        logits = np.mean([network.score(signals) for network in networks], axis=0)
    else:
        popularity = signals[..., Signal.POPULARITY_HOLDERS]
        logits = np.log(signals[..., Signal.BLEND] + 1e-7 * (popularity + 1) / (popularity + 2))
    # An empty place gets the lowest odds, yet above zero.
    logits[found.docs[:, : signals.shape[1]] == NONE] = -1e30
    odds: Float32s = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-60))
    return odds


def _best(docs: Codes, odds: Float32s, top: int) -> tuple[Longs, Longs, Float32s]:
    """The scored candidates by score, and then the others as they were, with dwindling scores.

    Returns the lists' sizes, and their entries' flat positions in `docs` and scores.
    """
    scored = odds.shape[1]
    shares = np.where(docs[:, :scored] == NONE, 0, odds / odds.sum(axis=1, keepdims=True))
    # Shares are ordered as their bits are. Of equal ones, the lower document wins.
    keys = (-shares.view(np.int32).astype(np.int64) << 32) + docs[:, :scored]
    order = np.argsort(keys, axis=1)[:, :top]
    scores = np.take_along_axis(shares, order, axis=1)
    if top > scored:
        rest = np.arange(scored, top)
        order = np.hstack([order, np.tile(rest, (len(docs), 1))])
        scores = np.hstack([scores, scores[:, -1:] / (rest - scored + 2).astype(np.float32)])
    places = order + np.arange(len(docs))[:, None] * docs.shape[1]
    filled = docs.take(places) != NONE
    return filled.sum(axis=1), places[filled], scores[filled]

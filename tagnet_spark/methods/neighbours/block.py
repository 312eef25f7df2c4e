"""Bringing each block of targets the rows of its neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyspark import RDD

from tagnet_spark.core.arrays import Longs, distinct, find
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.corpus import Corpus
from tagnet_spark.corpus.names import Named, Names
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.corpus.sets import Holdings, libraries
from tagnet_spark.engine.blocks import keep, lookup
from tagnet_spark.methods.lists import Lists, vote
from tagnet_spark.methods.neighbours.settings import NeighbourSettings
from tagnet_spark.methods.neighbours.similarity import Level, Neighbours, cosine_join


@dataclass(frozen=True)
class NeighbourBlock:
    """All that a task needs to make some lists, in codes of its own that keep the ids' order."""

    rows: Rows
    """All the rows of the targets' owners, and the tagged rows of the neighbours."""
    names: Names
    holdings: Holdings
    """The users or groups in `rows`."""
    targets: Longs
    """Positions in `holdings`."""
    near: Ranked
    """Each target's neighbours, as positions in `holdings`, with their cosines."""
    wanted: Longs | None
    """The keys of the only groups that lists are asked for, if not all are."""


class _Request(NamedTuple):
    neighbours: Longs
    owners: Longs


def neighbour_blocks(
    corpus: Corpus, level: Level, k: int, wanted: RDD[Longs] | None = None
) -> RDD[NeighbourBlock]:
    """A block for each shard of the corpus."""
    first_users = corpus.bounds.user[1:-1]

    def narrow(holdings: Holdings, keys: Longs) -> Holdings:
        return holdings.take(np.flatnonzero(np.isin(holdings.keys, level.key(keys))))

    def ask(block: Neighbours) -> list[_Request]:
        keys, owners = distinct(block.near.ids), distinct(block.targets >> 32)
        by_shard = np.split(keys, np.searchsorted(keys >> 32, first_users))
        return list(map(_Request, by_shard, np.split(owners, np.searchsorted(owners, first_users))))

    def answer(rows: Rows, request: _Request) -> Rows:
        is_neighbour = find(request.neighbours, level.key(rows.group)) >= 0
        is_owner = np.isin(rows.user, request.owners, kind="table")
        return rows[is_owner | (is_neighbour & (rows.tag != UNTAGGED))]

    candidates = corpus.rows.map(level.holdings)
    targets = candidates if wanted is None else candidates.zip(wanted).map(lambda p: narrow(*p))
    neighbours = keep(cosine_join(targets, candidates, k))
    # Shards answer in the order of their users, so the rows are still canonical.
    fetched = keep(lookup(neighbours, ask, corpus.rows, answer).mapValues(Rows.concat))
    named = corpus.name(fetched, lambda block: block[1])
    if wanted is None:
        return named.map(lambda pair: _localise(*pair[0], pair[1], level, None))
    return named.zip(wanted).map(lambda pair: _localise(*pair[0][0], pair[0][1], level, pair[1]))


def vote_by_cosine(block: NeighbourBlock, settings: NeighbourSettings) -> Iterator[Lists]:
    """The lists of the targets themselves, from their k nearest."""
    keys, docs = block.holdings
    near = block.near.take(np.arange(len(block.targets)), settings.k)
    return vote(keys[block.targets], near, docs, libraries(block.rows), settings.top)


def _localise(
    found: Neighbours, rows: Rows, named: Named, level: Level, wanted: Longs | None
) -> NeighbourBlock:
    holdings = level.holdings(named.rows)
    keys = distinct(level.key(rows.tagged().group))
    near = found.near._replace(ids=find(keys, found.near.ids))
    if wanted is not None:
        wanted = distinct(named.rows.group[find(wanted, rows.group) >= 0])
    return NeighbourBlock(
        named.rows, named.names, holdings, find(keys, found.targets), near, wanted
    )

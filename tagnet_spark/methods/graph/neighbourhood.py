"""What `hybrid`, `mutual` and `walk` share: one graph per user, serving all of their groups."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Self, TypeVar

import numpy as np

from tagnet_spark.core.arrays import Longs, find, run_bounds
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.top import Ranked, ranked_rows
from tagnet_spark.corpus.sets import Holdings, Sets, by_group, libraries
from tagnet_spark.methods.graph.kernels.cohesion import cohesion, reweigh
from tagnet_spark.methods.graph.kernels.graph import Best, Graph, build
from tagnet_spark.methods.graph.settings import GraphSettings
from tagnet_spark.methods.lists import Lists, vote
from tagnet_spark.methods.neighbours.block import NeighbourBlock
from tagnet_spark.methods.neighbours.method import NeighbourMethod
from tagnet_spark.methods.neighbours.similarity import USERS

Own = TypeVar("Own", bound=GraphSettings)
Pick = Callable[[Graph, Longs, Best, Own], None]
"""Fills in the best of the neighbours' groups for some of a graph's own nodes."""


class Neighbourhoods(NamedTuple):
    """The neighbourhoods of a block's users."""

    groups: Holdings
    first_group: Longs
    """User `u` has the groups from `[u]` up to `[u + 1]`."""
    members: Sets
    """Each neighbourhood's users: its owner, then the neighbours in ascending order."""
    targets: Longs
    """The groups that need a list."""

    @classmethod
    def of(cls, block: NeighbourBlock, settings: GraphSettings) -> Self:
        groups = by_group(block.rows)
        first_group = run_bounds(groups.owners())
        owners = block.targets
        near = block.near.take(np.arange(len(owners)), settings.k)
        ascending = near.ids[np.lexsort((near.ids, np.repeat(owners, near.sizes())))]
        users = np.insert(ascending, near.indptr[:-1], owners).astype(np.int32)
        members = Sets(near.indptr + np.arange(len(owners) + 1), users)
        asked = np.isin(groups.owners(), block.holdings.owners()[owners])
        if block.wanted is not None:
            asked &= find(block.wanted, groups.keys) >= 0
        sizes = np.add.reduceat(np.diff(first_group)[users], members.indptr[:-1])
        _refuse_oversized(sizes, block, settings)
        return cls(groups, first_group, members, np.flatnonzero(asked))

    def owners(self) -> Longs:
        """The user code of each neighbourhood's owner."""
        first_members = self.members.items[self.members.indptr[:-1]]
        return self.groups.keys[self.first_group[first_members]] >> 32

    def graphs(self, with_names: bool) -> Iterator[tuple[Graph, Longs]]:
        """Each graph that has a target, and those targets as its nodes."""
        sets = self.groups.docs_and_tag() if with_names else self.groups.docs
        slots = np.full(sets.items.max(initial=0) + 1, -1, dtype=np.int32)
        indptr, users = self.members
        starts, ends = self.first_group[users], self.first_group[users + 1]
        cuts = np.searchsorted(self.targets, starts[indptr[:-1]]).tolist()
        for first, end, targets in zip(
            indptr[:-1], indptr[1:], np.split(self.targets, cuts)[1:], strict=True
        ):
            if len(targets):
                graph = build(sets, starts[first:end], ends[first:end], slots)
                yield graph, targets - starts[first]


def graph_method(pick: Pick[Own], *, with_names: bool = False) -> NeighbourMethod[Own]:
    """`with_names` makes a group's tag one more of its documents in the graph."""
    return NeighbourMethod(USERS, partial(_lists, pick, with_names))


def _lists(
    pick: Pick[Own], with_names: bool, block: NeighbourBlock, settings: Own
) -> Iterator[Lists]:
    hoods = Neighbourhoods.of(block, settings)
    if not len(hoods.targets):
        return iter(())
    chosen = _concat([_choose(pick, *graph, settings) for graph in hoods.graphs(with_names)])
    keys, docs = hoods.groups
    voted = partial(
        vote, keys[hoods.targets], chosen, docs, libraries(block.rows), allowed=block.allowed
    )
    if not settings.cohesion:
        return voted(settings.top)
    return _favour_cohesion(voted(len(docs.items)), hoods, settings)


def _choose(pick: Pick[Own], graph: Graph, targets: Longs, settings: Own) -> Ranked:
    """Each target's z best groups, as positions in the block's groups."""
    shape = len(targets), max(1, min(settings.z or settings.k, len(graph.groups) - graph.own))
    best = Best(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(len(targets), np.int64))
    pick(graph, targets, best, settings)
    return ranked_rows(graph.groups[best.nodes], best.scores, best.sizes)


def _concat(pieces: list[Ranked]) -> Ranked:
    sizes, ids, scores = map(
        np.concatenate, zip(*((p.sizes(), p.ids, p.scores) for p in pieces), strict=True)
    )
    return Ranked(np.append(0, np.cumsum(sizes)), ids, scores)


def _favour_cohesion(
    whole: Iterator[Lists], hoods: Neighbourhoods, settings: GraphSettings
) -> Iterator[Lists]:
    weights, owners = cohesion(hoods.groups.docs, hoods.first_group, hoods.members), hoods.owners()
    for keys, docs in whole:
        if len(docs.ids):
            hood = np.repeat(np.searchsorted(owners, keys >> 32), docs.sizes())
            factors = (1 + weights[hood, docs.ids]) ** settings.cohesion
            yield Lists(keys, reweigh(docs, factors, settings.top))


def _refuse_oversized(sizes: Longs, block: NeighbourBlock, settings: GraphSettings) -> None:
    if sizes.max(initial=0) > settings.max_neighbourhood:
        owner = block.holdings.owners()[block.targets[sizes.argmax()]]
        raise InputError(
            f"user {block.names.user[owner].as_py()!r} and their {settings.k} nearest users"
            f" have {sizes.max():,} tag groups, over the limit of {settings.max_neighbourhood:,}"
            " for one neighbourhood; lower --k or raise --max-neighbourhood"
        )

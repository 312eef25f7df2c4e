"""Bringing each block of targets the rows of its neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Longs, Mask, distinct, find, pack, split_sorted, unpack
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.corpus import Catalogue, Corpora
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.corpus.sets import Holdings, libraries
from tagnet_spark.engine.blocks import Blocks, lookup
from tagnet_spark.methods.lists import Lists, vote
from tagnet_spark.methods.neighbours.settings import NeighbourSettings
from tagnet_spark.methods.neighbours.similarity import Level, Neighbours, cosine_join


@dataclass(frozen=True)
class NeighbourBlock:
    """All that a task needs to make some lists, in codes of its own that keep the ids' order.

    A user who has private posts appears twice: as others see them, and with all that they hold.
    """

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
    allowed: Mask | None = None
    """For each document, whether it may be suggested, if not all may."""


class _Owners(NamedTuple):
    """A shard of users who need lists."""

    rows: Rows
    """With the documents that are excluded for them as untagged rows."""
    private: Rows
    wanted: Longs | None

    def all_rows(self) -> Rows:
        return (
            Rows.concat([self.rows, self.private]).canonical() if len(self.private) else self.rows
        )


class _Joined(NamedTuple):
    owners: _Owners
    targets: Longs
    near: Ranked


def neighbour_blocks(
    corpora: Corpora, level: Level, k: int, wanted: Blocks[Longs] | None = None
) -> Blocks[NeighbourBlock]:
    """A block for each shard of the pruned corpus."""
    if level.is_per_user and not corpora.pruned.has_tags:
        corpora = _libraries_as_groups(corpora)
    corpus, first_keys = corpora.pruned, corpora.pruned.user_bounds << 32
    bounds = corpus.bounds

    def ask_rows(shard: int, block: _Joined) -> list[Longs]:
        """The block has the rows of its own shard already."""
        by_shard = split_sorted(distinct(block.near.ids), first_keys)
        return [keys[:0] if at == shard else keys for at, keys in enumerate(by_shard)]

    def tagged_rows(rows: Rows, keys: Longs) -> Rows:
        return rows[(find(keys, level.key(rows.group)) >= 0) & (rows.tag != UNTAGGED)]

    def gather(pair: tuple[tuple[int, _Joined], list[Rows]]) -> _Joined:
        """Shards answer in the order of their users, so the rows are still canonical."""
        (shard, block), answers = pair
        answers[shard] = block.owners.rows
        return block._replace(owners=block.owners._replace(rows=Rows.concat(answers)))

    def ask_names(block: _Joined) -> list[tuple[Codes, ...]]:
        return bounds.positions(Rows.concat([block.owners.rows, block.owners.private]))

    owners = _owners(corpora, wanted)
    near = cosine_join(owners.map(partial(_targets, level)), corpus.rows.map(level.holdings), k)
    numbered = owners.zip(near).map_shards(_joined)
    fetched = lookup(numbered, lambda pair: ask_rows(*pair), corpus.rows, tagged_rows).map(gather)
    pages: Blocks[tuple[Names, Catalogue | None]] = corpus.vocabulary.map(lambda ids: (ids, None))
    if corpora.catalogue is not None:
        pages = corpus.vocabulary.zip(corpora.catalogue)
    return lookup(fetched, ask_names, pages, _describe).map(lambda pair: _localise(level, *pair))


def vote_by_cosine(block: NeighbourBlock, settings: NeighbourSettings) -> Iterator[Lists]:
    """The lists of the targets themselves, from their k nearest."""
    keys, docs = block.holdings
    near = block.near.take(np.arange(len(block.targets)), settings.k)
    return vote(keys[block.targets], near, docs, libraries(block.rows), settings.top, block.allowed)


def _libraries_as_groups(corpora: Corpora) -> Corpora:
    """Plain (user, document) data has no groups to prune, so whole libraries are compared."""

    def as_groups(rows: Rows) -> Rows:
        return replace(rows, tag=np.zeros_like(rows.tag)).canonical()

    pruned = replace(corpora.pruned, rows=corpora.pruned.rows.map(as_groups))
    private = None if corpora.private is None else corpora.private.map(as_groups)
    return corpora._replace(pruned=pruned, private=private)


def _owners(corpora: Corpora, wanted: Blocks[Longs] | None) -> Blocks[_Owners]:
    def exclude(owners: _Owners, excluded: Rows) -> _Owners:
        return owners._replace(rows=Rows.concat([owners.rows, excluded]).canonical())

    corpus = corpora.pruned
    owners = corpus.rows.map(lambda rows: _Owners(rows, rows[:0], None))
    if corpora.private is not None:
        owners = owners.zip(corpus.reshard(corpora.private)).map(
            lambda p: p[0]._replace(private=p[1])
        )
    if corpora.excluded is not None:
        owners = owners.zip(corpus.reshard(corpora.excluded)).map(lambda pair: exclude(*pair))
    if wanted is not None:
        owners = owners.zip(wanted).map(lambda pair: pair[0]._replace(wanted=pair[1]))
    return owners


def _targets(level: Level, owners: _Owners) -> Holdings:
    targets = level.holdings(owners.all_rows())
    if owners.wanted is None:
        return targets
    return targets.take(np.flatnonzero(np.isin(targets.keys, level.key(owners.wanted))))


def _joined(shard: int, pairs: Iterator[tuple[_Owners, Neighbours]]) -> list[tuple[int, _Joined]]:
    [(owners, (targets, near))] = pairs
    needed = np.isin(owners.rows.user, np.append(targets, near.ids) >> 32, kind="table")
    return [(shard, _Joined(owners._replace(rows=owners.rows[needed]), targets, near))]


def _describe(
    page: tuple[Names, Catalogue | None], positions: tuple[Codes, ...]
) -> tuple[Names, Mask | None]:
    names, catalogue = page
    return names.take(positions), None if catalogue is None else catalogue.allowed[positions[2]]


def _localise(
    level: Level, block: _Joined, answers: list[tuple[Names, Mask | None]]
) -> NeighbourBlock:
    (rows, private, wanted), targets, near = block
    pages, masks = zip(*answers, strict=True)
    names = Names.concat(pages)
    if len(private):
        secretive = distinct(private.user)

        def as_owner(keys: Longs) -> Longs:
            user, tag = unpack(keys)
            return pack(2 * user + np.isin(user, secretive), tag)

        own = Rows.concat([rows[np.isin(rows.user, secretive)], private])
        users = distinct(np.append(rows.user, secretive))
        both = [replace(rows, user=2 * rows.user), replace(own, user=2 * own.user + 1)]
        rows = Rows.concat(both).canonical()
        names = names._replace(user=names.user.take(find(users, distinct(rows.user) // 2)))
        targets, wanted = as_owner(targets), None if wanted is None else as_owner(wanted)
        near = near._replace(ids=near.ids + (near.ids >> 32 << 32))
    local, keys = rows.renumbered(), distinct(level.key(rows.tagged().group))
    return NeighbourBlock(
        local,
        names,
        level.holdings(local),
        find(keys, targets),
        near._replace(ids=find(keys, near.ids)),
        None if wanted is None else distinct(local.group[find(wanted, rows.group) >= 0]),
        None if masks[0] is None else np.concatenate(masks),
    )

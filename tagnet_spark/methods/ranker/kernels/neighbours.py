"""The first step from a query's seeds: to the groups, users and tags that have them."""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.methods.ranker.kernels.accumulator import Accumulator, clear, enter, prefetch_rows
from tagnet_spark.methods.ranker.kernels.index import GROUPS, HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.workspace import (
    CONTAINED,
    COSINE,
    DISTINCTIVE,
    OWNERS,
    RECENT,
    RELATED,
    SHARED,
    TOTAL,
    WALK,
    Query,
    Search,
    Workspace,
)

SEED_ERAS = 32


@step
def newest_era(work: Workspace, seeds: Codes) -> int:
    newest = 0
    for seed in seeds:
        if work.post_of[seed]:
            newest = max(newest, work.era_of[seed])
    return newest


@step
def recency(work: Workspace, query: Query, seed: int) -> f32:
    """1 for the query's newest seed and for one that the owner has not saved, and else less."""
    return fading(query.newest - work.era_of[seed], SEED_ERAS) if work.post_of[seed] else f32(1)


@step
def fading(eras: int, quartered: int) -> f32:
    """1 for no eras, and a quarter for `quartered` of them."""
    root = f32(quartered) / f32(quartered + max(0, eras))
    return root * root


@step
def find_groups(index: Index, work: Workspace, query: Query, groups: Accumulator) -> None:
    """The tag's name counts as one more item of its groups."""
    clear(groups)
    indptr, items = index.doc_groups
    for seed in query.seeds:
        rarity = f32(1) / np.sqrt(index.doc_facts[seed, GROUPS] + f32(1))
        recent = rarity * recency(work, query, seed)
        prefetch_rows(groups, items[indptr[seed] : indptr[seed + 1]])
        for group in items[indptr[seed] : indptr[seed + 1]]:
            _share(groups, group, rarity, recent)
    if query.tag >= 0:
        indptr, items = index.tag_groups
        namesakes = items[indptr[query.tag] : indptr[query.tag + 1]]
        rarity = f32(1) / np.sqrt(f32(len(namesakes)))
        prefetch_rows(groups, namesakes)
        for group in namesakes:
            groups.sums[enter(groups, group), WALK] += rarity


@step
def find_users(index: Index, work: Workspace, query: Query, users: Accumulator) -> None:
    clear(users)
    holders, sums = index.holders, users.sums
    for seed in query.seeds:
        rarity = f32(1) / np.sqrt(index.doc_facts[seed, HOLDERS])
        recent = rarity * recency(work, query, seed)
        for at in range(holders.indptr[seed], holders.indptr[seed + 1]):
            if holders.user[at] != query.owner:
                _share(users, holders.user[at], rarity, recent)

    timeline = index.corpus.timeline
    for row in range(1, users.last[0] + 1):
        user, shared = users.keys[row], sums[row, SHARED]
        size = f32(timeline[user + 1] - timeline[user])
        scale = f32(1) / np.sqrt(size)
        sums[row, WALK] *= scale
        sums[row, RECENT] *= scale
        sums[row, COSINE] = shared * scale / np.sqrt(f32(len(query.seeds)))
        sums[row, CONTAINED] = shared / (size + f32(2))


@step
def find_tags(index: Index, library: Accumulator, query: Query, search: Search) -> None:
    """Add up the seeds' tag profiles. This needs the groups to have been found."""
    tags, sums, seeds = search.tags, search.tags.sums, f32(max(1, len(query.seeds)))
    clear(tags)
    indptr, items, weights = index.doc_tags
    for seed in query.seeds:
        for at in range(indptr[seed], indptr[seed + 1]):
            sums[enter(tags, items[at]), TOTAL] += weights[at]

    corpus, groups = index.corpus, search.groups
    for row in range(1, groups.last[0] + 1):
        group = groups.keys[row]
        prefetch(corpus.group_tag, group)
        prefetch(corpus.groups.indptr, group)
        if corpus.group_user[group] == query.owner and not query.anonymous:
            size = f32(corpus.groups.indptr[group + 1] - corpus.groups.indptr[group])
            shared = groups.sums[row, SHARED]
            sums[enter(tags, corpus.group_tag[group]), OWNERS] = shared * shared / (seeds * size)

    length = profile_length(tags)
    for row in range(1, tags.last[0] + 1):
        total = sums[row, TOTAL]
        overall = max(total, library.sums[library.row_of[tags.keys[row]], TOTAL])
        sums[row, RELATED] = total / length
        sums[row, DISTINCTIVE] = total * total / (seeds * (overall + f32(0.3)))


@step
def profile_length(tags: Accumulator) -> f32:
    squares = f32(1e-9)
    for row in range(1, tags.last[0] + 1):
        squares += tags.sums[row, TOTAL] * tags.sums[row, TOTAL]
    return f32(np.sqrt(squares))


@step
def _share(accumulator: Accumulator, key: int, rarity: f32, recent: f32) -> None:
    """Count one more seed that a neighbour has."""
    row: int = enter(accumulator, key)
    accumulator.sums[row, SHARED] += f32(1)
    accumulator.sums[row, WALK] += rarity
    accumulator.sums[row, RECENT] += recent

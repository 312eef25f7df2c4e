"""Singlet pruning, to a fixed point."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tagnet_spark.clean.singlets import holdings_by_doc, prune_round, prune_whole, shared_docs
from tagnet_spark.core.arrays import Codes, Longs, distinct, find, split_sorted, unpack
from tagnet_spark.corpus.corpus import Corpus, split_by_user
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.engine.blocks import Blocks

MOST_DISTRIBUTED_ROUNDS = 12
"""Real corpora settle sooner. Only a chain needs more, and each link would cost a job."""


class Outline(NamedTuple):
    """What pruning needs of a shard besides its rows."""

    posts: Longs
    holdings: Codes
    sizes: tuple[int, int]
    """Of the posts, and of the tagged rows."""

    @staticmethod
    def of(rows: Rows) -> "Outline":
        posts, tagged = distinct(rows.post), rows.tagged()
        return Outline(posts, holdings_by_doc(tagged), (len(posts), len(tagged)))


class Outlines(NamedTuple):
    posts: Blocks[Longs]
    holdings: Blocks[Codes]
    sizes: list[tuple[int, int]]


def prune(
    corpus: Corpus, block_rows: int, outlines: Outlines | None = None, *, recut: bool = False
) -> tuple[Corpus, list[int]]:
    """The pruned corpus, and its tagged rows at the start and after each round that dropped any.

    Rounds run across the cluster while the rows are more than one task may hold; one task then
    does the rest, since a round in memory costs far less than a job. `recut` allows fewer shards.
    """
    if outlines is None:
        [posts, holdings], sizes = corpus.rows.map(Outline.of).persist_parts(2)
        outlines = Outlines(posts, holdings, sizes)
    post_counts, tagged_counts = zip(*outlines.sizes, strict=True)
    rows, left, is_settled = corpus.rows.map(Rows.tagged), [sum(tagged_counts)], False
    holdings = outlines.holdings
    while left[-1] > block_rows and len(left) <= MOST_DISTRIBUTED_ROUNDS and not is_settled:
        before = rows
        rows, counts = _round(rows, holdings, corpus.bounds.doc).persist_with(len)
        holdings = rows.map(holdings_by_doc)
        if len(left) > 1:
            before.unpersist()
        if not (is_settled := sum(counts) == left[-1]):
            left.append(sum(counts))
    if not is_settled:
        whole = rows.map(lambda block: (0, block)).exchange(1)
        [rows], [last] = whole.map(lambda parts: prune_whole(Rows.concat(parts))).persist_parts(1)
        left += last
    user_bounds = corpus.user_bounds
    if recut:
        shards = rows.cluster.shard_count(sum(post_counts) + left[-1], block_rows)
        user_bounds = _cut_evenly(user_bounds, post_counts, min(shards, corpus.shards))
    restored = _with_libraries(rows, outlines.posts, user_bounds).persist()
    rows.unpersist()
    return replace(corpus, rows=restored, user_bounds=user_bounds, has_tags=left[0] > 0), left


def _round(rows: Blocks[Rows], holdings: Blocks[Codes], doc_bounds: Longs) -> Blocks[Rows]:
    """Only document codes travel: each is judged in one shard, which tells all its holders."""

    def judge(asked: list[Codes]) -> Iterator[tuple[int, Codes]]:
        shared = shared_docs(np.concatenate(asked))
        return enumerate(distinct(docs[find(shared, docs) >= 0]) for docs in asked)

    asked = holdings.flat_map(lambda docs: enumerate(split_sorted(docs, doc_bounds)))
    verdicts = asked.exchange(len(doc_bounds) - 1).flat_map(judge).exchange(rows.shards)
    return rows.zip(verdicts).map(lambda pair: prune_round(pair[0], np.concatenate(pair[1])))


def _cut_evenly(user_bounds: Longs, sizes: Iterable[int], shards: int) -> Longs:
    """New bounds, taking the users of an old shard to be of one size."""
    passed = np.cumsum([0, *sizes])
    inner = np.interp(np.arange(1, shards) * passed[-1] / shards, passed, user_bounds)
    return np.array([0, *inner, user_bounds[-1]], dtype=np.int64)


def _with_libraries(kept: Blocks[Rows], posts: Blocks[Longs], user_bounds: Longs) -> Blocks[Rows]:
    """Add the posts that pruning dropped, untagged: a list must still leave them out."""

    def restore(pair: tuple[list[Rows], list[Longs]]) -> Rows:
        rows, library = Rows.concat(pair[0]), np.concatenate(pair[1])
        user, doc = unpack(library[find(distinct(rows.post), library) < 0])
        dropped = Rows(user, np.full_like(user, UNTAGGED), doc, np.full(len(user), NO_TIME))
        return rows.with_untagged(dropped)

    shards = len(user_bounds) - 1
    by_user = kept.flat_map(lambda block: split_by_user(block, user_bounds)).exchange(shards)
    libraries = posts.flat_map(lambda keys: enumerate(split_sorted(keys, user_bounds << 32)))
    return by_user.zip(libraries.exchange(shards)).map(restore)

"""Singlet pruning, to a fixed point."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pyspark import RDD

from tagnet_spark.clean.singlets import holdings_by_doc, prune_round, prune_whole, shared_docs
from tagnet_spark.core.arrays import Codes, Longs, distinct, find, split_sorted, unpack
from tagnet_spark.corpus.corpus import Corpus, split_by_user
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.engine.blocks import detach, exchange, keep

ROUNDS_PER_PLAN = 4


def prune(corpus: Corpus, block_rows: int) -> tuple[Corpus, list[int]]:
    """The pruned corpus, and its tagged rows at the start and after each round that dropped any.

    Rounds run across the cluster while the rows are more than one task may hold; one task then
    does the rest, since a round in memory costs far less than a job.
    """
    rows = corpus.rows.map(Rows.tagged)
    left = [rows.map(len).sum()]
    while left[-1] > block_rows:
        before, rows = rows, _round(rows, corpus.bounds.doc)
        rows = keep(detach(rows) if len(left) % ROUNDS_PER_PLAN == 0 else rows)
        count = rows.map(len).sum()
        before.unpersist()
        if count == left[-1]:
            break
        left.append(count)
    else:
        rows, last_rounds = _finish(rows, corpus.bounds.user)
        left += last_rounds
    restored = rows.zip(corpus.rows).map(lambda pair: _with_libraries(*pair))
    return replace(corpus, rows=keep(restored)), left


def _round(rows: RDD[Rows], doc_bounds: Longs) -> RDD[Rows]:
    """Only document codes travel: each is judged in one shard, which tells all its holders."""
    shards = rows.getNumPartitions()

    def judge(holdings: list[Codes]) -> Iterator[tuple[int, Codes]]:
        shared = shared_docs(np.concatenate(holdings))
        return enumerate(distinct(docs[find(shared, docs) >= 0]) for docs in holdings)

    asked = rows.flatMap(lambda block: enumerate(split_sorted(holdings_by_doc(block), doc_bounds)))
    verdicts = exchange(exchange(asked, shards).flatMap(judge), shards)
    return rows.zip(verdicts).map(lambda pair: prune_round(pair[0], np.concatenate(pair[1])))


def _finish(rows: RDD[Rows], user_bounds: Longs) -> tuple[RDD[Rows], list[int]]:
    whole = exchange(rows.map(lambda block: (0, block)), 1)
    pruned = keep(whole.map(lambda pieces: prune_whole(Rows.concat(pieces))))
    [left] = pruned.values().collect()
    by_user = pruned.keys().flatMap(lambda block: split_by_user(block, user_bounds))
    return exchange(by_user, len(user_bounds) - 1).map(Rows.concat), left


def _with_libraries(kept: Rows, unpruned: Rows) -> Rows:
    """Add the posts that pruning dropped, untagged: a list must still leave them out."""
    posts = distinct(unpruned.post)
    user, doc = unpack(posts[find(distinct(kept.post), posts) < 0])
    dropped = Rows(user, np.full_like(user, UNTAGGED), doc, np.full(len(user), NO_TIME))
    return kept.with_untagged(dropped)

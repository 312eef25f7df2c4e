"""Singlet pruning, to a fixed point."""

from dataclasses import replace

import numpy as np
from pyspark import RDD

from tagnet_spark.clean.corpus import Corpus, split_by_user
from tagnet_spark.kernels.arrays import Longs, distinct, unpack
from tagnet_spark.kernels.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.kernels.singlets import drop_lone_docs, drop_lone_groups, prune_whole
from tagnet_spark.spark.blocks import exchange, keep


def prune(corpus: Corpus, block_rows: int) -> tuple[Corpus, list[int]]:
    """The pruned corpus, and its tagged rows at the start and after each round that dropped any.

    Rounds run across the cluster while the rows are more than one task may hold; one task then
    does the rest, since a round in memory costs far less than a job.
    """
    rows = corpus.rows.map(Rows.tagged)
    left = [rows.map(len).sum()]
    while left[-1] > block_rows:
        before, rows = rows, keep(_round(rows, corpus.bounds.user))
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


def _round(rows: RDD[Rows], user_bounds: Longs) -> RDD[Rows]:
    """Each round starts from a shuffle, so a task's plan never grows, yet lost blocks can be
    computed again, which a local checkpoint would not allow."""
    shards = len(user_bounds) - 1
    by_doc = rows.flatMap(lambda block: enumerate(block.split(block.doc % shards, shards)))
    by_user = exchange(by_doc, shards).flatMap(
        lambda pieces: split_by_user(drop_lone_docs(Rows.concat(pieces)), user_bounds)
    )
    return exchange(by_user, shards).map(
        lambda pieces: drop_lone_groups(Rows.concat(pieces).canonical())
    )


def _finish(rows: RDD[Rows], user_bounds: Longs) -> tuple[RDD[Rows], list[int]]:
    whole = exchange(rows.map(lambda block: (0, block)), 1)
    pruned = keep(whole.map(lambda pieces: prune_whole(Rows.concat(pieces))))
    [left] = pruned.values().collect()
    by_user = pruned.keys().flatMap(lambda block: split_by_user(block, user_bounds))
    return exchange(by_user, len(user_bounds) - 1).map(Rows.concat), left


def _with_libraries(kept: Rows, unpruned: Rows) -> Rows:
    """Add the posts that pruning dropped, untagged: a list must still leave them out."""
    posts = distinct(unpruned.post)
    user, doc = unpack(posts[~np.isin(posts, distinct(kept.post), assume_unique=True)])
    dropped = Rows(user, np.full_like(user, UNTAGGED), doc, np.full(len(user), NO_TIME))
    return Rows.concat([kept, dropped]).canonical()

"""Counting a corpus: its users, documents, tags and groups, and the papers that each holds."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pyspark import RDD

from tagnet_spark.core.arrays import (
    Codes,
    Integers,
    Longs,
    distinct,
    pack,
    run_bounds,
    split_sorted,
    unpack,
)
from tagnet_spark.corpus.corpus import Bounds
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import exchange
from tagnet_spark.store.manifest import Counts, Histograms, Survey


class _Piece(NamedTuple):
    """Users and groups lie within a shard. Documents and tags do not, so they have to meet."""

    docs: Codes
    tag_docs: Longs
    user_sizes: Counter[int]
    group_sizes: Counter[int]


def survey(rows: RDD[Rows], bounds: Bounds) -> Survey:
    """Count sharded, canonical rows. What reaches the driver is one number per distinct size."""
    shards = rows.getNumPartitions()
    tallies = exchange(rows.flatMap(lambda block: _scatter(block, bounds)), shards).map(_tally)
    docs, *sizes = zip(*tallies.collect(), strict=True)
    user, tag, group = (dict(sorted(sum(parts, Counter[int]()).items())) for parts in sizes)
    counts = Counts(
        rows=sum(size * count for size, count in group.items()),
        posts=sum(size * count for size, count in user.items()),
        users=sum(user.values()),
        documents=sum(docs),
        tags=sum(tag.values()),
        groups=sum(group.values()),
    )
    return Survey(counts=counts, papers_per=Histograms(user=user, tag=tag, group=group))


def _scatter(rows: Rows, bounds: Bounds) -> Iterator[tuple[int, _Piece]]:
    posts = distinct(rows.post)
    docs = split_sorted(distinct(unpack(posts)[1]), bounds.doc)
    tag_docs = split_sorted(distinct(pack(rows.tag, rows.doc)), bounds.tag << 32)
    sizes = _run_sizes(posts >> 32), _run_sizes(rows.group)
    for shard, parts in enumerate(zip(docs, tag_docs, strict=True)):
        yield shard, _Piece(*parts, *sizes)
        sizes = Counter(), Counter()


def _tally(pieces: list[_Piece]) -> tuple[int, Counter[int], Counter[int], Counter[int]]:
    docs, tag_docs, user_sizes, group_sizes = zip(*pieces, strict=True)
    return (
        len(distinct(np.concatenate(docs))),
        sum(user_sizes, Counter()),
        _run_sizes(distinct(np.concatenate(tag_docs)) >> 32),
        sum(group_sizes, Counter()),
    )


def _run_sizes(ordered: Integers) -> Counter[int]:
    """How many runs of equal values there are of each length."""
    counts = np.bincount(np.diff(run_bounds(ordered)))
    return Counter({int(size): int(counts[size]) for size in np.flatnonzero(counts)})

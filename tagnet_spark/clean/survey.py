"""Counting a corpus: its users, documents, tags and groups, and the documents that each holds.

Each step of cleaning only drops rows, so one pass counts the corpus after all of them. A row's
*depth* is the number of steps that it survives.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Integers, Longs, run_bounds, starts_run
from tagnet_spark.corpus.corpus import Bounds
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.manifest import Counts, Histograms, Survey

_Keys = NDArray[np.uint64]
"""Two codes of 31 bits, and then a depth of 2."""
_Sizes = list[Counter[int]]
"""For each depth, how many holders there are of each size."""


class SurveyPiece(NamedTuple):
    """Users and groups lie within a shard. Documents and tags do not, so they have to meet."""

    docs: _Keys
    tag_docs: _Keys
    user_sizes: _Sizes
    group_sizes: _Sizes


def survey(rows: Blocks[Rows], bounds: Bounds) -> Survey:
    """Count canonical rows that are sharded by user."""
    pieces = rows.map(lambda block: cut_pieces(block, np.zeros(len(block), np.uint8), 1, bounds))
    return add_up(pieces, bounds)[0]


def cut_pieces(rows: Rows, depth: Integers, stages: int, bounds: Bounds) -> list[SurveyPiece]:
    """What one shard of canonical rows tells each shard of the vocabulary."""
    posts = _deepest(_keys(rows.user, rows.doc, depth))
    docs = _deepest(posts & np.uint64(2**33 - 1))
    tag_docs = _deepest(_keys(rows.tag, rows.doc, depth))
    sizes = _sizes(posts >> 33, posts & 3, stages), _sizes(rows.group, depth, stages)
    nothing: _Sizes = [Counter() for _ in range(stages)]
    by_shard = zip(_split(docs, bounds.doc, 2), _split(tag_docs, bounds.tag, 33), strict=True)
    return [
        SurveyPiece(own_docs, own_tags, *((nothing, nothing) if shard else sizes))
        for shard, (own_docs, own_tags) in enumerate(by_shard)
    ]


def add_up(pieces: Blocks[list[SurveyPiece]], bounds: Bounds) -> list[Survey]:
    """A survey for each depth. What reaches the driver is one number per distinct size."""
    by_shard = pieces.flat_map(enumerate).exchange(len(bounds.doc) - 1).map(_count).collect()
    surveys = []
    for stage in zip(*by_shard, strict=True):
        docs, *sizes = zip(*stage, strict=True)
        user, tag, group = (dict(sorted(sum(parts, Counter[int]()).items())) for parts in sizes)
        counts = Counts(
            rows=sum(size * count for size, count in group.items()),
            posts=sum(size * count for size, count in user.items()),
            users=sum(user.values()),
            documents=sum(docs),
            tags=sum(tag.values()),
            groups=sum(group.values()),
        )
        surveys.append(
            Survey(counts=counts, papers_per=Histograms(user=user, tag=tag, group=group))
        )
    return surveys


def _count(pieces: list[SurveyPiece]) -> list[tuple[int, Counter[int], Counter[int], Counter[int]]]:
    doc_keys, tag_keys, user_sizes, group_sizes = zip(*pieces, strict=True)
    docs, tag_docs = (_deepest(np.concatenate(keys)) for keys in (doc_keys, tag_keys))
    return [
        (
            int(np.count_nonzero(docs & 3 >= depth)),
            sum((sizes[depth] for sizes in user_sizes), Counter()),
            tag_sizes,
            sum((sizes[depth] for sizes in group_sizes), Counter()),
        )
        for depth, tag_sizes in enumerate(_sizes(tag_docs >> 33, tag_docs & 3, len(user_sizes[0])))
    ]


def _keys(high: Integers, low: Integers, depth: Integers) -> _Keys:
    return np.asarray(
        high.astype(np.uint64) << 33 | low.astype(np.uint64) << 2 | depth.astype(np.uint8)
    )


def _deepest(keys: _Keys) -> _Keys:
    """Each pair of codes once, in order, with its greatest depth. Sorts `keys` in place."""
    keys.sort()
    return keys.compress(np.roll(starts_run(keys >> 2), -1))


def _split(keys: _Keys, bounds: Longs, shift: int) -> list[_Keys]:
    return np.split(keys, np.searchsorted(keys, bounds[1:-1].astype(np.uint64) << shift))


def _sizes(holders: Integers, depth: Integers, stages: int) -> _Sizes:
    """From sorted holders, and the depth of each thing that they hold."""
    starts, found = run_bounds(holders)[:-1], []
    for least in range(stages):
        counts = np.bincount(np.add.reduceat(depth >= least, starts, dtype=np.int32))
        found.append(
            Counter({int(size): int(counts[size]) for size in np.flatnonzero(counts) if size})
        )
    return found

"""Small corpora for the ranker's tests."""

from collections import defaultdict

import numpy as np

from tagnet_spark.core.arrays import unpack
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.methods.ranker.kernels.corpus import compact
from tagnet_spark.methods.ranker.kernels.effort import at_level
from tagnet_spark.methods.ranker.kernels.network import Layer, Network
from tagnet_spark.methods.ranker.kernels.queries import group_keys, library_keys

SMALL = at_level(1)._replace(
    diffuses=1, candidates=40, halvings=8, cuts=2, examples=3000, epochs=6, networks=1
)
TIGHT = SMALL._replace(fan_out=3, profile_tags=2, seeds=2, votes=32, diffuses=0)
"""Every cap is met."""
FACTORED = SMALL._replace(diffuses=0, core=60, dimensions=8)


def random_network(signals):
    rng = np.random.default_rng(0)
    shapes = (signals, 64), (1, 64), (64, 32), (1, 32), (1, 32)
    *layers, output = (rng.standard_normal(shape, np.float32) / 20 for shape in shapes)
    floors = np.full((1, signals), 0.01, dtype=np.float32)
    return Network(floors, Layer(*layers[:2]), Layer(*layers[2:]), output)


def rows_of(posts):
    """Canonical rows from (user, tag, doc, microseconds)."""
    user, tag, doc, time = np.array(list(posts), dtype=np.int64).T
    return Rows(*(codes.astype(np.int32) for codes in (user, tag, doc)), time).canonical()


def random_rows(seed, users=25, docs=150, rows=700, dated=True):
    """With gaps in the codes, untagged posts, and some posts without a time."""
    rng = np.random.default_rng(seed)
    user, tag = rng.integers(users, size=rows) * 3, rng.integers(-1, 5, size=rows)
    doc = (docs * rng.random(rows) ** 2).astype(int) * 2
    time = np.where(rng.random(rows) < 0.9 * dated, rng.integers(1, 50, rows) * 10**9, NO_TIME)
    return rows_of(zip(user, np.where(tag < 0, UNTAGGED, tag * 2), doc, time, strict=True))


def corpus_of(rows):
    return compact([rows])[0]


def all_keys(corpus):
    return np.sort(np.append(group_keys(corpus, 1), library_keys(corpus, 1)))


def holdings(corpus):
    """The documents under each (user, tag); a library is under `UNTAGGED`."""
    held = defaultdict(set)
    for user, posts in enumerate(np.split(corpus.post_doc, corpus.timeline[1:-1])):
        held[user, UNTAGGED] = set(posts.tolist())
    members = np.split(corpus.groups.items, corpus.groups.indptr[1:-1])
    for user, tag, docs in zip(corpus.group_user, corpus.group_tag, members, strict=False):
        held[int(user), int(tag)] = set(docs.tolist())
    return held


def pairs(keys):
    return list(zip(*(codes.tolist() for codes in unpack(keys)), strict=True))


def each_list(found):
    """The documents, scores, closest seeds and savers of each list."""
    cuts = np.cumsum(found.sizes)[:-1]
    columns = (np.split(column, cuts) for column in found[1:])
    return [[column.tolist() for column in parts] for parts in zip(*columns, strict=True)]

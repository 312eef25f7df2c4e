"""A small site with private posts, exclusions and barred documents, as sets and as `Corpora`."""

import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.corpus.corpus import Bounds, Catalogue, Corpora, Corpus
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.baselines.kernels.popularity import DAY

USERS, TAGS, DOCS = 20, 6, 40
BOUNDS = Bounds(
    np.array([0, 8, 8, USERS]), np.array([0, 0, 4, TAGS]), np.array([0, 15, DOCS, DOCS])
)
"""Each column has an empty shard."""


def name(code):
    return None if code == UNTAGGED else f"{code:02d}"


class Site(NamedTuple):
    """Rows are (user, tag, doc, day)."""

    public: set
    private: set
    excluded: set
    allowed: set

    @classmethod
    def random(cls, seed):
        """The last tag has two users, and the last user has only private posts."""
        rng, public, private = random.Random(seed), set(), set()
        for user in range(USERS):
            for doc in {int(DOCS * rng.random() ** 2) for _ in range(rng.randint(2, 14))}:
                tags = rng.sample(range(TAGS - (user > 1)), rng.randint(0, 3)) or [UNTAGGED]
                day, hidden = rng.randrange(400), user == USERS - 1 or rng.random() < 0.15
                (private if hidden else public).update((user, tag, doc, day) for tag in tags)
        excluded = {(user, UNTAGGED, rng.randrange(6), 0) for user in range(0, USERS, 2)}
        return cls(public, private, excluded, set(range(DOCS)) - {1, 7, 20})

    def offerable(self, user):
        rows = self.public | self.private | self.excluded
        return self.allowed - {doc for owner, _, doc, _ in rows if owner == user}

    def corpora(self, cluster):
        def sharded(rows):
            user, tag, doc, day = np.array(list(rows), np.int32).T
            whole = Rows(user, tag, doc, day.astype(np.int64) * DAY).canonical()
            shard = np.searchsorted(BOUNDS.user[1:-1], whole.user, side="right")
            return Blocks.of(cluster, whole.split(shard, 3))

        ranges = [[range(*ends[at : at + 2]) for ends in BOUNDS] for at in range(3)]
        names = [Names(*(pa.array(map(name, codes), "str") for codes in own)) for own in ranges]
        catalogue = [
            Catalogue(np.isin(docs, list(self.allowed)), pa.nulls(len(docs), pa.string()))
            for _, _, docs in ranges
        ]
        corpus = Corpus(sharded(self.public), Blocks.of(cluster, names), BOUNDS, BOUNDS.user)
        sides = sharded(self.private), sharded(self.excluded), Blocks.of(cluster, catalogue)
        return Corpora(corpus, corpus, *sides)


def baskets(rows):
    """The documents of each group, and of each library under the tag `UNTAGGED`."""
    found = defaultdict(set)
    for user, tag, doc, _ in rows:
        found[user, tag].add(doc)
        found[user, UNTAGGED].add(doc)
    return found


def best(scores, top):
    ranked = sorted(scores.items(), key=lambda pair: (-round(pair[1], 10), pair[0]))
    return [(key, score) for key, score in ranked[:top] if score > 0]


def lists_of(tables, keys=("user", "tag"), entry=("doc",)):
    found = defaultdict(list)
    for row in (row for table in tables for row in table.to_pylist()):
        entries = found[tuple(row[column] for column in keys)]
        entries.append((" ".join(str(row[column]) for column in entry), row["score"]))
        assert row["rank"] == len(entries)
    return dict(found)


def spelled(lists):
    return {
        tuple(map(name, key)): [(name(doc), score) for doc, score in entries]
        for key, entries in lists.items()
        if entries
    }

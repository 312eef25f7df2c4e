"""Small inputs for tests, and reading back what a run published."""

import json
import random
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import pytest

from tagnet_spark.corpus.rows import Rows

TIME = "2008-03-01 12:00:00.5+00"
TAGS = ["ml", " ML ", "bio", "a|b", "Straße", "no-tag", "", "file-import-09-03-17", "important"]


def random_posts(seed, users=30, docs=120, rows=900):
    """(user, doc, tag) with repeats, singlets, automatic tags and ids that sort oddly."""
    rng = random.Random(seed)

    def doc():
        return str(int(docs * rng.random() ** 2)).zfill(rng.choice([1, 1, 1, 3]))

    return [(f"ü{rng.randrange(users)}", doc(), rng.choice(TAGS)) for _ in range(rows)]


def dump_text(posts):
    return "".join(f"{doc}|{user}|{TIME}|{tag}\n" for user, doc, tag in posts)


def write_posts(path, posts):
    path.write_text(dump_text(posts), encoding="utf-8")
    return path


def write_linkouts(path, docs):
    path.write_text("".join(f"{doc}|DOI   ||10.5555/{doc}||\n" for doc in docs))
    return path


def coded_rows(triples):
    """Canonical rows from (user, doc, tag) codes."""
    user, doc, tag = np.array(list(triples), dtype=np.int32).reshape(-1, 3).T
    return Rows(user, tag, doc, np.zeros(len(user), dtype=np.int64)).canonical()


def triples_of(rows):
    return set(zip(rows.user.tolist(), rows.doc.tolist(), rows.tag.tolist(), strict=True))


def latest(out):
    return out / json.loads((out / "latest.json").read_text())["run"]


def manifest_of(out):
    return json.loads((latest(out) / "manifest.json").read_text())


def published(out, table="recommendations"):
    return pq.read_table(latest(out) / table).to_pylist()


def published_lists(out):
    found = defaultdict(list)
    for row in sorted(published(out), key=lambda row: row["rank"]):
        entries = found[row["user"], row["tag"]]
        entries.append((row["doc"], row["score"]))
        assert row["rank"] == len(entries)
    return dict(found)


def assert_same_lists(found, expected):
    assert expected
    assert found.keys() == expected.keys()
    for key, entries in expected.items():
        docs, scores = zip(*found[key], strict=True)
        assert list(docs) == [doc for doc, _ in entries], key
        assert scores == pytest.approx([score for _, score in entries], abs=1e-9)

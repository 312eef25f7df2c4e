import bz2
import re
from collections import Counter, defaultdict

import numpy as np
import pyarrow.csv as csv
import pytest

from tagnet_spark.workflows.generate import site
from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES
from tagnet_spark.workflows.generate.words import AUTOMATIC, tag_names

ROW = re.compile(r"\d+\|[0-9a-f]{32}\|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}\+00\|[a-z0-9-]+")
LINKOUT = re.compile(r"\d+\|(DOI   \|\|10\.5555/\d+|PMID  \|\d+\||ARXIV \|\|\d{4}\.\d{4})\|\|")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The lines of both files, written in several batches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(site, "BATCH_POSTS", 1000)
        files = write_dump(tmp_path_factory.mktemp("demo"), SHAPES["demo"])
    return [path.read_text().splitlines() for path in files]


def test_lines_are_in_citeulikes_format_and_in_time_order(demo):
    posts, linkouts = demo
    assert all(map(ROW.fullmatch, posts))
    assert all(map(LINKOUT.fullmatch, linkouts))
    times = [line.split("|")[2] for line in posts]
    assert times == sorted(times)
    assert len(set(posts)) == len(posts)


def test_there_is_something_for_each_cleaning_step(demo):
    rows = [line.split("|") for line in demo[0]]
    linkouts = Counter(line.split("|")[0] for line in demo[1])
    holders = Counter(doc for doc, _ in {(doc, user) for doc, user, _, _ in rows})
    assert 0.1 < len(holders.keys() - linkouts.keys()) / len(holders) < 0.5
    assert sum(holders[doc] == 1 for doc in linkouts) > len(linkouts) / 2
    assert max(linkouts.values()) == 2
    assert {tag for *_, tag in rows} >= set(AUTOMATIC)


def test_holders_of_an_article_share_more_than_their_activity_explains(demo):
    rows = [line.split("|") for line in demo[0]]
    posts = sorted({(doc, user) for doc, user, _, _ in rows})
    holders = Counter(doc for doc, _ in posts)
    docs, users = zip(*(post for post in posts if 2 <= holders[post[0]] <= 4), strict=True)

    def pairs_that_meet_again(users):
        readers = defaultdict(set)
        for doc, user in zip(docs, users, strict=True):
            readers[doc].add(user)
        met = Counter((a, b) for group in readers.values() for a in group for b in group if a < b)
        return sum(count * (count - 1) for count in met.values())

    shuffled = np.random.default_rng(0).permutation(users)
    assert pairs_that_meet_again(users) > 1.5 * pairs_that_meet_again(shuffled)


@pytest.mark.parametrize("shape", [SHAPES["demo"], SHAPES["2008"], SHAPES["2013"].scaled(0.05)])
def test_counts_are_within_a_tenth_of_the_shape(shape, tmp_path):
    posts, _ = write_dump(tmp_path, shape)
    names = csv.ReadOptions(column_names=["doc", "user", "time", "tag"])
    table = csv.read_csv(posts, names, csv.ParseOptions(delimiter="|"))
    per_post = table.group_by(["doc", "user"]).aggregate([])
    counts = {
        "rows": len(table),
        "posts": len(per_post),
        "users": len(table["user"].unique()),
        "articles": len(table["doc"].unique()),
        "tags": len(table["tag"].unique()),
    }
    assert counts == pytest.approx({name: getattr(shape, name) for name in counts}, rel=0.1)


def test_the_seed_alone_decides_the_content(tmp_path):
    shape = SHAPES["demo"].scaled(0.1)
    plain = write_dump(tmp_path / "plain", shape, seed=1)
    packed = write_dump(tmp_path / "packed", shape, seed=1, compress=True)
    other = write_dump(tmp_path / "other", shape, seed=2)
    assert sorted(path.name for path in packed[0].parent.iterdir()) == [
        "current.bz2",
        "linkouts.bz2",
    ]
    for first, same, different in zip(plain, packed, other, strict=True):
        assert first.read_bytes() == bz2.decompress(same.read_bytes()) != different.read_bytes()


def test_different_codes_get_different_names():
    codes = np.arange(-len(AUTOMATIC), 50_000)
    assert len(tag_names(codes).unique()) == len(codes)

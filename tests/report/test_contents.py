import random
from collections import defaultdict
from datetime import date
from itertools import groupby
from math import sqrt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagnet_spark.core.location import Location
from tagnet_spark.report import figures
from tagnet_spark.report.network import NEIGHBOURS, network
from tagnet_spark.report.samples import samples
from tagnet_spark.store.manifest import Histograms
from tagnet_spark.store.runs import Run
from tagnet_spark.store.tables import StoredTable
from tests.corpora import random_posts


def write_by_user(folder, rows, users_per_part):
    """As a run does: each file holds a range of users."""
    owned = [list(some) for _, some in groupby(sorted(rows, key=str), lambda row: row["user"])]
    folder.mkdir(parents=True)
    for start in range(0, len(owned), users_per_part):
        part = [row for some in owned[start : start + users_per_part] for row in some]
        pq.write_table(pa.Table.from_pylist(part[::-1]), folder / f"part-{start:05d}.parquet")
    return StoredTable(Location.of(folder))


def clean_rows(posts):
    return [{"user": user, "doc": doc, "tag": tag} for user, doc, tag in set(posts)]


def cosine(a, b):
    return len(a & b) / sqrt(len(a) * len(b))


@pytest.mark.parametrize("seed", range(3))
def test_the_graph_is_the_real_one_whatever_the_partitioning(tmp_path, seed):
    posts, docs = random_posts(seed), defaultdict(set)
    for user, doc, tag in posts:
        docs[user].add(doc)
        docs[user, tag].add(doc)
    one, many = (
        network(write_by_user(tmp_path / str(size), clean_rows(posts), size), ["gone", "ü1"])
        for size in (100, 4)
    )
    assert (one.users, figures.ring(one)) == (many.users, figures.ring(many))

    near = {user: cosine(docs["ü1"], docs[user]) for user, _, _ in posts}
    users = sorted(near, key=lambda user: (-round(near[user], 9), user))[: NEIGHBOURS + 1]
    assert one.users == pytest.approx({user: near[user] for user in users})
    held = [docs[users[group.owner], group.tag] for group in one.groups]
    assert [group.size for group in one.groups] == list(map(len, held))
    assert one.cosines.ravel() == pytest.approx([cosine(a, b) for a in held for b in held])


def test_the_graph_reads_a_bounded_part(tmp_path, monkeypatch):
    monkeypatch.setattr("tagnet_spark.report.network.ROWS_READ", 1)
    clean = write_by_user(tmp_path / "clean", clean_rows(random_posts(0)), 3)
    graph = network(clean, ["ü1"])
    assert (set(graph.users), graph.whole) == ({"ü0", "ü1", "ü10"}, False)
    assert network(clean, ["ü9"]) is None


def test_a_user_with_no_neighbour_has_no_graph(tmp_path):
    clean = write_by_user(tmp_path / "clean", clean_rows([("a", "1", "t"), ("b", "2", "t")]), 1)
    assert network(clean, ["a"]) is None


def test_samples_do_not_depend_on_the_partitioning(tmp_path):
    rng = random.Random(0)
    rows = [
        {"user": f"u{user:03d}", "tag": tag, "rank": rank, "doc": str(rank), "score": top / rank}
        for user in range(100)
        for tag, top in ((None, 9), ("a", rng.randint(1, 5)), ("b", rng.randint(1, 5)))
        for rank in range(1, 13)
    ]
    found = []
    for size in (100, 7, 1):
        root = tmp_path / str(size)
        write_by_user(root / "recommendations", rows, size)
        found.append(samples(Run(Location.of(root)), 4, name_neighbours=False, has_private=False))
    assert found[0] == found[1] == found[2]
    assert len({sample.user for sample in found[0]}) == 4
    for sample in found[0]:
        assert [row.score for row in sample.rows] == [5 / rank for rank in range(1, 6)]


def test_samples_show_no_private_tag_or_document_and_no_neighbour(tmp_path):
    entry = {"rank": 1, "doc": "x", "via_user": "other", "via_tag": "theirs"}
    rows = [
        {"user": "u", "tag": "secret", "score": 9.0, "because_doc": "hidden", **entry},
        {"user": "u", "tag": "open", "score": 1.0, "because_doc": "hidden", **entry},
        {"user": "v", "tag": "open", "score": 0.5, "because_doc": "shown", **entry},
    ]
    write_by_user(tmp_path / "recommendations", rows, 1)
    write_by_user(tmp_path / "clean", clean_rows([(user, "shown", "open") for user in "uv"]), 1)

    found = samples(Run(Location.of(tmp_path)), 4, name_neighbours=False, has_private=True)

    shown = [(sample.user, sample.tag, sample.rows[0].reason) for sample in found]
    assert shown == [("u", "open", None), ("v", "open", "because of shown")]


def test_the_trend_spaces_nights_by_their_dates():
    scores = {date(2024, 1, 5): 0.1, date(2024, 1, 1): 0.2, date(2024, 1, 2): 0.0}
    width, height = figures.TREND_WIDTH, figures.TREND_HEIGHT

    xs, ys = zip(*figures.trend(scores).points.values(), strict=True)

    assert xs == (0, width / 4, width)
    assert height - ys[0] == pytest.approx(2 * (height - ys[2]), abs=0.2)
    assert ys[1] == height


def test_figure_1_puts_a_power_law_on_its_line():
    sizes = Histograms(user={1: 100, 10: 10, 100: 1}, tag={1: 1}, group={2: 3, 5: 1})
    users, tags, _ = figures.panels({"read": sizes, "spam_removed": sizes})
    width, height = figures.PLOT_WIDTH, figures.PLOT_HEIGHT
    [series] = users.series.values()
    assert series.points == [(0, 0), (width / 2, height / 2), (width, height)]
    assert series.line == [(0, 0), (width, height)]
    assert users.x_ticks == {"1": 0, "10": width / 2, "100": width}
    assert tags.series["read"].line == []

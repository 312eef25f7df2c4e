import csv
import json
import random
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tagnet_spark.workflows.evaluate.significance import holm
from tagnet_spark.workflows.settings import Settings
from tests import oracle
from tests.corpora import dump_text, random_posts, write_linkouts, write_posts
from tests.methods.graph.graph_oracle import graph_lists

POSTS = random_posts(seed=3, users=24, docs=70, rows=900)
ROWS = oracle.read_dump(dump_text(POSTS))


@pytest.fixture
def evaluate(tagnet, tmp_path):
    """The summary, and the rows per target."""

    def call(posts, *flags):
        path = write_posts(tmp_path / "current", posts)
        outcome = tagnet("evaluate", "--posts", path, "--out", tmp_path / "out", *flags)
        assert outcome.status == 0, outcome.err
        folder = newest(tmp_path / "out")
        summary = json.loads((folder / "summary.json").read_text())
        return summary, pq.read_table(folder / "targets").to_pylist()

    return call


def newest(out):
    folder = out / "evaluations"
    return folder / json.loads((folder / "latest.json").read_text())["evaluation"]


def write_test_file(path, rows):
    lines = ["user\ttag\tdoc", *(f"{user}\t{tag}\t{doc}" for user, doc, tag in rows)]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def plain_lists(hidden_posts, method, k):
    seen = {row for row in ROWS if row[:2] not in hidden_posts}
    pruned = oracle.prune(oracle.own_tags(seen))
    if method in ("user", "tag"):
        return oracle.lists(pruned, seen, method, k, 1000)
    libraries = {user: docs for (user, _), docs in oracle.holdings(seen, "user").items()}
    settings = Settings(method=method, k=k, top=1000)
    return graph_lists(oracle.holdings(pruned, "tag"), libraries, settings)


def assert_lists_are_the_oracles(rows):
    trials = defaultdict(list)
    for row in rows:
        trials[row["targets"], row["split"], row["label"]].append(row)
    for (_, _, label), targets in trials.items():
        method, _, k = label.partition(" k=")
        hidden = {(row["user"], doc) for row in targets for doc in row["hidden"]}
        lists = plain_lists(hidden, method, int(k))
        assert any(row["hits"] for row in targets)
        for row in targets:
            key = row["user"], None if method == "user" else row["tag"]
            expected = [doc for doc, _ in lists.get(key, [])]
            assert (row["suggested"], row["listed"]) == (expected[:10], len(expected))
            assert row["hits"] == len(set(expected) & set(row["hidden"]))


def assert_results_follow_from_targets(summary, rows):
    results = [result for result in summary["results"] if result["targets"] == "group"]
    cells = {result["label"]: [] for result in results}
    for row in sorted(rows, key=lambda row: (row["user"], row["split"])):
        if row["targets"] == "group":
            cells[row["label"]].append(row)
    met = {str([(r["user"], r["tag"], r["hidden"]) for r in cell]) for cell in cells.values()}
    assert len(met) == 1
    by_user = {
        label: np.reshape([row["map_at"] for row in cell], (-1, 2)).mean(axis=1)
        for label, cell in cells.items()
    }
    best = max(by_user, key=lambda label: by_user[label].mean())
    for result in results:
        cell = cells[result["label"]]
        for metric, estimate in result["metrics"].items():
            values = [row[metric] for row in cell if row[metric] is not None]
            assert estimate["mean"] == pytest.approx(np.mean(values), abs=1e-7)
        interval = stats.ttest_1samp(by_user[result["label"]], 0).confidence_interval()
        assert result["metrics"]["map_at"]["low"] == pytest.approx(interval.low, abs=1e-7)
        shown = {(row["split"], doc) for row in cell for doc in row["suggested"]}
        assert result["coverage"] == pytest.approx(len(shown) / 2 / len({r[1] for r in ROWS}))
        assert result["best"] == (result["label"] == best)
    rivals = [result for result in results if not result["best"]]
    tests = [stats.ttest_rel(by_user[rival["label"]], by_user[best]).pvalue for rival in rivals]
    assert [rival["p_value"] for rival in rivals] == pytest.approx(holm(np.array(tests)), rel=1e-3)


def test_a_grid_equals_the_oracles_and_leaves_published_runs_alone(evaluate, tmp_path):
    pointer = tmp_path / "out" / "latest.json"
    pointer.parent.mkdir()
    pointer.write_text("untouched")
    methods = ",".join(f"{name} k=2/4" for name in ("user", "tag", "hybrid", "mutual", "walk"))

    summary, rows = evaluate(POSTS, "--methods", methods, "--splits", 2, "--cutoff", 10)

    assert_lists_are_the_oracles(rows)
    assert_results_follow_from_targets(summary, rows)
    assert summary["counts"]["pruned"] == oracle.counts(oracle.prune(oracle.own_tags(ROWS)))
    with (newest(tmp_path / "out") / "results.csv").open() as file:
        saved = [(row["label"], float(row["map"])) for row in csv.DictReader(file)]
    assert saved == [(one["label"], one["metrics"]["map"]["mean"]) for one in summary["results"]]
    assert sorted(path.name for path in pointer.parent.iterdir()) == ["evaluations", "latest.json"]
    assert pointer.read_text() == "untouched"


def test_library_targets_are_the_same_for_any_row_order_and_partitioning(evaluate):
    flags = "--methods", "user k=3", "--targets", "library", "--splits", 1, "--cutoff", 10

    summary, rows = evaluate(POSTS, *flags)
    again, rows_again = evaluate(POSTS[::-1], *flags, "--block-rows", 400)

    assert_lists_are_the_oracles(rows)
    assert {row["tag"] for row in rows} == {None}
    assert sorted(rows_again, key=str) == sorted(rows, key=str)
    assert again["results"] == summary["results"]


def test_replacing_the_hidden_documents_changes_no_list(evaluate, tmp_path):
    groups = oracle.holdings(oracle.own_tags(ROWS), "tag")
    targets = {user: tag for (user, tag), docs in sorted(groups.items()) if len(docs) >= 6}
    hidden = {(u, doc) for u, tag in targets.items() for doc in sorted(groups[u, tag])[:3]}
    seen = [row for row in ROWS if row[:2] not in hidden]
    docs, rng = sorted({doc for _, doc, _ in ROWS} | {"!new", "new"}), random.Random(0)
    free = sorted({(user, doc) for user in targets for doc in docs} - {row[:2] for row in ROWS})
    others = rng.sample(free, 200)

    def lists_when_hiding(posts):
        answers = [(user, doc, targets[user]) for user, doc in posts]
        also_filed = [(user, doc, "bio") for user, doc in posts]
        test = write_test_file(tmp_path / "hidden.tsv", answers)
        _, rows = evaluate(seen + answers + also_filed, "--test", test)
        return {(row["label"], row["user"]): row["suggested"] for row in rows}

    lists = lists_when_hiding(hidden)

    assert {label for (label, _), docs in lists.items() if docs} == set(EvaluateSettings().methods)
    assert lists_when_hiding(others) == lists


def test_a_test_files_unknown_users_and_documents_count(evaluate, tmp_path):
    answers = [("ü1", "unknown", " ML"), ("ü1", "unknown", "ml"), ("nobody", "1", "ml")]
    test = write_test_file(tmp_path / "hidden.tsv", answers)

    summary, rows = evaluate(POSTS, "--test", test, "--method", "tag")

    found = {(row["user"], *row["hidden"], row["listed"] > 0) for row in rows}
    assert found == {("ü1", "unknown", True), ("nobody", "1", False)}
    [result] = summary["results"]
    assert (result["count"], result["metrics"]["accuracy"]["mean"]) == (2, None)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (None, "no group has 500 documents after spam removal"),
        ([("nobody", "1", "ml")], "none of its users has a post left"),
    ],
)
def test_nothing_to_evaluate_on(tagnet, tmp_path, answers, message):
    test = ["--test", write_test_file(tmp_path / "hidden.tsv", answers)] if answers else []

    outcome = tagnet(
        *("evaluate", "--posts", write_posts(tmp_path / "current", POSTS), *test),
        *("--linkouts", write_linkouts(tmp_path / "linkouts", range(70))),
        *("--out", tmp_path / "out", "--min-target", 500),
    )

    assert outcome.status == 2
    assert message in outcome.err
    assert not list(tmp_path.glob("out/evaluations/*"))


def test_an_unwritable_folder_is_refused_before_the_work(tagnet, tmp_path):
    posts = write_posts(tmp_path / "current", POSTS)

    outcome = tagnet("evaluate", "--posts", posts, "--out", posts / "out")

    assert (outcome.status, outcome.out) == (2, "")
    assert "cannot write here" in outcome.err

import json
from collections import Counter

import pytest

from tagnet_spark.corpus.names import LIST_SCHEMA
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.report.page import write_run_report
from tagnet_spark.report.previous import previous_manifest
from tagnet_spark.store.parquet import write_parts
from tagnet_spark.store.runs import Runs
from tests.corpora import latest, manifest_of, published, random_posts, write_linkouts, write_posts

SCRIPT = "<script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(1)>'


@pytest.fixture
def inputs(tmp_path):
    posts = [
        (f"{IMAGE}{user}", doc, f"{SCRIPT}{tag}{'w' * 300}") for user, doc, tag in random_posts(3)
    ]
    docs = sorted({doc for _, doc, _ in posts})
    titles = tmp_path / "titles.tsv"
    titles.write_text("doc\ttitle\n" + "".join(f"{doc}\t{doc}{IMAGE}{'W' * 99}\n" for doc in docs))
    return (
        *("--posts", write_posts(tmp_path / "current", posts)),
        *("--linkouts", write_linkouts(tmp_path / "linkouts", docs[20:])),
        *("--titles", titles, "--out", tmp_path / "out"),
    )


def test_a_runs_report_shows_its_figures_and_keeps_text_as_text(tagnet, inputs, tmp_path, browse):
    assert tagnet("run", *inputs, "--method", "tag", "--with", "related,people").status == 0
    manifest = manifest_of(tmp_path / "out")
    shown = Counter(row["doc"] for row in published(tmp_path / "out") if row["rank"] <= 10)
    exposure = manifest["exposure"]
    assert exposure["suggested"] == len(shown)
    assert exposure["top_share"] == max(shown.values()) / manifest["output"]["lists"]
    assert shown[exposure["commonest"]] == max(shown.values())
    for view in browse(latest(tmp_path / "out") / "report.html"):
        assert SCRIPT in view["text"]
        assert view["text"].count(IMAGE) >= len(view["links"]) == 20 + 10 + 10 + 1
        assert all(link.startswith("https://doi.org/10.5555/") for link in view["links"])
        assert len(view["labels"]) > 10
        assert all(label.startswith("<script>") for label in view["labels"])
        assert view["dots"] == 6
        assert f"{exposure['top_share']:.1%}" in view["text"]
        for heading in ("Papers per user", "Popular lately", "Related papers", "People to follow"):
            assert heading in view["text"]
        assert f"{manifest['output']['suggestions']:,}" in view["text"]
        assert f"{manifest['fits']['spam_removed']['group']['slope']:.2f}" in view["text"]


def test_an_evaluations_report_compares_the_methods(tagnet, inputs, tmp_path, browse):
    command = ("evaluate", *inputs[:4], *inputs[-2:], "--methods", "tag,user", "--splits", 1)
    assert tagnet(*command).status == 0
    [report] = tmp_path.glob("out/evaluations/*/report.html")
    results = json.loads(report.with_name("summary.json").read_text())["results"]
    for view in browse(report):
        assert view["intervals"] == len(results) == 2
        for result in results:
            assert f"{result['metrics']['map_at']['mean']:.4f}" in view["text"]


def test_damaged_and_empty_runs(tagnet, cluster, inputs, tmp_path):
    out, runs = tmp_path / "out", Runs.at(str(tmp_path / "out"))
    assert tagnet("run", *inputs, "--method", "tag").status == 0
    manifest, file = manifest_of(out), latest(out) / "manifest.json"
    for damaged in (json.dumps(manifest | {"counts": {}}), "[]", "{"):
        file.write_text(damaged)
        assert previous_manifest(runs) is None
    assert tagnet("run", *inputs, "--method", "user").status == 0
    report = latest(out) / "report.html"
    assert "cannot be read" in report.read_text()
    assert "All interests" in report.read_text()

    run = runs.published()
    write_parts(Blocks.of(cluster, []), run.clean, schema=LIST_SCHEMA)
    write_run_report(run, run.manifest(), run.manifest())
    assert "A neighbourhood" not in report.read_text()
    write_parts(Blocks.of(cluster, []), run.recommendations, schema=LIST_SCHEMA)
    write_run_report(run, run.manifest(), None)
    assert "made no lists" in report.read_text()

import re
import shutil
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.method import Recommendations, Training
from tagnet_spark.store.checksums import checksum, save_checksums
from tagnet_spark.store.runs import Runs
from tagnet_spark.workflows.job import Job
from tagnet_spark.workflows.nightly import training
from tests.corpora import (
    latest,
    manifest_of,
    published,
    published_lists,
    random_posts,
    write_linkouts,
    write_posts,
)

POSTS = random_posts(3)
DOCS = sorted({doc for _, doc, _ in POSTS})


@pytest.fixture
def dumps(tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    write_posts(folder / "2013-01-01", POSTS)
    write_linkouts(folder / "linkouts-2013-01-01", DOCS)
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def nightly(tagnet, dumps, out):
    return lambda *flags: tagnet(
        "nightly", "--dumps", dumps, "--out", out, "--method", "tag", *flags
    )


def suggestions(out, only_new=False):
    rows = published(out)
    return {(row["user"], row["tag"], row["doc"]) for row in rows if not only_new or row["new"]}


def die(*_, **__):
    raise RuntimeError("killed")


def test_new_suggestions_rollback_and_housekeeping(tagnet, nightly, dumps, out):
    assert nightly().status == 0
    first, before = latest(out), suggestions(out)
    assert "Nothing to do" in nightly("--block-rows", 99).out
    (first / "notes.txt").write_text("mine")
    damaged = out / "runs" / "20010101T000000000Z-0000"
    damaged.mkdir()
    (damaged / "manifest.json").write_text("{")
    (out / "runs" / "mine").mkdir()

    write_posts(dumps / "2013-01-02", POSTS[40:] + random_posts(4, users=35, rows=60))
    assert nightly("--keep", 2, "--block-rows", 300).status == 0
    second, new = latest(out), suggestions(out) - before
    assert set() < suggestions(out, only_new=True) == new < suggestions(out)
    assert manifest_of(out)["output"]["new_suggestions"] == len(new)

    assert tagnet("rollback", out).status == 0
    assert "Nothing to do" in nightly().out
    assert latest(out) == first
    assert "no run from before" in tagnet("rollback", out).err
    assert tagnet("rollback", out, "--to", second.name).status == 0

    assert nightly("--keep", 2, "--top", 3).status == 0
    assert suggestions(out, only_new=True) == set()
    assert [path.name for path in first.iterdir()] == ["notes.txt"]
    assert {path.name for path in (out / "runs").iterdir()} == {
        *(first.name, second.name, latest(out).name, damaged.name, "mine")
    }


def test_shrunk_and_cut_off_files_are_refused(nightly, dumps, out):
    nightly()
    good = latest(out)
    tonight = write_posts(dumps / "2013-01-02", POSTS)
    tonight.write_bytes(tonight.read_bytes()[:-1])
    assert "cut off" in nightly().err

    write_posts(tonight, POSTS[:500])
    outcome = nightly()
    assert (outcome.status, "2013-01-02: has 500 rows" in outcome.err) == (2, True)

    write_posts(tonight, POSTS)
    write_linkouts(dumps / "linkouts-2013-01-02", DOCS[:70])
    assert "linkouts-2013-01-02: has 70 rows" in nightly().err
    assert list((out / "runs").iterdir()) == [good]

    assert nightly("--allow-shrink").status == 0
    assert latest(out) != good


def test_a_lost_privacy_column_and_an_empty_night_are_refused(tagnet, tmp_path, out):
    posts, only = tmp_path / "posts.csv", tmp_path / "only.csv"
    rows = "".join(f"{user},{doc},t,no\n" for user, doc, _ in POSTS)
    night = ("nightly", "--posts", posts, "--out", out, "--method", "tag")
    posts.write_text("user,doc,tag,private\n" + rows, encoding="utf-8")
    assert tagnet(*night).status == 0
    good = latest(out)
    only.write_text("doc\nunknown\n")
    assert "Check --only" in tagnet(*night, "--only", only).err
    posts.write_text("user,doc,tag,locked\n" + rows, encoding="utf-8")
    assert "nothing marks private posts" in tagnet(*night).err
    assert list((out / "runs").iterdir()) == [good]


def test_a_dead_run_resumes_only_on_the_same_inputs(tagnet, nightly, dumps, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Job, "save_lists", die)
        assert nightly().status == 1
        write_posts(dumps / "2013-01-01", POSTS[100:])
        assert "Read" in nightly().out
    with monkeypatch.context() as patch:
        patch.setattr(Job, "read", die)
        patch.setattr(Runs, "publish", die)
        assert "Resuming" in nightly().out
    assert not (out / "latest.json").exists()

    assert "Start Spark" not in nightly().out

    assert list((out / "runs").iterdir()) == [latest(out)]
    assert not (latest(out) / "checkpoint").exists()
    undisturbed = out.parent / "undisturbed"
    tagnet("nightly", "--dumps", dumps, "--out", undisturbed, "--method", "tag")
    assert published_lists(out) == published_lists(undisturbed)
    assert manifest_of(out)["counts"] == manifest_of(undisturbed)["counts"]


def test_what_returns_within_the_window_is_not_new(nightly, dumps, out):
    def night(day, posts):
        write_posts(dumps / day, posts)
        assert nightly("--tie-margin", 0, "--top", 4, "--new-after-days", 10).status == 0
        return {(r["user"], r["tag"], r["doc"]): r["first_suggested"].day for r in published(out)}

    changed = POSTS[:-100] + random_posts(4, rows=100)
    first, second = night("2013-01-01", POSTS), night("2013-01-02", changed)
    assert second == {key: 1 if key in first else 2 for key in second}
    assert night("2013-01-03", POSTS) == first
    assert not suggestions(out, only_new=True)
    assert night("2013-01-14", changed) == {key: 1 if key in first else 14 for key in second}
    assert suggestions(out, only_new=True) == second.keys() - first.keys() != set()


def test_with_one_run_kept_a_deleted_user_is_gone_that_night(nightly, tagnet, tmp_path, out):
    def night(rows):
        pq.write_table(pa.table([*zip(*rows, strict=True)], ["user", "doc", "tag"]), posts)
        outcome = tagnet("nightly", "--posts", posts, "--out", out, "--method", "user", "--keep", 1)
        assert outcome.status == 0, outcome.err

    def holding(user):
        files = [path for path in out.rglob("*") if path.is_file()]
        return {path.parent.name for path in files if user.encode() in path.read_bytes()}

    posts, leaver = tmp_path / "posts.parquet", [("Quixote#", doc, "ml") for doc in DOCS[:30]]
    night(POSTS + leaver)
    night(POSTS[1:] + leaver)
    assert {"history", "recommendations"} <= holding("Quixote#")
    night(POSTS)
    assert holding("Quixote#") == set()
    assert list((out / "runs").iterdir()) == [latest(out)]


def garble(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0x10
    path.write_bytes(content)


def test_damage_is_named_and_the_next_night_goes_on(tagnet, nightly, dumps, out, tmp_path):
    nightly()
    whole, before = shutil.copytree(out, tmp_path / "whole"), suggestions(out)
    user = published(out)[0]["user"]
    write_posts(dumps / "2013-01-02", POSTS + random_posts(4, rows=5))
    part = "recommendations/part-00000.parquet"
    for name, harm in [
        ("manifest.json", lambda path: path.write_text("{")),
        (part, lambda path: path.unlink()),
        (part, garble),
    ]:
        shutil.rmtree(out)
        shutil.copytree(whole, out)
        harm(file := latest(out) / name)
        for command in (["show", "--user", user], ["export", "--to", tmp_path / "lists.csv"]):
            outcome = tagnet(*command, out)
            assert (outcome.status, f"{file}: missing or damaged" in outcome.err) == (2, True)
        outcome = nightly()
        assert (outcome.status, f"Note: {file}: missing or damaged" in outcome.out) == (0, True)
        assert suggestions(out, only_new=True) <= suggestions(out) - before


def test_a_damaged_run_is_made_again_from_the_same_dump(nightly, out):
    nightly()
    first, lists = latest(out), published_lists(out)
    (first / "links" / "part-00000.parquet").write_bytes(b"")
    assert "Published" in nightly().out
    assert (latest(out) != first, published_lists(out)) == (True, lists)


def test_the_model_is_kept_until_it_is_stale_or_damaged(nightly, dumps, out, monkeypatch):
    """With a method that only pretends to learn, since the ranker's side has tests of its own."""

    @dataclass(frozen=True)
    class Pretender:
        earlier: bytes | None = None
        retrain: bool = True

        def continuing(self, earlier_model, retrain=False):
            return Pretender((earlier_model / "weights").read_bytes(), retrain)

        def recommend(self, corpora, settings):
            def save(folder):
                (folder / "weights").write_bytes(b"1234")
                save_checksums(folder, {"weights": checksum(folder / "weights")})

            calls.append((self.earlier, self.retrain))
            learned = Training(self.retrain, 0.5 if self.retrain else None)
            return Recommendations(Blocks.of(corpora.unpruned.rows.cluster, []), save, learned)

    def night(day, posts=POSTS):
        write_posts(dumps / f"2013-01-{day:02}", posts)
        outcome = nightly("--retrain-days", 7)
        assert outcome.status == 0, outcome.err
        return outcome.out

    calls = []
    monkeypatch.setattr(training, "load_method", lambda name: Pretender())
    for day in (1, 7, 8):
        night(day)
    (latest(out) / "model" / "weights").write_bytes(b"1235")
    assert "weights: missing or damaged" in night(9)
    night(10, POSTS + random_posts(4, users=60, rows=200))
    assert calls == [(None, True), (b"1234", False), (b"1234", True), (None, True), (b"1234", True)]
    assert [day[-2:] for day in manifest_of(out)["held_back"]] == ["01", "08", "09", "10"]


def test_a_table_is_watched_and_a_mount_is_written_through(tagnet, spark, tmp_path, monkeypatch):
    def night(posts):
        spark.createDataFrame(posts, ["user", "doc", "tag"]).createOrReplaceTempView("night_posts")
        flags = ("--posts", "table:night_posts", "--out", "viewfs://nights/site/out")
        return tagnet("nightly", *flags, "--method", "user").out

    spark.conf.set("fs.viewfs.mounttable.nights.link./site", tmp_path.as_uri())
    assert "Published" in night(POSTS)
    assert "Nothing to do" in night(POSTS[::-1])
    assert "Published" in night([*POSTS[1:], ("ü1", "7", "other")])
    assert manifest_of(tmp_path / "out")["previous"]


def test_only_a_submitted_job_starts_spark_for_nothing(nightly, monkeypatch):
    """YARN marks an application as failed if it never starts Spark."""
    nightly()
    assert "Start Spark" not in nightly().out
    monkeypatch.setenv("PYSPARK_GATEWAY_PORT", "unused, since the session is open")
    assert re.search("(?s)Start Spark.*Nothing to do", nightly().out)

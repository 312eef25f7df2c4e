"""What a released tagnet stored must still open. Each archive is one format version's output.

An archive is never made again: a change of format adds another, and a migration.
"""

import json
import tarfile
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_svmlight_file

from tagnet_spark import ECA, InputError, Suggester
from tagnet_spark.store.summary import Summary
from tests.corpora import latest, manifest_of, published, published_lists


def unpack(name, folder):
    with tarfile.open(Path(__file__).parent / "formats" / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def stored(tmp_path):
    """A ranker's run and a reduction."""
    return unpack("1", tmp_path)


@pytest.fixture
def site(tmp_path):
    """An audit, an evaluation and two nightly runs."""
    return unpack("1-nightly", tmp_path)


def test_the_model_is_migrated_once_and_gives_much_the_same_lists(stored, monkeypatch):
    first, lists = Suggester(stored / "out"), published_lists(stored / "out")
    monkeypatch.setattr("tagnet_spark.methods.ranker.opening.migrate", None)
    second, found_again = Suggester(stored / "out"), []
    assert len(lists) > 100
    for (user, tag), entries in lists.items():
        answer = first.suggest(user=user, tag=tag, top=10)
        assert answer == second.suggest(user=user, tag=tag, top=10)
        assert (answer.fallback, answer.suggestions[0]["via_user"]) == (None, None)
        found_again.append(entries[0][0] in {row["doc"] for row in answer.suggestions})
    assert np.mean(found_again) > 0.8


@pytest.mark.parametrize("name", ["ranker.indexed.corpus.groups.indptr.npy", "doc.arrow"])
def test_a_damaged_model_without_checksums_is_named(stored, name):
    file = latest(stored / "out") / "model" / name
    content = file.read_bytes()
    file.write_bytes(content[:400] + b"\xff" * 64 + content[464:])
    with pytest.raises(InputError, match=name):
        Suggester(stored / "out")


def test_the_run_is_shown_exported_followed_and_rolled_back_to(stored, tagnet):
    out, rows = stored / "out", published(stored / "out")
    shown = tagnet("show", out, "--user", rows[0]["user"], "--tag", rows[0]["tag"] or "ml").out
    assert "https://doi.org/10.5555/" in shown
    assert ("because of" in shown, "user ü" in shown.partition("\n")[2]) == (True, False)
    assert tagnet("export", out, "--to", stored / "lists.jsonl").status == 0
    lines = (stored / "lists.jsonl").read_text(encoding="utf-8").splitlines()
    assert list(map(json.loads, lines)) == [
        row | {"via_user": None, "via_tag": None} for row in rows
    ]

    old = manifest_of(out)["id"]
    tagnet("nightly", "--dumps", stored / "dumps", "--out", out, "--method", "tag")
    assert manifest_of(out)["previous"] == old
    assert tagnet("rollback", out).status == 0
    assert published(out) == rows


def test_the_eca_model_still_gives_the_reduced_table(stored):
    [reduced] = stored.glob("out/reductions/*/reduced")
    expected = pq.read_table(reduced).to_pandas().drop(columns=["row", "label"])
    values, _ = load_svmlight_file(stored / "table.svm")
    np.testing.assert_allclose(ECA.load(stored / "out").transform(values), expected, atol=1e-9)


def test_nightly_goes_on_with_the_old_audit_and_knows_what_is_not_new(site, tagnet):
    out, old = site / "nights", published(site / "nights")
    (site / "dumps" / "2013-01-02").rename(site / "dumps" / "2013-01-03")
    flags = ("--method", "tag", "--top", 5, "--audit", site / "audit", "--keep", 1)
    assert tagnet("nightly", "--dumps", site / "dumps", "--out", out, *flags).status == 0
    unchanged = {"new": False, "first_suggested": date(2013, 1, 2)}
    assert published(out) == [row | unchanged for row in old]
    assert [run.name for run in (out / "runs").iterdir()] == [manifest_of(out)["id"]]


def test_the_evaluation_still_opens(site):
    folder = site / "nights" / "evaluations"
    folder /= json.loads((folder / "latest.json").read_text())["evaluation"]
    [result] = Summary.model_validate_json((folder / "summary.json").read_text()).results
    targets = pq.read_table(folder / "targets")
    assert (result.method, result.count) == ("tag", len(targets))
    assert result.metrics["recall"].mean == pytest.approx(np.mean(targets["recall"]))


def test_format_2_gives_much_the_same_lists_and_is_followed(tmp_path, tagnet):
    out = unpack("2", tmp_path) / "out"
    suggester, lists, found_again = Suggester(out), published_lists(out), []
    assert len(lists) > 100
    for (user, tag), entries in lists.items():
        found = suggester.suggest(user=user, tag=tag, top=10).suggestions
        found_again.append(entries[0][0] in {row["doc"] for row in found})
    assert np.mean(found_again) > 0.8
    assert suggester.suggest_tags(entries[0][0], user).suggestions
    for table in ("popular", "related", "people"):
        assert tagnet("export", out, "--from", table, "--to", tmp_path / "rows.csv").status == 0
    night = tagnet("nightly", "--dumps", tmp_path / "dumps", "--out", out)
    assert (night.status, "damaged" in night.out) == (0, False)
    assert manifest_of(out)["training"]["retrained"]
    assert {row["new"] for row in published(out)} == {True, False}


def test_a_migrated_model_no_longer_reads_the_earlier_files(tmp_path):
    out = unpack("2", tmp_path) / "out"
    suggester, (user, tag) = Suggester(out), next(iter(published_lists(out)))
    answer = suggester.suggest(user=user, tag=tag)
    for file in (latest(out) / "model").glob("*.npy"):
        with file.open("r+b") as stream:
            stream.write(bytes(file.stat().st_size))
    assert suggester.suggest(user=user, tag=tag) == answer


def test_model_format_3_answers_as_it_published(tmp_path):
    """If a signal changes its meaning, this fails, and the model's format must move on."""
    out = unpack("2-model-3", tmp_path) / "out"
    suggester, lists = Suggester(out), published_lists(out)
    assert len(lists) > 100
    for (user, tag), entries in lists.items():
        found = suggester.suggest(user=user, tag=tag, top=5).suggestions
        scores = [score for _, score in entries]
        assert [row["score"] for row in found] == pytest.approx(scores, rel=1e-3)

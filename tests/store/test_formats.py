"""What a released tagnet stored must still open. Each archive is one format version's output.

An archive is never made again: a change of format adds another, and a migration.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_svmlight_file

from tagnet_spark import ECA, Suggester
from tests.corpora import manifest_of, published, published_lists


@pytest.fixture(params=[1])
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).parent / "formats" / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_the_model_still_gives_the_published_lists(stored):
    suggester, lists = Suggester(stored / "out"), published_lists(stored / "out")
    assert len(lists) > 100
    for (user, tag), entries in lists.items():
        found = suggester.suggest(user=user, tag=tag, top=5).suggestions
        scores = [score for _, score in entries]
        assert [row["score"] for row in found] == pytest.approx(scores, rel=1e-3)
        assert found[0]["doc"] in {doc for doc, score in entries if score > 0.999 * scores[0]}


def test_the_run_is_shown_exported_followed_and_rolled_back_to(stored, tagnet):
    out, rows = stored / "out", published(stored / "out")
    shown = tagnet("show", out, "--user", rows[0]["user"], "--tag", rows[0]["tag"] or "ml").out
    assert "https://doi.org/10.5555/" in shown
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

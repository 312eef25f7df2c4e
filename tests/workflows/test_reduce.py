import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

from tagnet_spark import ECA
from tests.eca.tables import assert_same_model, mixed

VALUES, LABELS = mixed(0)
VALUES = VALUES.round(6)
FRAME = pd.DataFrame(VALUES, [f"{row:03}" for row in range(400)]).rename(columns="é{:02}".format)
CELLS = FRAME.stack().rename_axis(["row", "attribute"]).rename("value").reset_index()
CELLS = CELLS[CELLS.value != 0].sample(frac=1, random_state=0)
NAMED = pd.DataFrame({"row": FRAME.index, "label": LABELS})


def latest(out):
    pointer = out / "reductions" / "latest.json"
    return pointer.parent / json.loads(pointer.read_text())["reduction"]


def reduced(out):
    table = pd.read_parquet(latest(out) / "reduced").drop(columns="label", errors="ignore")
    return table.set_index("row").sort_index(key=lambda ids: ids.astype(int))


@pytest.fixture
def reduce(tagnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*flags, status=0):
        outcome = tagnet("reduce", "--out", "out", *flags)
        assert outcome.status == status, outcome.err
        return outcome.err or outcome.out

    return call


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("width", [None, 4])
def test_spark_and_memory_agree(reduce, out, width):
    CELLS.to_parquet("cells.parquet", row_group_size=500)
    NAMED.to_csv("labels.csv", index=False)
    flags = ["--n-components", width, "--block-rows", 1000] if width else []
    reduce("--table", "cells.parquet", "--labels", "labels.csv", *flags)
    expected = ECA(width).fit(FRAME, LABELS)
    assert_same_model(ECA.load(out).model_, expected.model_)
    assert_allclose(ECA.load(out).transform(FRAME), expected.transform(FRAME), atol=1e-7)
    assert_allclose(reduced(out), expected.transform(FRAME), atol=1e-7)
    assert list(reduced(out)) == list(expected.get_feature_names_out())
    attributes = pd.read_parquet(latest(out) / "attributes.parquet")
    assert attributes.reason.tolist() == expected.attributes_.reason.tolist()


def test_files_from_a_spreadsheet_and_a_numeric_target(reduce, out):
    target = (LABELS + VALUES[:, 0] / 10).round(5)
    saved = {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "index": False}
    cells = CELLS.set_axis(["User ID", "Feature", "Value"], axis=1)
    cells.to_csv("cells.csv", encoding="utf-16", **saved)
    NAMED.assign(label=target).to_csv("labels.csv", encoding="utf-8-sig", **saved)
    flags = "--table", "cells.csv", "--labels", "labels.csv"
    assert "--decimal" in reduce(*flags, status=2)
    reduce(*flags, "--decimal", "comma")
    assert_same_model(ECA.load(out).model_, ECA().fit(FRAME, target).model_)


def test_triples_without_values_count_once_and_a_row_may_have_none(reduce, out):
    present = FRAME.iloc[:, [4, 6, 8, 10, 11]] > 0
    cells = CELLS[CELLS.attribute.isin(present.columns)].drop(columns="value")
    pd.concat([cells, cells[:50]]).to_csv("cells.csv", index=False)
    text = np.array(["NA", "null", "007", "7"])[LABELS]
    NAMED.assign(label=text).to_csv("labels.csv", index=False)
    said = reduce("--table", "cells.csv", "--labels", "labels.csv")
    assert f"{(~present.any(axis=1)).sum()} rows have no attribute" in said
    assert_allclose(reduced(out), ECA().fit_transform(present, text), atol=1e-7)


def test_libsvm_fits_as_its_matrix_does(reduce, out):
    with gzip.open("table.svm.gz", "wb") as file:
        ids = np.ones(400, int)
        dump_svmlight_file(VALUES, LABELS, file, zero_based=False, comment="note", query_id=ids)
    reduce("--table", "table.svm.gz", "--n-components", 5, "--block-rows", 2000)
    expected = ECA(5).fit(VALUES, LABELS)
    assert_allclose(reduced(out), expected.transform(VALUES), atol=1e-7)
    assert_allclose(ECA.load(out).transform(VALUES), expected.transform(VALUES), atol=1e-7)


def test_a_model_from_memory_applies_by_name(reduce, out):
    model = ECA(3).fit(FRAME, LABELS)
    model.save("model.npz")
    new = pd.DataFrame({"row": ["000"], "attribute": ["new"], "value": [1.0]})
    pd.concat([CELLS, new]).to_csv("cells.csv", index=False)
    assert "new to the model" in reduce("--table", "cells.csv", "--model", "model.npz")
    assert_allclose(reduced(out), model.transform(FRAME), atol=1e-9)


def test_a_model_from_memory_applies_by_position(reduce, out):
    model = ECA(3).fit(VALUES, LABELS)
    model.save("model.npz")
    rows = VALUES[:9] * (np.arange(VALUES.shape[1]) > 0)
    dump_svmlight_file(rows, LABELS[:9], "table.svm")
    flags = "--table", "table.svm", "--model", "model.npz"
    assert "--first-index" in reduce(*flags, status=2)
    reduce(*flags, "--first-index", 0)
    assert_allclose(reduced(out), model.transform(rows), atol=1e-9)


TRIPLES = "row,attribute,value\na,x,1\nb,y,2\n"
PAIRS = "row,label\na,0\nb,1\n"


@pytest.mark.parametrize(
    ("table", "labels", "cause"),
    [
        (TRIPLES + "b,x,NaN\n", PAIRS, "table, line 4: the value 'NaN' is not a finite number"),
        (TRIPLES + "b,x,\n", PAIRS, "table, line 4: the value is missing"),
        (TRIPLES + "c,x,1\n", PAIRS, "labels do not match the rows: row 'c' has no label"),
        (TRIPLES, PAIRS + "a,1\n", "row 'a' has two labels, '0' and '1'"),
        (TRIPLES, "row,label\na,1\nb,+1.0\n", "one class"),
        (TRIPLES, PAIRS + "c,NaN\n", "the label 'NaN' is not a finite number"),
        (TRIPLES, PAIRS, "no attribute passes the thresholds"),
        (TRIPLES, None, "needs --labels"),
        ("1 1:2\n", PAIRS, "has its own labels"),
        ("1 1:2\n\n0 3:1 x:1\n", None, "table, line 3: 'x:1' is not an index"),
        ("1 1:2\n0 3:nan\n", None, "table, line 2: '3:nan'"),
        ("1 1:2\n0,2 3:1\n", None, "table, line 2: the label '0,2'"),
        ("1\n0\n", None, "no row has any attribute"),
        ("row,x,label\na,1,0\nb,red,1\n", None, "line 3: in column 'x', the value 'red'"),
        ("row,x,label\na,1,0\na,2,1\n", None, "row 'a' is in the wide table twice"),
        ("row,x,label\na,1,0\nb,2,\n", None, "a row has an empty label"),
        ("row,x\na,1\nb,2\n", None, "no label column"),
        ("x,z\n1,1\n2,2\n", PAIRS, "no row column"),
        ("row,label\na,0\nb,1\n", PAIRS, "no row has any attribute"),
        ("user,items,age,label\na,1,2,0\n", None, "--table-format triples or"),
        ("0.5,2,1\n0.1,3,0\n", None, "there is no header"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_earlier_output(
    reduce, tmp_path, out, table, labels, cause
):
    earlier = out / "reductions" / "earlier" / "model.npz"
    ECA(1).fit(VALUES, LABELS).save(earlier)
    (out / "reductions" / "latest.json").write_text('{"reduction": "earlier"}')
    before = sorted(out.rglob("*"))
    (tmp_path / "table").write_text(table)
    (tmp_path / "labels").write_text(labels or "")
    assert cause in reduce("--table", "table", *(["--labels", "labels"] * bool(labels)), status=2)
    assert sorted(out.rglob("*")) == before
    assert ECA.load(out).n_components_ == 1


WIDE = FRAME.rename_axis("Customer ID").reset_index()


def test_a_wide_csv_with_its_label_and_the_index_that_pandas_wrote(reduce, out):
    table = WIDE.assign(store_id=LABELS, note="text", churned=LABELS).sample(frac=1, random_state=0)
    table.to_csv("wide.csv", sep=";", decimal=",")
    flags = "--table", "wide.csv", "--decimal", "comma", "--ignore-columns", "note"
    assert "'Customer ID' and 'store_id' could each be the row" in reduce(*flags, status=2)
    said = reduce(*flags, "--wide-columns", "row=Customer ID,label=churned", "--n-components", 3)
    assert "'store_id'" in said
    expected = ECA(3).fit(FRAME, LABELS)
    assert list(ECA.load(out).feature_names_in_) == list(FRAME)
    assert_allclose(reduced(out), expected.transform(FRAME), atol=1e-7)
    assert list(reduced(out).index) == list(FRAME.index)


def test_a_wide_parquet_file_with_labels_apart_never_reduces_its_own_copy_of_them(reduce, out):
    WIDE.assign(churned=LABELS, label=LABELS).to_parquet("wide.parquet", row_group_size=150)
    NAMED.set_axis(["id", "churned"], axis=1)[::-1].to_csv("labels.csv", index=False)
    flags = "--labels", "labels.csv", "--label-columns", "label=churned", "--block-rows", 5000
    reduce("--table", "wide.parquet", *flags)
    expected = ECA().fit(FRAME, LABELS)
    assert_same_model(ECA.load(out).model_, expected.model_)

    # Without ids, rows are numbered; columns are found by name, and others are not read.
    FRAME.iloc[:9, ::-1].assign(note="text").to_csv("new.csv", index=False)
    reduce("--table", "new.csv", "--model", out)
    assert_allclose(reduced(out), expected.transform(FRAME[:9]), atol=1e-7)
    FRAME.iloc[:9, 1:].to_csv("new.csv", index=False)
    assert "no column 'é00'" in reduce("--table", "new.csv", "--model", out, status=2)

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

from tagnet_spark import ECA, InputError
from tests.eca.tables import assert_same_model, mixed

VALUES, LABELS = mixed(0)


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks([ECA(), ECA(2, form="randomised")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_scikit_learns_checks_of_names(check):
    check("ECA", ECA())


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(ECA(), DecisionTreeClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"eca__n_components": [1, 6]}, cv=3).fit(VALUES, LABELS)
    assert search.best_params_ == {"eca__n_components": 6}
    assert search.best_score_ > 0.7


def with_repeats_and_stored_zeros(values):
    halves = sparse.csr_array(np.hstack([values, values]) / 2 + 1)
    halves.data -= 1
    return sparse.csr_array((halves.data, halves.indices % values.shape[1], halves.indptr))


@pytest.mark.parametrize(
    "spell",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        with_repeats_and_stored_zeros,
        pd.DataFrame,
        lambda values: pd.DataFrame(values).astype(pd.SparseDtype(float, 0)),
        np.ndarray.tolist,
    ],
)
def test_every_kind_of_table_gives_the_same_and_is_left_as_it_was(spell):
    table = spell(VALUES)
    assert_allclose(ECA().fit_transform(table, LABELS), ECA().fit_transform(VALUES, LABELS))
    if sparse.issparse(table):
        assert_array_equal(table.data, spell(VALUES).data)


@pytest.mark.parametrize("dtype", [str, object, "category", "string"])
def test_labels_may_be_text(dtype):
    labels = pd.Series(np.array(["a", "b", "c", "d"])[LABELS]).astype(dtype)
    assert_same_model(ECA().fit(VALUES, labels).model_, ECA().fit(VALUES, LABELS).model_)


def test_a_numeric_target_is_binned_by_quantile():
    values = np.random.default_rng(0).normal(size=(2000, 20))
    model = ECA(n_bins=4).fit(values, np.exp(5 * values[:, 7]))
    assert model.get_feature_names_out().tolist() == ["eca0_x7"]
    assert model.attributes_.gain.x7 == pytest.approx(0.5, abs=0.03)  # one bit of two


@pytest.mark.parametrize("width", [1, 2, 7, 30])
def test_the_width_is_the_one_asked_for(width):
    model = ECA(width).fit(VALUES, LABELS)
    assert model.transform(VALUES).shape == (400, width)
    assert len(set(model.get_feature_names_out())) == model.n_components_ == width
    assert_array_equal(model.attributes_.kept, model.components_.toarray().any(axis=0))


def test_the_tables_describe_the_transform():
    frame = pd.DataFrame(VALUES).add_prefix("col ")
    model = ECA().fit(frame, LABELS)
    rebuilt = np.zeros((400, model.n_components_))
    for name, row in model.attributes_.query("kept").iterrows():
        standard = (frame[name] - frame[name].mean()) / frame[name].std(ddof=0)
        rebuilt[:, row.outputs] += np.outer(standard, row.loadings)
    assert_allclose(model.transform(frame), rebuilt, atol=1e-9)
    assert any(name.endswith("_col 4+col 5") for name in model.outputs_.index)


def test_threshold_a_is_taken_at_its_word():
    table = ECA(threshold_a=0.002, threshold_b=1).fit(VALUES, LABELS).attributes_
    assert_array_equal(table.kept, table.gain > 0.002)


@pytest.mark.parametrize(
    ("parameters", "values", "labels", "cause"),
    [
        ({}, np.where(VALUES == 3, np.nan, VALUES), LABELS, "NaN"),
        ({}, VALUES, np.where(LABELS, LABELS, np.nan), "NaN"),
        ({}, VALUES, np.array(["a", "b", None, "a"] * 100), "label of row 2 is missing"),
        ({}, VALUES, np.ones(400), "one class"),
        ({}, VALUES, LABELS[1:], "inconsistent numbers of samples"),
        ({}, VALUES, np.arange(400).astype(str), "limit of 256 classes"),
        ({}, VALUES * 0, LABELS, "every attribute is constant"),
        ({"target": "numeric"}, VALUES, LABELS.astype(str), "said to be numeric"),
        ({"threshold_a": 0.9, "threshold_b": 0.9}, VALUES, LABELS, "no attribute passes"),
        ({"threshold_d": 95}, VALUES, LABELS, "threshold_d=95"),
        ({"form": "quick"}, VALUES, LABELS, "^form='quick'"),
    ],
)
def test_bad_input_names_its_cause(parameters, values, labels, cause):
    with pytest.raises(ValueError, match=cause):
        ECA(**parameters).fit(values, labels)


def test_a_shortfall_is_warned_of():
    with pytest.warns(UserWarning, match="no attribute passes"):
        assert ECA().fit(VALUES[:, 10:], LABELS).n_components_ == 1
    with pytest.warns(UserWarning, match="only 1 of the 5"):
        assert ECA(5).fit(VALUES[:, 8:10], LABELS).n_components_ == 1


def test_a_saved_model_loads_as_it_was(tmp_path):
    frame = pd.DataFrame(VALUES).add_prefix("é")
    model = ECA(5, random_state=3).fit(frame, LABELS)
    model.save(tmp_path / "model")
    loaded = ECA.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.transform(frame), model.transform(frame))
    pd.testing.assert_frame_equal(loaded.attributes_, model.attributes_)


def test_a_file_that_is_no_model_of_this_version_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(InputError, match="no such file"):
        ECA.load(path)
    ECA().fit(VALUES, LABELS).save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    header = json.loads(arrays["header"].item()) | {"version": 2}
    np.savez(path, **arrays | {"header": json.dumps(header)})
    with pytest.raises(InputError, match="reads version 1"):
        ECA.load(path)
    for content in (b"", b"row,label\n", whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="cannot be read as an ECA model"):
            ECA.load(path)


def test_it_does_not_import_spark():
    code = "import sys; from tagnet_spark import ECA; sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

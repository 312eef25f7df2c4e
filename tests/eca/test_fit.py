import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import mutual_info_score

from tagnet_spark import ECA
from tagnet_spark.eca import redundancy, splitting
from tagnet_spark.eca.fit import fit
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.table import RowBlock
from tests.eca.tables import InPieces, assert_same_model, mixed


def gain(sides, labels):
    return mutual_info_score(sides, labels) / mutual_info_score(labels, labels)


def kept(model):
    return np.flatnonzero(model.attributes_.kept).tolist()


def best_of_every_threshold(values, labels):
    ordered = np.eye(labels.max() + 1)[labels[np.argsort(values)]]
    low = np.cumsum(ordered, axis=0)[:-1][np.diff(np.sort(values)) > 0]

    def entropy(counts):
        shares = counts / counts.sum(axis=-1, keepdims=True)
        return -(counts * np.log(shares.clip(min=1e-300))).sum(axis=-1)

    totals = ordered.sum(axis=0)
    return 1 - (entropy(low) + entropy(totals - low)).min() / entropy(totals)


@pytest.mark.parametrize("seed", range(3))
def test_gains_are_scikit_learns_mutual_information(seed):
    values, labels = mixed(seed)
    table = ECA().fit(values, labels).attributes_
    for column, row in zip(values.T, table.itertuples(), strict=True):
        assert row.gain == pytest.approx(gain(column > row.gain_point, labels), abs=1e-12)


def test_split_gains_are_the_best_rise_in_another_attributes_gain():
    rng = np.random.default_rng(0)
    values = rng.random((300, 7)) < rng.uniform(0.2, 0.6, 7)
    labels = (values[:, 0] & values[:, 1]) + (values[:, 2] ^ values[:, 3]) * 1
    found = ECA().fit(values, labels).model_
    for m, split in enumerate(values.T):
        raised = [
            sum(
                side.mean() * mutual_info_score(other[side], labels[side])
                for side in (split, ~split)
            )
            - mutual_info_score(other, labels)
            for other in values.T
        ]
        assert found.split_gain[m] == pytest.approx(max(raised) / mutual_info_score(labels, labels))
        assert found.partner[m] == np.argmax(raised)


SPELLINGS = {
    "plain": lambda values: values,
    "far from zero": lambda values: 1e9 + values,
    "heavy tail": lambda values: np.exp(12 * values),
    "negative": lambda values: -np.exp(values),
    "with a sentinel": lambda values: np.where(values < -2.5, -1e12, 500 + values),
    "counts": lambda values: np.floor(np.exp(2 * values)),
    "mostly zero": lambda values: values.clip(min=0.5) - 0.5,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_search_comes_close_to_a_scan_and_never_ends_below_the_median(spelling):
    rng = np.random.default_rng(1)
    ratios = []
    for threshold in np.linspace(-1.5, 1.5, 9):
        hidden = rng.normal(size=2001)
        labels = (hidden + 0.5 * rng.normal(size=2001) > threshold) * 1
        values = SPELLINGS[spelling](hidden)
        found = ECA(1).fit(values[:, None], labels).model_.gain[0]
        ratios.append(found / best_of_every_threshold(values, labels))
        assert found >= gain(values > np.median(values), labels) - 1e-12
    assert 0.9 < min(ratios) <= max(ratios) < 1 + 1e-9
    assert np.mean(ratios) > 0.97


@pytest.mark.parametrize("quantile", [0.03, 0.5, 0.71])
def test_a_clean_step_is_found_exactly(quantile):
    values = np.random.default_rng(0).normal(size=(5000, 1))
    labels = values[:, 0] > np.quantile(values, quantile)
    assert ECA().fit(values, labels).model_.gain_point[0] == values[~labels].max()


def test_the_search_leaves_a_median_that_is_the_worst_split():
    values = np.random.default_rng(0).normal(size=(2000, 1))
    labels = (np.abs(values[:, 0]) > 1) * 1
    found = ECA().fit(values, labels).model_.gain[0]
    assert found > 0.85 * best_of_every_threshold(values[:, 0], labels)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("width", [None, 2])
def test_both_halves_of_an_xor_are_found_among_500_noise_columns(seed, binary, width):
    values = np.random.default_rng(seed).normal(size=(500, 502))
    labels = (values[:, 17] > 0) ^ (values[:, 400] > 0)
    model = ECA(width).fit(values > 0 if binary else values, labels)
    assert {17, 400} <= set(kept(model))
    assert len(kept(model)) <= 4
    assert model.attributes_.loc["x17", ["reason", "partner"]].tolist() == ["splits", "x400"]


def test_a_split_moves_to_where_it_serves_its_partner():
    values = np.random.default_rng(0).random((4000, 2))
    labels = (values[:, 0] > 0.75) ^ (values[:, 1] > 0.5)
    found = ECA().fit(values, labels).model_
    assert found.split_point[0] == pytest.approx(0.75, abs=0.02)
    assert found.split_gain[0] > 0.6


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize("density", [0.005, 0.05, 1])
def test_pure_noise_keeps_next_to_nothing(classes, density):
    rng = np.random.default_rng(0)
    values = sparse.random_array((1000, 600), density=density, rng=rng)
    with warnings.catch_warnings(action="ignore"):
        assert len(kept(ECA().fit(values, rng.integers(classes, size=1000)))) <= 2


@pytest.mark.parametrize("form", ["exhaustive", "randomised"])
@pytest.mark.parametrize("share", [0.5, 0.8, 0.95])
def test_each_cluster_keeps_its_variance_with_no_component_to_spare(form, share):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(600, 3))
    values = np.repeat(hidden, [150, 8, 1], axis=1) + 0.6 * rng.normal(size=(600, 159))
    model = ECA(threshold_d=share, form=form).fit(values, hidden.sum(axis=1) > 0)
    outputs, clusters = model.transform(values), model.model_.cluster
    assert sorted(np.bincount(clusters)) == [1, 8, 150]
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    for cluster in range(3):
        members = standard[:, clusters == cluster]
        own = model.model_.output_cluster == cluster
        restored = outputs[:, own] @ np.linalg.lstsq(outputs[:, own], members)[0]
        assert restored.var(axis=0).mean() >= share
        assert restored.var(axis=0).mean() == pytest.approx(
            model.model_.variance_share[own].sum(), abs=0.01
        )
        sizes = np.linalg.svd(members, compute_uv=False) ** 2
        assert own.sum() <= np.searchsorted(np.cumsum(sizes), share * sizes.sum()) + 2


def test_a_chain_of_links_does_not_become_one_cluster():
    steps = np.random.default_rng(0).normal(size=(3000, 24))
    values = np.column_stack([steps[:, at : at + 4].sum(axis=1) for at in range(20)])
    clusters = ECA(threshold_c=0.6).fit(values, steps.sum(axis=1) > 0).model_.cluster
    assert clusters.min() == 0
    assert 2 <= np.bincount(clusters).max() <= 3


def test_copies_merge_constants_drop_and_an_offset_changes_nothing():
    values, labels = mixed(0)
    model = ECA().fit(values, labels)
    table = model.attributes_
    assert table.cluster.x4 == table.cluster.x5
    assert len(table.outputs.x4) == 1
    assert table.reason.x9 == "constant"
    assert not table.kept.iloc[9:].any()
    moved = values * 1e3 + 1e11
    assert_allclose(ECA().fit_transform(moved, labels), model.transform(values), atol=1e-5)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("width", [None, 3, 20])
@pytest.mark.parametrize("form", ["exhaustive", "randomised"])
def test_row_order_and_partitioning_change_nothing(numeric, width, form, monkeypatch):
    monkeypatch.setattr(splitting, "STATISTIC_CELLS", 500)
    monkeypatch.setattr(splitting, "MIN_SAMPLE_ROWS", 300)
    monkeypatch.setattr(splitting, "PAIR_VISITS", 1)
    values, labels = mixed(1)
    labels = labels + values[:, 0] / 10 if numeric else labels
    expected = ECA(width, form=form).fit(values, labels).model_
    monkeypatch.setattr(redundancy, "STATISTIC_CELLS", 30)
    pieces = np.split(np.random.default_rng(0).permutation(400), [0, 1, 90, 91, 300])
    table = InPieces([RowBlock(sparse.csr_array(values[rows]), labels[rows]) for rows in pieces])
    found = fit(table, values.shape[1], EcaSettings(n_components=width, eca_form=form))
    assert_same_model(found, expected)


def test_the_randomised_form_finds_an_xor_in_a_sample_of_the_rows(monkeypatch):
    monkeypatch.setattr(splitting, "MIN_SAMPLE_ROWS", 500)
    monkeypatch.setattr(splitting, "PAIR_VISITS", 1)
    values = np.random.default_rng(0).random((5000, 40)) < 0.5
    model = ECA().fit(values, values[:, 3] ^ values[:, 30])
    assert (model.form_, kept(model)) == ("randomised", [3, 30])


def test_the_pool_adds_up_weak_attributes():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=3000)
    values = rng.random((3000, 200)) < 0.1 + 0.06 * labels[:, None]
    model = ECA(4).fit(values, labels)
    assert model.get_feature_names_out()[0].startswith("eca0_pool_")
    assert np.corrcoef(model.transform(values)[:, 0], labels)[0, 1] > 0.7


@pytest.mark.parametrize("width", [None, 20])
def test_a_wide_table_is_neither_made_dense_nor_squared(width):
    rng = np.random.default_rng(0)
    values = sparse.random_array((20_000, 50_000), density=2e-4, rng=rng, format="csr")
    labels = rng.integers(2, size=20_000)
    values = sparse.hstack([values, sparse.csr_array(labels[:, None])], format="csr")
    tracemalloc.start()
    model = ECA(width).fit(values, labels)
    model.transform(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 50_000 in kept(model)
    assert peak < 300e6  # dense, it is 8 GB

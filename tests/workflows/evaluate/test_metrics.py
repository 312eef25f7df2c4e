import math

import numpy as np
import pytest

from tagnet_spark.workflows.evaluate.hiding import from_table
from tagnet_spark.workflows.evaluate.judge import judge
from tests.workflows.evaluate.tables import table_of


def judged(lists, hidden, cutoff):
    """One table per list, last target first, as nothing promises an order."""
    tables = [table_of({key: docs}) for key, docs in reversed(lists.items())]
    rows = judge(tables, from_table(table_of(hidden)), cutoff).to_pylist()
    return {(row["user"], row["tag"]): row for row in rows}


def test_a_case_worked_by_hand():
    [row] = judged({("u", "t"): "axbyzc"}, {("u", "t"): "abcd"}, cutoff=3).values()

    assert (row["listed"], row["hits"], row["suggested"]) == (6, 3, ["a", "x", "b"])
    expected = {
        "recall": 3 / 4,
        "precision": 3 / 6,
        "accuracy": (1 + 3 + 6) / 3,
        "map": (1 / 1 + 2 / 3 + 3 / 6) / 4,
        "satisfaction": 1,
        "map_at": (1 / 1 + 2 / 3) / 4,
        "recall_at": 2 / 4,
        "ndcg_at": (1 + 1 / 2) / (1 + 1 / math.log2(3) + 1 / 2),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("lists", [{}, {("u", "t"): "xy"}, {("u", "other"): "a", ("v", "t"): "a"}])
def test_a_target_without_a_hit_or_a_list_still_counts(lists):
    [row] = judged(lists, {("u", "t"): "ab"}, cutoff=10).values()

    assert row["accuracy"] is None
    assert {row[name] for name in ("recall", "precision", "map", "satisfaction", "ndcg_at")} == {0}


def test_a_target_without_its_own_list_is_judged_on_its_owners():
    lists = {("u", None): "xa", ("u", "own"): "a"}
    hidden = {("u", "own"): "a", ("u", "none"): "a", ("u", ""): "x"}

    found = {key: row["accuracy"] for key, row in judged(lists, hidden, cutoff=10).items()}

    assert found == {("u", "own"): 1, ("u", "none"): 2, ("u", None): 1}


@pytest.mark.parametrize("cutoff", [1, 5, 100])
def test_metrics_equal_trec_evals(cutoff):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    rng = np.random.default_rng(cutoff)
    keys = [(f"u{user}", f"t{tag}") for user in range(20) for tag in range(2)]
    lists, hidden = (
        {key: [f"d{doc}" for doc in rng.permutation(40)[: rng.integers(1, most)]] for key in keys}
        for most in (30, 12)
    )
    theirs = {
        "recall": "set_recall",
        "precision": "set_P",
        "map": "map",
        "satisfaction": "success_1000",
        "map_at": f"map_cut_{cutoff}",
        "recall_at": f"recall_{cutoff}",
        "ndcg_at": f"ndcg_cut_{cutoff}",
    }
    answers = {str(key): dict.fromkeys(docs, 1) for key, docs in hidden.items()}
    expected = pytrec_eval.RelevanceEvaluator(answers, set(theirs.values())).evaluate(
        {str(key): {doc: -rank for rank, doc in enumerate(docs)} for key, docs in lists.items()}
    )

    found = judged(lists, hidden, cutoff)

    for key in keys:
        for ours, name in theirs.items():
            assert found[key][ours] == pytest.approx(expected[str(key)][name]), (key, ours)

"""ECA beside its peers on the labelled tables: the AUC of two classifiers, or the fit's time."""

import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from eca_data import TABLES
from eca_peers import REDUCERS, WIDTH, Training
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from threadpoolctl import threadpool_limits

from tagnet_spark import ECA

SMALL_TABLE_ROWS = 3000

# Each makes a classifier for a table. Standardising a sparse one would blow up its rare columns.
JUDGES: dict[str, Callable[[Any], Any]] = {
    "trees": lambda _: LGBMClassifier(n_jobs=1, verbose=-1),
    "logistic": lambda rows: make_pipeline(
        MaxAbsScaler() if sparse.issparse(rows) else StandardScaler(),
        LogisticRegression(max_iter=1000),
    ),
}


def quality(values: Any, labels: Any, reducers: list[str], judges: list[str]) -> Iterator[str]:
    """Mean AUC, one class against the rest, over 5 folds; small tables are folded twice."""
    repeats = 2 if len(labels) < SMALL_TABLE_ROWS else 1
    scores = defaultdict(list)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=1)
    for train, test in folds.split(values, labels):
        data = Training(values[train], labels[train])
        for reducer in reducers:
            transform = REDUCERS[reducer](data)
            known, unknown = (_for_lightgbm(transform(values[rows])) for rows in (train, test))
            for judge in judges:
                model = JUDGES[judge](known).fit(known, labels[train])
                truth = labels[test, None] == model.classes_
                scores[judge, reducer].append(roc_auc_score(truth, model.predict_proba(unknown)))
    for judge in judges:
        cells = (f"{reducer} {np.mean(scores[judge, reducer]):.3f}" for reducer in reducers)
        yield f"{judge:<9}" + "  ".join(cells)


def speed(values: Any, labels: Any) -> str:
    def peer() -> None:
        mutual_info_classif(values, labels, random_state=0)
        TruncatedSVD(WIDTH, random_state=0).fit(values)

    baseline, cells = _seconds(peer), []
    for name, estimator in {
        "50 columns": ECA(WIDTH),
        "thresholds": ECA(),
        "exhaustive": ECA(WIDTH, form="exhaustive"),
    }.items():
        taken = np.median([_seconds(estimator.fit, values, labels) for _ in range(3)])
        cells.append(f"{name} {taken:.2f} s, {baseline / taken:.0f}x ({estimator.form_})")
    return f"MI + SVD {baseline:.1f} s  " + "  ".join(cells)


def _seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _for_lightgbm(rows: Any) -> Any:
    return sparse.csr_matrix(rows) if sparse.issparse(rows) else rows


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["quality", "speed"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    for name, choices in {"tables": TABLES, "reducers": REDUCERS, "judges": JUDGES}.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    flags = parser.parse_args()
    with threadpool_limits(1):
        for name in flags.tables:
            table = TABLES[name](flags.data)
            if flags.measure == "speed":
                print(f"{name:<12}", speed(*table), flush=True)
            else:
                for line in quality(*table, flags.reducers, flags.judges):
                    print(f"{name:<12}", line, flush=True)


if __name__ == "__main__":
    main()

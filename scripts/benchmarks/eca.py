"""ECA beside its peers on the labelled tables: the AUC of boosted trees, or the fit's time."""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from eca_data import TABLES
from lightgbm import LGBMClassifier
from scipy import sparse, stats
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

from tagnet_spark import ECA

WIDTH = 50
MRMR_CANDIDATES = 1000
SMALL_TABLE_ROWS = 3000

Transform = Callable[[Any], Any]


def reducers(values: Any, labels: Any) -> dict[str, Transform]:
    gains = mutual_info_classif(values, labels, random_state=0)
    ranked = np.argsort(-gains, kind="stable")
    varied = mrmr(values, gains, ranked[:MRMR_CANDIDATES])
    return {
        "ECA": ECA(WIDTH).fit(values, labels).transform,
        "SVD": TruncatedSVD(WIDTH, random_state=0).fit(values).transform,
        "top MI": lambda rows: rows[:, ranked[:WIDTH]],
        "mRMR": lambda rows: rows[:, varied],
        "all columns": lambda rows: rows,
    }


def forms(values: Any, labels: Any) -> dict[str, Transform]:
    return {
        "exhaustive": ECA(WIDTH, form="exhaustive").fit(values, labels).transform,
        "randomised": ECA(WIDTH, form="randomised").fit(values, labels).transform,
        "thresholds": ECA().fit(values, labels).transform,
    }


def mrmr(values: Any, gains: Any, candidates: Any) -> Any:
    """Peng, Long and Ding's criterion: gain less the mean information shared with those chosen."""
    own = values[:, candidates]
    sides = (own.toarray() > 0 if sparse.issparse(own) else own > np.median(own, axis=0)) * 1.0
    share, shared, chosen = sides.mean(axis=0), np.zeros(len(candidates)), list[int]()
    alone = stats.entropy([share, 1 - share])
    while len(chosen) < WIDTH:
        merit = gains[candidates] - shared / max(1, len(chosen))
        merit[chosen] = -np.inf
        chosen.append(best := int(merit.argmax()))
        both = sides[:, best] @ sides / len(sides)
        cells = [both, share - both, share[best] - both, 1 - share - share[best] + both]
        shared += alone + alone[best] - stats.entropy(np.clip(cells, 0, 1))
    return candidates[chosen]


def quality(values: Any, labels: Any, fit: Callable[[Any, Any], dict[str, Transform]]) -> str:
    """Mean AUC, one class against the rest, over 5 folds; small tables are folded twice."""
    repeats = 2 if len(labels) < SMALL_TABLE_ROWS else 1
    scores: dict[str, list[float]] = {}
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=1)
    for train, test in folds.split(values, labels):
        for name, transform in fit(values[train], labels[train]).items():
            known, unknown = (_for_lightgbm(transform(values[rows])) for rows in (train, test))
            trees = LGBMClassifier(n_jobs=1, verbose=-1).fit(known, labels[train])
            chances = np.asarray(trees.predict_proba(unknown))
            truth = labels[test, None] == trees.classes_
            scores.setdefault(name, []).append(roc_auc_score(truth, chances))
    return "  ".join(f"{name} {np.mean(found):.3f}" for name, found in scores.items())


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
    parser.add_argument("measure", choices=["quality", "forms", "speed"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    measures: dict[str, Callable[[Any, Any], str]] = {
        "quality": partial(quality, fit=reducers),
        "forms": partial(quality, fit=forms),
        "speed": speed,
    }
    measure = measures[arguments.measure]
    with threadpool_limits(1):
        for name in arguments.tables:
            print(f"{name:<12}", measure(*TABLES[name](arguments.data)), flush=True)


if __name__ == "__main__":
    main()

"""The reducers that ECA is compared with. Each is fitted to a table, and gives a transform."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline, make_union

from tagnet_spark import ECA

WIDTH = 50
ECA_COLUMNS_IN_UNION = 10
MRMR_CANDIDATES = 1000

Transform = Callable[[Any], Any]


class Training:
    """The training part of a fold."""

    def __init__(self, values: Any, labels: Any) -> None:
        self.values, self.labels = values, labels

    def fit(self, estimator: Any) -> Transform:
        return estimator.fit(self.values, self.labels).transform

    @cached_property
    def gains(self) -> Any:
        """`mutual_info_classif`, which on a sparse table is far slower than its counts need be."""
        if not sparse.issparse(self.values):
            return mutual_info_classif(self.values, self.labels, random_state=0)
        columns, labels = self.values.tocsc(), np.unique(self.labels, return_inverse=True)[1]
        totals, gains = np.bincount(labels), []
        cuts = columns.indptr[1:-1]
        for rows, cells in zip(
            np.split(columns.indices, cuts), np.split(columns.data, cuts), strict=True
        ):
            levels, level = np.unique(cells, return_inverse=True)
            counts = np.zeros((len(levels) + 1, len(totals)), dtype=int)
            np.add.at(counts, (level, labels[rows]), 1)
            counts[-1] = totals - counts.sum(axis=0)
            gains.append(mutual_info_score(None, None, contingency=counts) if len(rows) else 0)
        return np.array(gains)

    def strongest(self, count: int) -> Any:
        return np.argsort(-self.gains, kind="stable")[:count]


def mrmr(data: Training) -> Any:
    """Peng, Long and Ding's criterion: gain less the mean information shared with those chosen."""
    candidates = data.strongest(MRMR_CANDIDATES)
    own = data.values[:, candidates]
    sides = (own.toarray() > 0 if sparse.issparse(own) else own > np.median(own, axis=0)) * 1.0
    share, shared, chosen = sides.mean(axis=0), np.zeros(len(candidates)), list[int]()
    alone = stats.entropy([share, 1 - share])
    while len(chosen) < WIDTH:
        merit = data.gains[candidates] - shared / max(1, len(chosen))
        merit[chosen] = -np.inf
        chosen.append(best := int(merit.argmax()))
        both = sides[:, best] @ sides / len(sides)
        cells = [both, share - both, share[best] - both, 1 - share - share[best] + both]
        shared += alone + alone[best] - stats.entropy(np.clip(cells, 0, 1))
    return candidates[chosen]


def pls(data: Training, width: int) -> Transform:
    """Partial least squares by de Jong's SIMPLS. scikit-learn's would make the table dense."""
    classes = (data.labels[:, None] == np.unique(data.labels)).astype(float)
    with_class = data.values.T @ (classes - classes.mean(axis=0))
    weights, basis = [], np.empty((len(with_class), 0))
    for _ in range(width):
        weights.append(np.linalg.svd(with_class, full_matrices=False).U[:, 0])
        scores = data.values @ weights[-1]
        loading = data.values.T @ (scores - scores.mean())
        basis = np.linalg.qr(np.column_stack([basis, loading])).Q
        with_class -= basis @ (basis.T @ with_class)
    return lambda rows: rows @ np.column_stack(weights)


def _columns(chosen: Any) -> Transform:
    return lambda rows: rows[:, chosen]


def _tfidf_svd(width: int) -> Any:
    return make_pipeline(TfidfTransformer(), TruncatedSVD(width, random_state=0))


REDUCERS: dict[str, Callable[[Training], Transform]] = {
    "eca": lambda data: data.fit(ECA(WIDTH)),
    "svd": lambda data: data.fit(TruncatedSVD(WIDTH, random_state=0)),
    "tfidf-svd": lambda data: data.fit(_tfidf_svd(WIDTH)),
    "pls": lambda data: pls(data, WIDTH),
    # Later components fit the training labels ever more closely, so a narrow PLS can be better.
    "pls-3": lambda data: pls(data, 3),
    "top-mi": lambda data: _columns(data.strongest(WIDTH)),
    "mrmr": lambda data: _columns(mrmr(data)),
    "all": lambda data: _columns(slice(None)),
    "union": lambda data: data.fit(
        make_union(ECA(ECA_COLUMNS_IN_UNION), _tfidf_svd(WIDTH - ECA_COLUMNS_IN_UNION))
    ),
    "exhaustive": lambda data: data.fit(ECA(WIDTH, form="exhaustive")),
    "randomised": lambda data: data.fit(ECA(WIDTH, form="randomised")),
    "thresholds": lambda data: data.fit(ECA()),
}

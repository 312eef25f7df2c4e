"""The labelled tables that ECA is measured on. Each folder's SOURCE.txt credits its makers."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

Labelled = tuple[Any, Any]


def _feature_lists(features: str, targets: str, key: str, target: str, data: Path) -> Labelled:
    lists = json.loads((data / features).read_text())
    labels = pd.read_csv(data / targets).drop_duplicates(key).sort_values(key)
    rows = [sorted(set(lists[str(node)])) for node in labels[key]]
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.concatenate(rows).astype(np.int32)
    return sparse.csr_array((np.ones(len(columns)), columns, starts)), labels[target].to_numpy()


def _twitch(language: str, data: Path) -> Labelled:
    files = f"twitch/{language}.json", f"twitch/{language}_target.csv"
    return _feature_lists(*files, "new_id", "mature", data)


def _facebook(data: Path) -> Labelled:
    files = "facebook-pages/facebook.json", "facebook-pages/facebook_target.csv"
    return _feature_lists(*files, "id", "page_type", data)


def _matlab(name: str, layout: Callable[[Any], Any], data: Path) -> Labelled:
    content = io.loadmat(data / "skfeature" / name)
    return layout(content["X"].astype(np.float64)), content["Y"].ravel()


def _dexter(data: Path) -> Labelled:
    lines = (data / "dexter/dexter_train.data").read_text().splitlines()
    table = np.zeros((len(lines), 20_000))
    for row, line in zip(table, lines, strict=True):
        columns, values = np.array([cell.split(":") for cell in line.split()], dtype=int).T
        row[columns - 1] = values
    return sparse.csr_array(table), np.loadtxt(data / "dexter/dexter_train.labels", dtype=int)


TABLES: dict[str, Callable[[Path], Labelled]] = {
    "twitch-de": partial(_twitch, "DE"),
    "twitch-engb": partial(_twitch, "ENGB"),
    "facebook": _facebook,
    "basehock": partial(_matlab, "BASEHOCK.mat", sparse.csr_array),
    "dexter": _dexter,
    "madelon": partial(_matlab, "madelon.mat", np.ascontiguousarray),
}

from collections import defaultdict

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import mutual_info_score

from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.workflows.settings import Settings
from tests.methods.graph.test_neighbourhood import lists_of, random_triples, vicinity_of

NAMES = 1000
"""Rows from here on stand for tags."""


def textbook_weights(columns, target, settings):
    """ECA and a ridge fit on dense columns, with scikit-learn's arithmetic."""
    prior = mutual_info_score(target, target)
    alone = {key: mutual_info_score(column, target) / prior for key, column in columns.items()}
    positive = [key for key in columns if target[columns[key]].mean() > target.mean()]
    ranked = sorted(positive, key=lambda key: (-round(alone[key], 10), key))[: settings.z]

    def raised(first, second):
        joint = mutual_info_score(2 * columns[first] + columns[second], target) / prior
        return joint - alone[first] - alone[second]

    def alike(first, second):
        return round(abs(np.corrcoef(columns[first], columns[second])[0, 1]), 9)

    kept = [
        key
        for key in ranked
        if alone[key] > settings.threshold_a
        or any(raised(key, other) > settings.threshold_b for other in ranked)
    ]
    clusters = {}
    for key in kept:
        if all(alike(key, leader) <= settings.threshold_c for leader in clusters):
            clusters[key] = [key]
    for key in kept:
        if key not in clusters:
            clusters[max(clusters, key=lambda leader: alike(key, leader))].append(key)
    axes = []
    for members in clusters.values():
        values = np.column_stack([columns[key] for key in members])
        pca = PCA(settings.threshold_d, svd_solver="full").fit(values)
        axes += [dict(zip(members, axis, strict=True)) for axis in pca.components_]
    if not axes:
        return {}
    components = np.column_stack([sum(columns[k] * w for k, w in axis.items()) for axis in axes])
    fit = Ridge(settings.eca_ridge * target.var() * len(target)).fit(components, target)
    weights = defaultdict(float)
    for axis, coefficient in zip(axes, fit.coef_, strict=True):
        for key, loading in axis.items():
            weights[key] += coefficient * loading
    return weights


@pytest.mark.parametrize(
    ("seed", "tuning"),
    [
        (0, {"threshold_a": 0.001, "threshold_b": 1, "threshold_c": 0.51, "z": 40}),
        (1, {"threshold_a": 0.1, "threshold_b": 0.01, "threshold_c": 0.51, "z": 5}),
        (2, {"threshold_a": 0, "threshold_c": 0.21, "threshold_d": 0.6, "eca_ridge": 0.1, "z": 8}),
    ],
)
def test_lists_equal_a_dense_textbook_version(seed, tuning):
    triples = random_triples(seed, users=5, tags=3, rows=110)
    settings = Settings(method="eca", k=3, top=100, **tuning)
    block = vicinity_of(triples, settings.k)
    found = lists_of(block, settings)
    groups, libraries = defaultdict(set), defaultdict(set)
    for user, tag, doc in triples:
        libraries[user].add(doc)
        if tag != UNTAGGED:
            groups[user, tag] |= {doc, NAMES + tag}
    assert len(found) > 5
    for (user, tag), own in groups.items():
        near = block.near.take(np.array([user])).ids.tolist()
        docs = sorted(
            set().union(*(held for key, held in groups.items() if key[0] in [user, *near]))
        )
        columns = {key: np.isin(docs, list(held)) for key, held in groups.items() if key[0] in near}
        weights = textbook_weights(columns, np.isin(docs, list(own)), settings) if near else {}
        expected = defaultdict(float)
        for key, weight in weights.items():
            for doc in groups[key] - libraries[user] if weight > 1e-12 else ():
                expected[doc] += weight
        expected = {doc: score for doc, score in expected.items() if doc < NAMES}
        assert dict(found.get((user, tag), [])) == pytest.approx(expected, abs=1e-9)


def test_near_copies_share_their_weight():
    own = [(0, 0, doc) for doc in range(4)]
    copies = [(1, tag, doc) for tag in (1, 2) for doc in (0, 1, 10)]
    single = [(2, 1, doc) for doc in (2, 3, 11)]
    others = [(2, 3, doc) for doc in range(20, 60)]
    settings = Settings(method="eca", eca_ridge=0.01)
    scores = dict(lists_of(vicinity_of(own + copies + single + others, 2), settings)[0, 0])
    assert scores[10] == pytest.approx(scores[11], rel=0.02)

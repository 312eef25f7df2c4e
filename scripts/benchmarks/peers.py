"""The recommenders that the ranker is compared with, each with a small grid of settings.

A peer sees a binary matrix with a row for each group (or library) and a column for each document.
It yields, for each choice of settings, dense scores for the rows that are targets.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession
from scipy import sparse
from scipy.linalg import lapack
from sparse_dot_topn import sp_matmul_topn


class Problem(NamedTuple):
    matrix: sparse.csr_matrix
    names: sparse.csr_matrix
    """A column for each tag, marking its groups."""
    targets: np.ndarray


Scores = Iterator[tuple[str, np.ndarray]]


def _sums(matrix: sparse.csr_matrix, axis: int) -> np.ndarray:
    return np.asarray(matrix.sum(axis)).ravel().clip(min=1)


def _nearest(left: sparse.spmatrix, right: sparse.spmatrix, k: int) -> sparse.csr_matrix:
    """The product's k largest entries in each row, and one more, which is usually the diagonal."""
    return sp_matmul_topn(left.tocsr(), right.tocsr(), k + 1)


def popularity(problem: Problem) -> Scores:
    yield "", np.tile(_sums(problem.matrix, 0), (len(problem.targets), 1))


def item_knn(problem: Problem) -> Scores:
    """Asymmetric cosine (Aiolli, 2013); 0.5 is the plain cosine."""
    matrix, held = problem.matrix, _sums(problem.matrix, 0)
    for balance, k in product((0.5, 0.75), (50, 200, 1000)):
        left, right = sparse.diags(held**-balance), sparse.diags(held ** (balance - 1))
        similar = _nearest(left @ matrix.T, matrix @ right, k)
        yield f"asymmetry={balance} k={k}", (matrix[problem.targets] @ similar).toarray()


def rp3beta(problem: Problem) -> Scores:
    """A walk of three steps, less a popular document's advantage (Paudel et al., 2016)."""
    return _walks(problem.matrix, problem.matrix, problem.targets)


def rp3beta_with_names(problem: Problem) -> Scores:
    items = sparse.hstack([problem.matrix, problem.names], format="csr")
    return _walks(items, problem.matrix, problem.targets)


def _walks(items: sparse.csr_matrix, docs: sparse.csr_matrix, targets: np.ndarray) -> Scores:
    used = np.unique(items[targets].indices)
    for alpha, beta in product((0.3, 0.6, 1.0), (0.0, 0.2, 0.4)):
        to_rows = sparse.diags(_sums(items, 0)[used] ** -alpha) @ items.T.tocsr()[used]
        to_docs = sparse.diags(_sums(items, 1) ** -alpha) @ docs
        to_docs = to_docs @ sparse.diags(_sums(docs, 0) ** -beta)
        for k in (200, 2000):
            scores = items[targets][:, used] @ _nearest(to_rows, to_docs, k)
            yield f"alpha={alpha} beta={beta} k={k}", scores.toarray()


def ease(problem: Problem) -> Scores:
    """Steck (2019). Up to terms for a target's own documents, scores are -xP / diag(P)."""
    matrix, queries = problem.matrix, problem.matrix[problem.targets]
    for penalty in (10, 40, 160):
        if matrix.shape[0] < matrix.shape[1]:
            # With fewer rows than documents, Woodbury's identity gives a smaller inverse.
            root = matrix.T @ _inverse_root(matrix @ matrix.T, penalty).T
            scores = (queries @ root) @ root.T / (1 - np.einsum("ij,ij->i", root, root))
        else:
            root = _inverse_root(matrix.T @ matrix, penalty)
            scores = -(queries @ root.T) @ root / np.einsum("ij,ij->j", root, root)
        yield f"penalty={penalty}", scores


def _inverse_root(gram: sparse.spmatrix, penalty: float) -> np.ndarray:
    """R, where R'R is the inverse of the regularised matrix."""
    dense = gram.toarray(order="F")
    dense[np.diag_indices_from(dense)] += penalty
    factor, _ = lapack.spotrf(dense, lower=True, overwrite_a=True)
    return lapack.strtri(factor, lower=True, overwrite_c=True)[0]


def implicit_als(problem: Problem) -> Scores:
    for alpha, penalty in ((3, 3), (10, 10), (10, 30), (30, 10), (30, 100)):
        model = AlternatingLeastSquares(128, penalty, alpha, iterations=10, random_state=0)
        model.fit(problem.matrix, show_progress=False)
        scores = model.user_factors[problem.targets] @ model.item_factors.T
        yield f"factors=128 alpha={alpha} penalty={penalty}", scores


def mllib_als(problem: Problem) -> Scores:
    spark, (rows, docs) = SparkSession.active(), problem.matrix.nonzero()
    pairs = spark.createDataFrame(pd.DataFrame({"user": rows, "item": docs, "rating": 1.0}))
    for alpha, penalty in ((10, 0.1), (30, 0.5)):
        model = ALS(
            rank=64,
            maxIter=8,
            regParam=penalty,
            implicitPrefs=True,
            alpha=alpha,
            numUserBlocks=2,
            numItemBlocks=2,
            seed=0,
        ).fit(pairs)
        factors = [np.zeros((size, 64), dtype=np.float32) for size in problem.matrix.shape]
        for dense, frame in zip(factors, (model.userFactors, model.itemFactors), strict=True):
            table = frame.toArrow().to_pandas()
            dense[table["id"]] = np.stack(table["features"])
        scores = factors[0][problem.targets] @ factors[1].T
        yield f"rank=64 alpha={alpha} penalty={penalty}", scores


LIBRARY_METHODS: dict[str, Callable[[Problem], Scores]] = {
    "Popularity": popularity,
    "ItemKNN": item_knn,
    "ALS (MLlib)": mllib_als,
    "ALS (implicit)": implicit_als,
    "EASE": ease,
    "RP3beta": rp3beta,
}
"""Those that can be had off the shelf."""

PEERS = LIBRARY_METHODS | {"RP3beta with tag names": rp3beta_with_names}

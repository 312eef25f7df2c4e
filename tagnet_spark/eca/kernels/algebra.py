"""Products of sparse blocks, and the principal axes of a cluster."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats

DENSE_SHARE = 0.08
"""Above this share of non-zeros, BLAS on a few rows at a time beats a sparse product."""
DENSE_CELLS = 1 << 21
OVERSAMPLING = 10
POWER_STEPS = 4


class Axes(NamedTuple):
    """A covariance matrix's leading eigenvalues, greatest first, and their vectors as columns."""

    variances: Floats
    vectors: Floats


def cross(left: csr_array, right: csr_array) -> Floats:
    """left^T right, as a dense array."""
    rows, width = left.shape
    if left.nnz <= DENSE_SHARE * rows * width:
        return np.asarray((left.T.tocsr() @ right).toarray())
    product = np.zeros((width, right.shape[1]))
    step = max(1, DENSE_CELLS // (width + right.shape[1]))
    for start in range(0, rows, step):
        product += left[start : start + step].toarray().T @ right[start : start + step].toarray()
    return product


def exact_axes(covariance: Floats) -> Axes:
    """The right singular vectors of the centred columns, found from their covariances."""
    variances, vectors = np.linalg.eigh(covariance)
    return Axes(variances[::-1].clip(min=0), vectors[:, ::-1])


def randomised_axes(covariance: Floats, rank: int, seed: int) -> Axes:
    """The first `rank` axes by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    size = len(covariance)
    if 3 * (rank + OVERSAMPLING) > size:
        return exact_axes(covariance)
    basis = np.random.default_rng(seed).standard_normal((size, rank + OVERSAMPLING))
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(covariance @ basis).Q
    variances, vectors = exact_axes(basis.T @ covariance @ basis)
    return Axes(variances[:rank], basis @ vectors[:, :rank])


def fix_signs(vectors: Floats) -> Floats:
    """Make each column's first weighty entry positive. Its largest may be tied, so is no guide."""
    sizes = np.abs(vectors)
    first = (sizes > 0.49 * sizes.max(axis=0)).argmax(axis=0)
    return np.where(vectors[first, np.arange(vectors.shape[1])] < 0, -vectors, vectors)

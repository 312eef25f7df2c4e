"""Products of sparse blocks, and the principal axes of a cluster."""

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats
from tagnet_spark.eca.kernels.clusters import NEGLIGIBLE_SHARE, Axes, leading_axes

DENSE_SHARE = 0.08
"""Above this share of non-zeros, BLAS on a few rows at a time beats a sparse product."""
DENSE_CELLS = 1 << 21
FIRST_RANK = 16
OVERSAMPLING = 10
POWER_STEPS = 4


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


def randomised_axes(covariance: Floats, share: float, most: int, seed: int) -> Axes:
    """`leading_axes` by subspace iteration (Halko, Martinsson and Tropp, 2011).

    The rank doubles until the axes hold the share of the variance, so none of it is lost.
    """
    size, whole = len(covariance), np.trace(covariance)
    rank = most if share == 1 else FIRST_RANK
    while 3 * (rank + OVERSAMPLING) <= size:
        basis = np.random.default_rng(seed).standard_normal((size, rank + OVERSAMPLING))
        for _ in range(POWER_STEPS):
            basis = np.linalg.qr(covariance @ basis).Q
        projected = basis.T @ covariance @ basis
        variances, vectors = leading_axes(projected, share, whole, min(rank, most))
        if len(variances) == most or variances.sum() >= (share - NEGLIGIBLE_SHARE) * whole:
            return Axes(variances, basis @ vectors)
        rank *= 2
    return leading_axes(covariance, share, whole, most)


def fix_signs(vectors: Floats) -> Floats:
    """Make each column's first weighty entry positive. Its largest may be tied, so is no guide."""
    sizes = np.abs(vectors)
    first = (sizes > 0.49 * sizes.max(axis=0)).argmax(axis=0)
    return np.where(vectors[first, np.arange(vectors.shape[1])] < 0, -vectors, vectors)

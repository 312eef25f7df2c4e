"""Two ways to give each column of a binary matrix a vector, from the rows that hold it.

Random draws come from the hashes of ids, so a few more posts move the vectors only a little.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from tagnet_spark.core.arrays import Integers, Longs, pack
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, Hashes, owners, scramble

POWER_ROUNDS = 3

TEMPERATURE = 0.11
INPUT_SHARE = 0.4
"""The chance that a document of a row is shown to the autoencoder, which must restore them all."""
EPOCHS = 18
BATCH_ROWS = 2048
FEWEST_BATCHES = 6
NEGATIVES = 2048
LEARNING_RATE = 0.06


class Incidence(NamedTuple):
    matrix: csr_array
    row_hash: Hashes
    column_hash: Hashes


def inverse_degrees(matrix: csr_array, axis: int, power: float) -> Float32s:
    return np.asarray(matrix.sum(axis=axis).clip(min=1) ** -power, dtype=np.float32)


def singular_vectors(incidence: Incidence, rank: int) -> Float32s:
    """The leading right singular vectors of the degree-normalised matrix, as in GF-CF.

    This is randomised subspace iteration (Halko et al., 2011). Columns past the matrix's own rank
    are zero.
    """
    rows, columns = (diags_array(inverse_degrees(incidence.matrix, axis, 0.5)) for axis in (1, 0))
    matrix = (rows @ incidence.matrix @ columns).tocsr()
    back = matrix.T.tocsr()
    basis = np.empty((matrix.shape[1], rank), dtype=np.float32)
    for column in range(rank):
        basis[:, column] = _draws(incidence.column_hash, column) - 0.5
    for _ in range(POWER_ROUNDS):
        basis = back @ (matrix @ (back @ (matrix @ basis)))
        squares, axes = _principal_axes(basis)
        real = squares > 1e-7 * squares[0]
        basis = basis @ (axes * real / np.sqrt(squares.clip(min=1e-30))).astype(np.float32)
    return np.asarray(basis @ _principal_axes(matrix @ basis)[1].astype(np.float32))


def autoencoder(incidence: Incidence, start: Float32s) -> tuple[Float32s, Float32s]:
    """Input and output vectors, learnt with a sampled softmax over cosines (Wu et al., 2022).

    A set of columns is represented by the sum of their input vectors, so one that was never seen
    needs no fitting. Its score for a column is the cosine with that column's output vector.
    """
    weights = inverse_degrees(incidence.matrix, 0, 0.25)
    vectors = [unit_rows(start)[0] for _ in range(2)]
    moments = [(np.zeros_like(start), np.zeros_like(start[:, :1])) for _ in vectors]
    batches = max(FEWEST_BATCHES, len(incidence.row_hash) // BATCH_ROWS)
    steps = EPOCHS * batches
    for done in range(1, steps + 1):
        epoch, batch = divmod(done - 1, batches)
        rows = np.array_split(np.argsort(_draws(incidence.row_hash, epoch)), batches)[batch]
        wanted = incidence.matrix[rows]
        posts = incidence.row_hash[rows][owners(wanted.indptr)]
        posts ^= incidence.column_hash[wanted.indices]
        shown = wanted.copy()
        shown.data = weights[wanted.indices] * (_draws(posts, epoch) < INPUT_SHARE)
        shown.eliminate_zeros()
        negatives = np.argsort(_draws(incidence.column_hash, done))
        gradients = softmax_gradients(vectors[0], vectors[1], shown, wanted, negatives)

        # Adam, with one second moment for a whole vector.
        rate = LEARNING_RATE * (1 - done / steps)
        for array, gradient, (first, second) in zip(vectors, gradients, moments, strict=True):
            first *= 0.9
            first += gradient
            second += 0.01 * (_dots(gradient, gradient) / start.shape[1] - second)
            array -= first * (0.1 * rate / (np.sqrt(second / (1 - 0.99**done)) + 1e-8))
    return vectors[0] * weights[:, None], unit_rows(vectors[1])[0]


def softmax_gradients(
    inputs: Float32s, outputs: Float32s, shown: csr_array, wanted: csr_array, negatives: Longs
) -> tuple[Float32s, Float32s]:
    """The gradients of the loss, times the temperature, for the input and output vectors.

    The rows and the `negatives` are cut into as many parts, and each part of the rows meets one
    part of the negatives. So nearly every column learns from every batch, which makes training
    several times quicker than one sample for the whole batch would.
    """
    targets, target_scales = unit_rows(outputs)
    sets, set_scales = unit_rows(shown @ inputs)
    sizes = np.diff(wanted.indptr).astype(inputs.dtype).clip(min=1)[:, None]
    row_weights = sizes**-0.3
    to_sets, to_targets = -(wanted @ targets) * row_weights, wanted.T @ (-sets * row_weights)

    parts = max(1, len(negatives) // NEGATIVES)
    for rows, columns in zip(
        np.array_split(np.arange(len(sets)), parts), np.array_split(negatives, parts), strict=True
    ):
        rivals = targets[columns]
        odds = (sets[rows] / TEMPERATURE) @ rivals.T
        np.exp(odds, out=odds)
        shares = sizes[rows] * row_weights[rows] / odds.sum(axis=1, keepdims=True)
        to_sets[rows] += odds @ rivals * shares
        to_targets[columns] += odds.T @ (sets[rows] * shares)

    for gradient, units, scales in (
        (to_sets, sets, set_scales),
        (to_targets, targets, target_scales),
    ):
        gradient -= units * _dots(gradient, units)
        gradient *= scales
    return shown.T @ to_sets, to_targets


def unit_rows(vectors: Float32s) -> tuple[Float32s, Float32s]:
    """The rows at unit length, and what they were multiplied by. A row of zeros stays so."""
    scales = 1 / np.sqrt(_dots(vectors, vectors) + 1e-12)
    return vectors * scales, scales


def _dots(left: Float32s, right: Float32s) -> Float32s:
    return np.asarray(np.einsum("ij,ij->i", left, right))[:, None]


def _principal_axes(vectors: Float32s) -> tuple[np.ndarray, np.ndarray]:
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return squares[::-1], axes[:, ::-1]


def _draws(hashes: Integers, number: int) -> Float32s:
    """For each hash, the pseudo-random number between 0 and 1 at some place in its sequence."""
    return (scramble(pack(hashes, np.array(number))) * 2.0**-32).astype(np.float32)

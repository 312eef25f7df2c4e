import numpy as np
import pytest
from scipy.optimize import approx_fprime

from tagnet_spark.methods.ranker.kernels.corpus import owners
from tagnet_spark.methods.ranker.kernels.fitting import Examples, gradients, orthogonalised
from tests.methods.ranker.definitions import rough_log
from tests.methods.ranker.worlds import random_network


def plain_scores(inputs, first, first_bias, second, second_bias, output):
    return (
        np.maximum(np.maximum(inputs @ first + first_bias, 0) @ second + second_bias, 0) @ output[0]
    )


@pytest.mark.parametrize(("rows", "width"), [(0, 16), (1, 16), (7, 21), (83, 56)])
def test_scores_agree_with_matrix_products_and_ignore_the_other_rows(rows, width):
    network = random_network(width)
    signals = np.random.default_rng(0).exponential(size=(rows, width)).astype(np.float32)
    inputs = np.vectorize(rough_log, [float])(signals + network.floors)
    expected = plain_scores(inputs, *network.first, *network.second, network.output)
    assert network.score(signals) == pytest.approx(expected, abs=1e-6)
    assert network.score(signals[::-3]).tolist() == network.score(signals)[::-3].tolist()


def test_gradients_agree_with_finite_differences():
    rng, network = np.random.default_rng(0), random_network(3)
    indptr, inputs = np.array([0, 4, 9]), 20 * rng.standard_normal((9, 3), np.float32)
    hidden, weight = np.isin(np.arange(9), [0, 5, 6]), rng.random(9, np.float32) + 0.5
    arrays = [*network.first, *network.second, network.output]

    def loss(values, changed):
        used = [
            values.reshape(own.shape) if own is changed else own.astype(float) for own in arrays
        ]
        odds, total = np.exp(plain_scores(inputs, *used)), 0
        for at in np.flatnonzero(hidden):
            rivals = ~hidden & (owners(indptr) == owners(indptr)[at])
            total -= weight[at] * np.log(odds[at] / (odds[at] + odds[rivals] @ weight[rivals]))
        return total / 2

    found = gradients(network, Examples(indptr, inputs, hidden, weight))
    for array, gradient in zip(arrays, found, strict=True):
        expected = approx_fprime(array.ravel().astype(float), loss, 1e-7, array)
        assert gradient.ravel() == pytest.approx(expected, abs=1e-4)


def test_orthogonalising_evens_out_the_singular_values_and_keeps_their_vectors():
    matrix = np.random.default_rng(0).standard_normal((40, 16)) * np.geomspace(1, 30, 16)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    assert left.T @ orthogonalised(matrix) @ right.T == pytest.approx(np.eye(16), abs=0.35)

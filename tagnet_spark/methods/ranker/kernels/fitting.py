"""Fitting a network to lists of candidates."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Longs, Mask, spans
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, offsets, owners
from tagnet_spark.methods.ranker.kernels.network import (
    Layer,
    Network,
    forward,
    one_thread,
    take_logs,
)

BATCH_LISTS = 32
MATRIX_RATE, VECTOR_RATE = 0.05, 0.004
WEIGHT_DECAY = 0.003
WARM_UP_STEPS = 20
SAMPLED_ROWS = 100_000
"""So many set the floors and scales of the signals."""


class Examples(NamedTuple):
    """Lists of candidates, each with some that were hidden and some that were not."""

    indptr: Longs
    signals: Float32s
    hidden: Mask
    weight: Float32s
    """How much a hidden candidate matters, or how many candidates another one stands for."""

    def lists(self) -> Longs:
        return np.arange(len(self.indptr) - 1)

    @staticmethod
    def concat(parts: Sequence["Examples"]) -> "Examples":
        sizes = np.concatenate([np.diff(part.indptr) for part in parts])
        columns = zip(*(part[1:] for part in parts), strict=True)
        return Examples(offsets(sizes), *map(np.concatenate, columns))

    def take(self, lists: Longs) -> "Examples":
        starts, ends = self.indptr[lists], self.indptr[lists + 1]
        rows = spans(starts, ends)
        signals, hidden, weight = self.signals.take(rows, 0), self.hidden[rows], self.weight[rows]
        return Examples(offsets(ends - starts), signals, hidden, weight)


def fit(
    examples: Examples, lists: Longs, units: int, epochs: int, rng: np.random.Generator
) -> Network:
    """Learn from some of the lists, which are only read, a batch at a time.

    `units` is the width of the first layer. The rate of learning falls to zero.
    """
    sample = examples.take(lists[:: len(examples.signals) // SAMPLED_ROWS + 1])
    floors, mean, scale = _normalisation(sample.signals)

    def normalised(batch: Examples) -> Examples:
        inputs = np.empty_like(batch.signals)
        take_logs(batch.signals, floors, inputs)
        inputs -= mean
        inputs *= scale
        return batch._replace(signals=inputs)

    first, second = _random_layer(len(mean), units, rng), _random_layer(units, units // 2, rng)
    output = _random_layer(units // 2, 1, rng).weights.reshape(1, -1)
    output *= 0.1
    network = Network(floors, first, second, output)
    optimisers = [_Optimiser(array) for array in (*first, *second, network.output)]
    batches = list(_batches(lists, epochs, rng))
    with one_thread():
        for done, batch in enumerate(batches, start=1):
            pace = min(1, done / WARM_UP_STEPS) * (1 - done / len(batches))
            found = gradients(network, normalised(examples.take(batch)))
            for optimiser, gradient in zip(optimisers, found, strict=True):
                optimiser.step(gradient, done, pace)
        weights = first.weights * scale[:, None]
        return network._replace(first=Layer(weights, first.bias - mean @ weights))


def gradients(network: Network, batch: Examples) -> list[Float32s]:
    """Of the mean loss, for the layers and then the output. The signals are the first's inputs."""
    rows = len(batch.signals)
    first, second = (np.empty((rows, units), np.float32) for units in network.second.weights.shape)
    scores, ones = np.empty(rows, np.float32), np.ones((1, rows), np.float32)
    forward(network, batch.signals, first, second, scores)

    at_scores = loss_gradient(scores, batch.indptr, batch.hidden, batch.weight)[None]
    at_scores /= len(batch.indptr) - 1
    at_second = np.dot(at_scores.T, network.output)
    at_second *= second > 0
    at_first = at_second @ network.second.weights.T
    at_first *= first > 0
    layers = batch.signals.T @ at_first, ones @ at_first, first.T @ at_second, ones @ at_second
    return [*layers, at_scores @ second]


def loss_gradient(scores: Float32s, indptr: Longs, hidden: Mask, weight: Float32s) -> Float32s:
    """The gradient of a softmax loss in which each hidden candidate meets all the unhidden.

    Hidden candidates do not compete with each other, as their order is of no account.
    """
    starts, row_list = indptr[:-1], owners(indptr)
    odds = np.exp((scores - np.maximum.reduceat(scores, starts)[row_list]).clip(min=-30))
    rivals = np.where(hidden, 0, odds * weight)
    field = np.add.reduceat(rivals, starts)[row_list]
    lost = np.where(hidden, weight * field / (odds + field), 0)
    gradient = rivals / field * np.add.reduceat(lost, starts)[row_list] - lost
    return np.asarray(gradient, dtype=np.float32)


class _Optimiser:
    """Muon (Jordan et al., 2024) for a matrix, and Adam for a vector.

    The signals are strongly correlated. Adam alone is slow to learn from their small differences.
    """

    def __init__(self, array: Float32s) -> None:
        self._array = array
        self._momentum, self._squares = np.zeros_like(array), np.zeros_like(array)

    def step(self, gradient: Float32s, done: int, pace: float) -> None:
        self._momentum += 0.1 * (gradient - self._momentum)
        if len(gradient) > 1:
            change = MATRIX_RATE * orthogonalised(0.9 * self._momentum + 0.1 * gradient)
        else:
            self._squares += 0.01 * (gradient * gradient - self._squares)
            typical = np.sqrt(self._squares / (1 - 0.99**done)) + 1e-8
            change = VECTOR_RATE * self._momentum / typical
        self._array -= pace * (change + WEIGHT_DECAY * self._array)


def orthogonalised(matrix: Float32s) -> Float32s:
    """Newton-Schulz steps, which bring all but the smallest singular values near to 1."""
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(5):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return matrix


def _normalisation(sample: Float32s) -> tuple[Float32s, Float32s, Float32s]:
    """The floors, and the mean and scale of the logarithms."""
    typical = sample.sum(0, np.float64, keepdims=True) / (np.count_nonzero(sample, 0) + 1)
    floors, logs = (0.1 * typical + 1e-9).astype(np.float32), np.empty_like(sample)
    take_logs(sample, floors, logs)
    # A signal that never varied gets no weight, whatever it does later.
    scale = (np.ptp(logs, axis=0) > 0) / (logs.std(0, np.float64) + 0.07)
    return floors, logs.mean(0, np.float64).astype(np.float32), scale.astype(np.float32)


def _random_layer(inputs: int, units: int, rng: np.random.Generator) -> Layer:
    weights = rng.standard_normal((inputs, units), np.float32) / inputs**0.5
    return Layer(weights, np.zeros((1, units), np.float32))


def _batches(lists: Longs, epochs: int, rng: np.random.Generator) -> Iterator[Longs]:
    for _ in range(epochs):
        yield from np.array_split(rng.permutation(lists), max(1, len(lists) // BATCH_LISTS))

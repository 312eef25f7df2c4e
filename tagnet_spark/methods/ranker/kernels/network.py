"""A small network that scores candidates, and its training."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from tagnet_spark.core.arrays import Longs, Mask, spans
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, offsets, owners

HIDDEN_UNITS = (64, 32)
BATCH_LISTS = 32
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 1.0
WARM_UP_STEPS = 20

one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")
"""Threads would change the last bits of a product, and with them the order of near ties."""


class Layer(NamedTuple):
    weights: Float32s
    bias: Float32s


class Network(NamedTuple):
    floors: Float32s
    """Added to the signals before their logarithms are taken."""
    layers: tuple[Layer, ...]

    def score(self, signals: Float32s) -> Float32s:
        """Each list is a matrix product of its own, so its batch cannot change a single bit."""
        inputs = signals + self.floors
        return _forward(self.layers, np.log(inputs, out=inputs))[-1][..., 0]


class Examples(NamedTuple):
    """Lists of candidates, each with some that were hidden and some that were not."""

    indptr: Longs
    signals: Float32s
    hidden: Mask
    weight: Float32s
    """How much a hidden candidate matters, or how many candidates another one stands for."""

    def take(self, lists: Longs) -> "Examples":
        starts, ends = self.indptr[lists], self.indptr[lists + 1]
        rows = spans(starts, ends)
        signals, hidden, weight = self.signals[rows], self.hidden[rows], self.weight[rows]
        return Examples(offsets(ends - starts), signals, hidden, weight)


def fit(examples: Examples, epochs: int, rng: np.random.Generator) -> Network:
    """AdamW (Loshchilov and Hutter, 2019), with a rate that falls to zero."""
    signals = examples.signals
    floors = (0.1 * signals.sum(0) / (np.count_nonzero(signals, 0) + 1) + 1e-9).astype(np.float32)
    inputs = signals + floors
    np.log(inputs, out=inputs)
    mean = inputs.mean(0, dtype=np.float64).astype(np.float32)
    inputs -= mean
    # A signal that never varied gets no weight, whatever it does later.
    scale = (np.ptp(inputs, axis=0) > 0) / (inputs.std(0) + np.float32(0.05))
    inputs *= scale

    layers = _random_layers(len(floors), rng)
    parameters = [array for layer in layers for array in layer]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in parameters]
    batches = list(_batches(len(examples.indptr) - 1, epochs, rng))
    for done, batch in enumerate(batches, start=1):
        starts, ends = examples.indptr[batch], examples.indptr[batch + 1]
        rows = spans(starts, ends)
        outputs = _forward(layers, inputs[rows])
        gradient = loss_gradient(
            outputs[-1][:, 0], offsets(ends - starts), examples.hidden[rows], examples.weight[rows]
        )
        rate = LEARNING_RATE * min(1, done / WARM_UP_STEPS) * (1 - done / len(batches))
        gradients = _backward(layers, outputs, gradient[:, None] / np.float32(len(batch)))
        for array, gradient, (first, second) in zip(parameters, gradients, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient * gradient - second)
            spread = np.sqrt(second / (1 - 0.99**done)) + 1e-8
            array -= rate * (first / spread + WEIGHT_DECAY * array)

    weights = layers[0].weights * scale[:, None]
    return Network(floors, (Layer(weights, layers[0].bias - mean @ weights), *layers[1:]))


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


def _random_layers(inputs: int, rng: np.random.Generator) -> tuple[Layer, ...]:
    layers = tuple(
        Layer(rng.standard_normal(shape, np.float32) / shape[0] ** 0.5, np.zeros(shape[1], "f4"))
        for shape in pairwise((inputs, *HIDDEN_UNITS, 1))
    )
    layers[-1].weights[:] *= 0.1
    return layers


def _batches(lists: int, epochs: int, rng: np.random.Generator) -> Iterator[Longs]:
    for _ in range(epochs):
        yield from np.array_split(rng.permutation(lists), max(1, lists // BATCH_LISTS))


def _forward(layers: tuple[Layer, ...], inputs: Float32s) -> list[Float32s]:
    """The inputs, then each layer's output."""
    outputs = [inputs]
    for layer in layers:
        output = outputs[-1] @ layer.weights
        output += layer.bias
        outputs.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return outputs


def _backward(
    layers: tuple[Layer, ...], outputs: list[Float32s], gradient: Float32s
) -> list[Float32s]:
    """The gradient of each layer's weights and bias, in the layers' order."""
    gradients: list[Float32s] = []
    for layer, inputs in zip(layers[::-1], outputs[-2::-1], strict=True):
        gradients[:0] = inputs.T @ gradient, gradient.sum(0)
        if layer is not layers[0]:
            gradient = np.dot(gradient, layer.weights.T)
            gradient *= inputs > 0
    return gradients

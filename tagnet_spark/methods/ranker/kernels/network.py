"""A small network that scores candidates."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from threadpoolctl import ThreadpoolController

from tagnet_spark.core.jit import entry, step
from tagnet_spark.core.lanes import LANES, Table, load, maximum, rough_log, splat, store, total
from tagnet_spark.methods.ranker.kernels.corpus import Float32s

CACHED_ROWS = 40
"""So many candidates go through all the layers at a time, so that they stay in the cache."""

one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")
"""Threads would change the last bits of a product, and with them the order of near ties."""


class Layer(NamedTuple):
    """Rectified linear units, whose number is a multiple of `LANES`."""

    weights: Table
    bias: Table
    """One row, as are the other vectors of a network."""


class Network(NamedTuple):
    floors: Table
    """Added to the signals before their logarithms are taken."""
    first: Layer
    second: Layer
    output: Table

    @property
    def signals(self) -> int:
        return int(self.floors.shape[1])

    def score(self, signals: Float32s) -> Float32s:
        """The last axis has the signals. Unlike with BLAS, no row affects another's last bits."""
        rows = np.ascontiguousarray(signals).reshape(-1, self.signals)
        widths = self.signals, *self.second.weights.shape
        inputs, first, second = (np.empty((CACHED_ROWS, width), dtype=f32) for width in widths)
        scores = np.empty(len(rows), dtype=f32)
        _score(self, rows, inputs, first, second, scores)
        return scores.reshape(signals.shape[:-1])


@entry
def _score(
    network: Network, signals: Table, inputs: Table, first: Table, second: Table, scores: Float32s
) -> None:
    for start in range(0, len(signals), CACHED_ROWS):
        rows = min(CACHED_ROWS, len(signals) - start)
        take_logs(signals[start : start + rows], network.floors, inputs)
        forward(network, inputs[:rows], first, second, scores[start : start + rows])


@entry
def take_logs(signals: Table, floors: Table, out: Table) -> None:
    """There must be at least `LANES` signals."""
    width = signals.shape[1]
    for row in range(len(signals)):
        for start in range(0, width, LANES):
            column = min(start, width - LANES)
            store(out, row, column, rough_log(load(signals, row, column) + load(floors, 0, column)))


@entry
def forward(network: Network, inputs: Table, first: Table, second: Table, scores: Float32s) -> None:
    """Fills in the outputs of both layers, and the scores."""
    _apply(network.first, inputs, first)
    _apply(network.second, first[: len(inputs)], second)
    for row in range(len(inputs)):
        sums = splat(0)
        for unit in range(0, second.shape[1], LANES):
            sums += load(second, row, unit) * load(network.output, 0, unit)
        scores[row] = total(sums)


@step
def _apply(layer: Layer, inputs: Table, out: Table) -> None:
    """Five rows at a time fill the processor's registers. The last one is repeated to make five."""
    last = len(inputs) - 1
    for start in range(0, len(inputs), 5):
        a, b, c = np.uint64(start), np.uint64(min(start + 1, last)), np.uint64(min(start + 2, last))
        d, e = np.uint64(min(start + 3, last)), np.uint64(min(start + 4, last))
        for unit in range(0, out.shape[1], LANES):
            for_a = for_b = for_c = for_d = for_e = load(layer.bias, 0, unit)
            for column in range(np.uint64(inputs.shape[1])):
                weights = load(layer.weights, column, unit)
                for_a += weights * splat(inputs[a, column])
                for_b += weights * splat(inputs[b, column])
                for_c += weights * splat(inputs[c, column])
                for_d += weights * splat(inputs[d, column])
                for_e += weights * splat(inputs[e, column])
            for row, sums in ((a, for_a), (b, for_b), (c, for_c), (d, for_d), (e, for_e)):
                store(out, row, unit, maximum(sums, splat(0)))

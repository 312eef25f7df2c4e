"""A labelled table as the fit sees it: blocks of rows, of which it can only ask for sums."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats, Longs

STATISTIC_CELLS = 1 << 23
"""About the most numbers that one pass asks of a block; more work takes more passes."""

Statistic = TypeVar("Statistic")
Decision = TypeVar("Decision")


class RowBlock(NamedTuple):
    values: csr_array
    labels: NDArray[Any]

    def columns(self, attributes: Longs) -> "RowBlock":
        if np.array_equal(attributes, np.arange(self.values.shape[1])):
            return self
        return RowBlock(self.values[:, attributes], self.labels)

    def per_cell(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_row, np.diff(self.values.indptr))


class LabelledTable(Protocol):
    def map(self, change: Callable[[RowBlock], RowBlock]) -> "LabelledTable": ...

    def total(
        self,
        measure: Callable[[RowBlock], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic],
    ) -> Statistic:
        """Measure every block and merge the results, in any order."""

    def decide_each(
        self,
        measure: Callable[[RowBlock], Iterable[Floats]],
        decide: Callable[[int, Floats], Decision],
    ) -> list[Decision]:
        """Sum each of several measures over the blocks, and decide on it where the sum ends up."""


@dataclass(frozen=True)
class InMemory:
    block: RowBlock

    def map(self, change: Callable[[RowBlock], RowBlock]) -> LabelledTable:
        return InMemory(change(self.block))

    def total(
        self,
        measure: Callable[[RowBlock], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic],
    ) -> Statistic:
        return measure(self.block)

    def decide_each(
        self,
        measure: Callable[[RowBlock], Iterable[Floats]],
        decide: Callable[[int, Floats], Decision],
    ) -> list[Decision]:
        return [decide(index, summed) for index, summed in enumerate(measure(self.block))]

"""A table whose blocks are on the executors. Only sums and decisions reach the driver."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter

from tagnet_spark.core.arrays import Floats
from tagnet_spark.eca.table import Decision, LabelledTable, RowBlock, Statistic
from tagnet_spark.engine.blocks import Blocks


@dataclass(frozen=True)
class OnSpark:
    blocks: Blocks[RowBlock]

    def map(self, change: Callable[[RowBlock], RowBlock]) -> LabelledTable:
        return OnSpark(self.blocks.map(change))

    def total(
        self,
        measure: Callable[[RowBlock], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic],
    ) -> Statistic:
        return self.blocks.map(measure).reduce(merge)

    def decide_each(
        self,
        measure: Callable[[RowBlock], Iterable[Floats]],
        decide: Callable[[int, Floats], Decision],
    ) -> list[Decision]:
        shards = self.blocks.cluster.cores

        def send(_: int, blocks: Iterable[RowBlock]) -> Iterator[tuple[int, tuple[int, Floats]]]:
            sums = _add_by_index(pair for block in blocks for pair in enumerate(measure(block)))
            return ((pair[0] % shards, pair) for pair in sums)

        sums = self.blocks.map_shards(send).exchange(shards).flat_map(_add_by_index)
        decisions = sums.map(lambda pair: (pair[0], decide(*pair))).collect()
        return [decision for _, decision in sorted(decisions, key=itemgetter(0))]


def _add_by_index(measures: Iterable[tuple[int, Floats]]) -> Iterable[tuple[int, Floats]]:
    sums: dict[int, Floats] = {}
    for index, values in measures:
        sums[index] = sums[index] + values if index in sums else values
    return sums.items()

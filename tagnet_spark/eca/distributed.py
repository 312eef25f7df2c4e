"""A table whose blocks are on the executors. Only sums and decisions reach the driver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from pyspark import RDD

from tagnet_spark.core.arrays import Floats
from tagnet_spark.eca.table import Block, Decision, Statistic, Table


@dataclass(frozen=True)
class OnSpark:
    blocks: RDD[Block]

    def map(self, change: Callable[[Block], Block]) -> Table:
        return OnSpark(self.blocks.map(change))

    def total(
        self,
        measure: Callable[[Block], Statistic],
        merge: Callable[[Statistic, Statistic], Statistic],
    ) -> Statistic:
        return self.blocks.map(measure).treeReduce(merge)

    def decide_each(
        self,
        measure: Callable[[Block], Iterable[Floats]],
        decide: Callable[[int, Floats], Decision],
    ) -> list[Decision]:
        measures = self.blocks.flatMap(lambda block: enumerate(measure(block)))
        sums = measures.reduceByKey(np.add, self.blocks.context.defaultParallelism, int)
        decisions = sums.map(lambda pair: (pair[0], decide(*pair))).collect()
        return [decision for _, decision in sorted(decisions, key=itemgetter(0))]

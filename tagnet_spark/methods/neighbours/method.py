"""What the methods that start from the k nearest users or groups share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import pyarrow as pa

from tagnet_spark.core.arrays import Longs
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.lists import Lists, lists_table
from tagnet_spark.methods.method import Recommendations
from tagnet_spark.methods.neighbours.block import NeighbourBlock, neighbour_blocks
from tagnet_spark.methods.neighbours.settings import NeighbourSettings
from tagnet_spark.methods.neighbours.similarity import Level

Own = TypeVar("Own", bound=NeighbourSettings)


@dataclass(frozen=True)
class NeighbourMethod(Generic[Own]):
    """A method that starts from the k nearest users, or groups, in the pruned corpus."""

    level: Level
    lists: Callable[[NeighbourBlock, Own], Iterable[Lists]]
    reads_pruned: bool = True

    def recommend(
        self, corpora: Corpora, settings: Own, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        def tables(block: NeighbourBlock) -> Iterable[pa.Table]:
            return (lists_table(lists, block.names) for lists in self.lists(block, settings))

        near = neighbour_blocks(corpora, self.level, settings.k, wanted)
        return Recommendations(near.flat_map(tables))

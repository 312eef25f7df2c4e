"""What a method is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import pyarrow as pa
from pyspark import RDD

from tagnet_spark.clean.corpus import Corpora
from tagnet_spark.kernels.arrays import Longs
from tagnet_spark.kernels.lists import Lists
from tagnet_spark.kernels.names import lists_table
from tagnet_spark.recommend.similarity import Level
from tagnet_spark.recommend.vicinity import Vicinity, vicinities
from tagnet_spark.settings.model import Settings
from tagnet_spark.store.location import Location


class Recommendations(NamedTuple):
    tables: RDD[pa.Table]
    """user, tag, rank, doc, score and any more columns. A table holds whole lists, and covers a
    short range of users so that readers can skip the others."""
    save_model: Callable[[Location], None] | None = None
    """Stores what the method has learned in the given folder."""


class Method(Protocol):
    @property
    def reads_pruned(self) -> bool:
        """Whether the method has nothing to go on once pruning leaves nothing."""

    def recommend(
        self, corpora: Corpora, settings: Settings, wanted: RDD[Longs] | None = None
    ) -> Recommendations:
        """`wanted`, sharded as the corpus is, has the sorted keys of the only lists to make."""


@dataclass(frozen=True)
class NeighbourMethod:
    """A method that starts from the k nearest users, or groups, in the pruned corpus."""

    level: Level
    lists: Callable[[Vicinity, Settings], Iterable[Lists]]
    reads_pruned: bool = True

    def recommend(
        self, corpora: Corpora, settings: Settings, wanted: RDD[Longs] | None = None
    ) -> Recommendations:
        def tables(vicinity: Vicinity) -> Iterable[pa.Table]:
            return (lists_table(lists, vicinity.names) for lists in self.lists(vicinity, settings))

        near = vicinities(corpora.pruned, self.level, settings.k, wanted)
        return Recommendations(near.flatMap(tables))

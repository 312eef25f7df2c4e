"""What a method is given, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import pyarrow as pa

from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.settings import ListSettings

Own = TypeVar("Own", bound=ListSettings, contravariant=True)


class Training(NamedTuple):
    retrained: bool
    """False if an earlier run's model made the lists."""
    held_back: float | None
    """The mean average precision of the model in use on lists that it did not learn from, if this
    run measured it."""


class Recommendations(NamedTuple):
    tables: Blocks[pa.Table]
    """user, tag, rank, doc, score and any more columns. A table holds whole lists, and covers a
    short range of users so that readers can skip the others."""
    save_model: Callable[[Location], None] | None = None
    """Stores what the method has learned in the given folder."""
    training: Training | None = None


class Method(Protocol[Own]):
    @property
    def reads_pruned(self) -> bool:
        """Whether the method has nothing to go on once pruning leaves nothing."""

    def recommend(
        self, corpora: Corpora, settings: Own, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        """`wanted`, sharded as the corpus is, has the sorted keys of the only lists to make."""


@runtime_checkable
class Learner(Protocol):
    """A method whose model can serve again on later nights."""

    def continuing(self, earlier_model: Location, retrain: bool = False) -> Method[Any]:
        """The method with that model. With `retrain`, a fresh one replaces it if it is no worse."""

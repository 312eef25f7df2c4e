"""What a carrier of blocks has to provide. `Blocks` is the typed face of either one."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Protocol, Self, TypeVar

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

Fed = TypeVar("Fed")
Change = Callable[[int, Iterator[Any]], Iterable[Any]]
Visit = Callable[[Any, Iterator[Any]], Iterable[Any]]


class Plan(Protocol):
    @property
    def shards(self) -> int: ...

    @property
    def is_persisted(self) -> bool: ...

    def map_shards(self, change: Change) -> "Plan": ...

    def exchange(self, shards: int) -> "Plan": ...

    def zip(self, other: Self) -> "Plan": ...

    def union(self, others: Sequence[Self]) -> "Plan": ...

    def cross(self, others: Self, visit: Visit) -> "Plan":
        """Both sides are persisted."""

    def persist_parts(self, parts: int) -> tuple[Sequence["Plan"], list[Any]]: ...

    def unpersist(self) -> None: ...

    def collect(self) -> list[Any]: ...

    def to_frame(self, schema: StructType) -> DataFrame:
        """The blocks are Arrow batches that fit the Spark schema."""


def by_shard(
    computes: Sequence[Callable[[int, Fed], Iterable[Any]]], counts: Iterable[int]
) -> Callable[[int, Fed], Iterable[Any]]:
    """For a union: each part computes its own shards, which it still numbers from 0."""
    firsts = list(accumulate(counts, initial=0))

    def compute(shard: int, fed: Fed) -> Iterable[Any]:
        at = bisect_right(firsts, shard) - 1
        return computes[at](shard - firsts[at], fed)

    return compute

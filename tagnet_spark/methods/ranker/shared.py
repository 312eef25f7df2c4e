"""Arrays that every task reads, at the cost of one copy for each host."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TypeVar

from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.methods.ranker.kernels.flat import Arrays
from tagnet_spark.methods.ranker.pieces import Label, Piece, host_copy, lay_out

Result = TypeVar("Result")


@dataclass(frozen=True)
class Shared:
    """The pieces stay with Spark, so it needs no shared folder and can replace a lost executor."""

    tasks: Blocks[slice]
    """A task for each core, with its share of any sequence of jobs."""
    stores: tuple[Blocks[Piece], ...] = ()
    labels: tuple[Label, ...] = ()

    @staticmethod
    def of(pieces: Blocks[Piece]) -> "Shared":
        return Shared(_shares(pieces.cluster, pieces.cluster.cores).persist()).adding(pieces)

    def adding(self, pieces: Blocks[Piece]) -> "Shared":
        """These arrays and some more, which are computed now."""
        stored, labels = pieces.persist_with(attrgetter("label"))
        return Shared(self.tasks, (*self.stores, stored), (*self.labels, *labels))

    def joined(self, other: "Shared") -> "Shared":
        return Shared(self.tasks, self.stores + other.stores, self.labels + other.labels)

    def under(self, root: str) -> "Shared":
        """A copy of the arrays whose paths begin with `root`."""
        pieces = Blocks.union(self.stores)
        chosen = pieces.flat_map(lambda piece: [piece] if piece.label.path.startswith(root) else [])
        return Shared(self.tasks).adding(chosen)

    def among(self, tasks: int) -> "Shared":
        """The same arrays, for another number of tasks."""
        return replace(self, tasks=_shares(self.tasks.cluster, tasks))

    def map(self, work: Callable[[Arrays, slice], Iterable[Result]]) -> Blocks[Result]:
        """Each task gets all the arrays, and its share of the work."""
        name, layout = f"tagnet-{uuid.uuid4().hex}", lay_out(self.labels)

        def visit(share: slice, pieces: Iterator[Piece]) -> Iterator[Result]:
            with host_copy(name, layout, pieces) as arrays:
                yield from work(arrays, share)

        return self.tasks.stream_cross_join(Blocks.union(self.stores), visit)

    def unpersist(self) -> None:
        for store in self.stores:
            store.unpersist()


def _shares(cluster: Cluster, tasks: int) -> Blocks[slice]:
    return Blocks.of(cluster, [slice(task, None, tasks) for task in range(tasks)])

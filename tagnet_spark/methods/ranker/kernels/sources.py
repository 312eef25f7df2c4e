"""Candidates and signals that are worked out in numpy, for a batch of queries at a time."""

from typing import Protocol, runtime_checkable

from tagnet_spark.core.arrays import Codes
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.queries import Queries


class Source(Protocol):
    """A query's results must not depend on the other queries of its batch."""

    @property
    def signals(self) -> int:
        """How many signals it adds. They follow those of `Signal`, in the order of the sources."""

    def propose(self, queries: Queries, count: int) -> Codes:
        """A row of at most `count` documents for each query, best first and padded with `NONE`.

        They vote in the blend by their rank. Those that the owner has are dropped.
        """

    def describe(self, queries: Queries, docs: Codes, leaders: Codes) -> Float32s:
        """The signals of each query's row of `docs`, none negative.

        `leaders` are each query's best candidates that somebody holds, whether or not they may be
        offered. Both tables may hold `NONE`.
        """


@runtime_checkable
class Explainer(Protocol):
    """A source that can give a reason where no holder gives one."""

    def closest(self, queries: Queries, docs: Codes) -> tuple[Codes, Float32s]:
        """For each query's row of `docs`, the closest seeds or `NONE`, and their cosines."""

"""The memory in which the kernel works, so that it never has to allocate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.methods.ranker.kernels.accumulator import (
    Accumulator,
    SortBuffer,
    new_accumulator,
    new_sort_buffer,
)
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import ERAS, Index
from tagnet_spark.methods.ranker.kernels.signals import FINDING, SIGNALS

SHARED, WALK, RECENT, COSINE, CONTAINED = range(5)
"""The columns for neighbouring users; groups have the first three."""

TOTAL, RELATED, DISTINCTIVE, OWNERS = range(4)
"""The columns for tags."""

SEASON_BITS = 5
"""A season is 32 eras."""


class Query(NamedTuple):
    owner: np.int64
    anonymous: bool
    tag: np.int64
    seeds: Codes
    newest: int
    """The era of the newest seed."""
    votes: int
    borrowed: int
    """How much of the owner's overall list joins the candidates."""
    public: Mask
    """`Libraries.public`."""


class Search(NamedTuple):
    """All that was found from one set of documents."""

    groups: Accumulator
    users: Accumulator
    tags: Accumulator
    docs: Accumulator
    sorted: SortBuffer
    """At the end of a search, the rows of `docs` by their blend."""


class Calendar(NamedTuple):
    """How the seeds' dates are spread."""

    by_era: Float32s
    by_season: Float32s


class Workspace(NamedTuple):
    library: Search
    """Done once for all of an owner's queries."""
    query: Search
    post_of: Codes
    """For each document, the position of the owner's post in `Queries.libraries` plus 1, or 0."""
    era_of: NDArray[np.int16]
    """The era of that post."""
    barred: Mask
    """The documents that the owner must not be offered."""
    calendar: Calendar
    context: Float32s


def new_workspace(index: Index) -> Workspace:
    groups, users = len(index.corpus.group_tag), index.corpus.users
    tags, docs = index.corpus.tags, index.corpus.docs

    def search() -> Search:
        return Search(
            new_accumulator(groups, 3),
            new_accumulator(users, 5),
            new_accumulator(tags, 4),
            new_accumulator(docs, FINDING),
            new_sort_buffer(max(groups, users, tags, docs)),
        )

    def singles(size: int) -> Float32s:
        return np.zeros(size, dtype=np.float32)

    seasons = ERAS >> SEASON_BITS
    return Workspace(
        search(),
        search(),
        np.zeros(docs, dtype=np.int32),
        np.zeros(docs, dtype=np.int16),
        np.zeros(docs, dtype=np.bool_),
        Calendar(singles(ERAS), singles(seasons)),
        singles(SIGNALS),
    )

"""The memory in which the kernels work, so that they never have to allocate."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.methods.ranker.kernels.accumulator import Accumulator, new_accumulator
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import ERAS, Index
from tagnet_spark.methods.ranker.kernels.ordering import SortBuffer, new_sort_buffer
from tagnet_spark.methods.ranker.kernels.signals import SIGNALS

SEASON_BITS = 5
"""A season is 32 eras."""


class GroupLane(IntEnum):
    SHARED = 0
    WALK = auto()
    RECENT_WALK = auto()
    LIBRARY_SHARED = auto()


class UserLane(IntEnum):
    """The first six are in the order of the signals that they add up to."""

    WALK = 0
    SQUARED_WALK = auto()
    OF_LEADERS = auto()
    LIBRARY_SQUARED_COSINE = auto()
    LIBRARY_RECENT_WALK = auto()
    LIBRARY_NEIGHBOUR = auto()
    LIBRARY_COSINE = auto()
    SHARED = auto()
    RECENT_WALK = auto()


class TagLane(IntEnum):
    """The first eight are in the order of the signals that they add up to."""

    RELATED = 0
    """`TOTAL` at unit length."""
    DISTINCTIVE = auto()
    OWNERS = auto()
    NAME = auto()
    OF_LEADERS = auto()
    LIBRARY_RELATED = auto()
    LIBRARY_RECENT = auto()
    LIBRARY_USE = auto()
    LIBRARY_TOTAL = auto()
    TOTAL = auto()
    RECENT = auto()


class Query(NamedTuple):
    owner: int
    anonymous: bool
    tag: int
    size: int
    seeds: Codes
    """An even sample of its documents, if they are too many."""
    newest: int
    """The era of the newest seed."""
    votes: int


class Owner(NamedTuple):
    """What is marked once for all of one user's queries."""

    saved_in: NDArray[np.int16]
    """For each document, the era of the owner's post plus 1, or 0."""
    barred: Mask
    """The documents that they must not be offered."""
    active: Float32s
    """How their posts are spread over the eras."""
    favourites: Codes
    """The head of their overall list, padded with `NONE`."""


class SeedLinks(NamedTuple):
    """A user's or a tag's row has a lane for each of the seeds that are being compared."""

    users: Accumulator
    tags: Accumulator


class Workspace(NamedTuple):
    """The accumulators' frozen rows come from the owner's library, and the open ones from a query.

    A lane that is named for the library is filled in the frozen rows, and no other lane is.
    """

    groups: Accumulator
    users: Accumulator
    tags: Accumulator
    docs: Accumulator
    sorting: SortBuffer
    links: SeedLinks
    owner: Owner
    seasons: Float32s
    """How the seeds are spread over the seasons."""
    context: Float32s
    """The signals that are the same for all of the query's candidates."""


def new_workspace(index: Index) -> Workspace:
    corpus = index.corpus
    sizes = len(corpus.group_tag), corpus.users, corpus.tags, corpus.docs
    groups, users, tags, docs = map(new_accumulator, sizes)
    owner = Owner(
        np.zeros(corpus.docs, np.int16),
        np.zeros(corpus.docs, np.bool_),
        np.zeros(ERAS, np.float32),
        np.zeros(index.effort.candidates, np.int32),
    )
    seasons, context = np.zeros(ERAS >> SEASON_BITS, np.float32), np.zeros(SIGNALS, np.float32)
    sorting = new_sort_buffer(max(sizes))
    links = SeedLinks(new_accumulator(corpus.users), new_accumulator(corpus.tags))
    return Workspace(groups, users, tags, docs, sorting, links, owner, seasons, context)

"""The memory in which the kernel works, so that it never has to allocate."""

from typing import NamedTuple

import numpy as np

from tagnet_spark.kernels.arrays import Codes
from tagnet_spark.kernels.ranker.corpus import Singles
from tagnet_spark.kernels.ranker.index import ERAS, Index
from tagnet_spark.kernels.ranker.signals import FINDING, SIGNALS
from tagnet_spark.kernels.ranker.tally import Podium, Tally, new_podium, new_tally

SHARED, WALK, RARITY, SEED, IN_STEP, COSINE, ODDS, CONTAINED = range(8)
"""The columns for neighbouring users; groups have the first four. `SEED` is the position of the
rarest shared seed."""

TOTAL, RELATED, DISTINCTIVE, OWNERS = range(4)
"""The columns for tags."""

SEASON_BITS = 5
"""A season is 32 eras."""


class Query(NamedTuple):
    owner: np.int64
    anonymous: bool
    tag: np.int64
    seeds: Codes
    library_size: int
    votes: int
    borrowed: int
    """How much of the owner's overall list joins the candidates."""


class Search(NamedTuple):
    """All that was found from one set of documents."""

    groups: Tally
    users: Tally
    tags: Tally
    docs: Tally
    reasons: Codes
    """For each row of `docs`, the seed, user and tag that led to it; -1 where none did."""
    podium: Podium
    """At the end of a search, the rows of `docs` by their blend."""


class Calendar(NamedTuple):
    """How the seeds' dates are spread."""

    by_era: Singles
    by_season: Singles
    later: Singles
    """The share that came after each season."""
    span: Codes
    """The first era and the last."""


class Workspace(NamedTuple):
    library: Search
    """Done once for all of an owner's queries."""
    query: Search
    post_of: Codes
    """For each document, the owner's post of it plus 1, or 0."""
    calendar: Calendar
    context: Singles


def new_workspace(index: Index) -> Workspace:
    groups, users = len(index.corpus.group_tag), len(index.corpus.timeline) - 1
    tags, docs = index.corpus.tags, index.corpus.docs

    def search() -> Search:
        return Search(
            new_tally(groups, 4),
            new_tally(users, 8),
            new_tally(tags, 4),
            new_tally(docs, FINDING),
            np.zeros((docs + 1, 3), dtype=np.int32),
            new_podium(max(groups, users, tags, docs)),
        )

    def singles(size: int) -> Singles:
        return np.zeros(size, dtype=np.float32)

    seasons = ERAS >> SEASON_BITS
    return Workspace(
        search(),
        search(),
        np.zeros(docs, dtype=np.int32),
        Calendar(singles(ERAS), singles(seasons), singles(seasons), np.zeros(2, dtype=np.int32)),
        singles(SIGNALS),
    )

"""The block-wise exact top-k cosine join, for users and for groups."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Longs, pack
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.corpus.sets import Holdings, by_group, by_user
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.neighbours.cosine import index_candidates, nearest


class Level(NamedTuple):
    """What is compared: whole users, or tag groups."""

    holdings: Callable[[Rows], Holdings]
    key: Callable[[Longs], Longs]
    """From the keys of groups to the keys of the holdings that they are part of."""
    is_per_user: bool = False


class Neighbours(NamedTuple):
    targets: Longs
    near: Ranked
    """The keys and cosines of each target's neighbours."""


def _same_key(groups: Longs) -> Longs:
    return groups


def _owner_key(groups: Longs) -> Longs:
    return pack(groups >> 32, np.full_like(groups, UNTAGGED))


GROUPS = Level(by_group, _same_key)
USERS = Level(by_user, _owner_key, is_per_user=True)


def cosine_join(
    targets: Blocks[Holdings], candidates: Blocks[Holdings], k: int
) -> Blocks[Neighbours]:
    """Both sides are sharded. A task holds its block of targets and one of candidates at a time."""
    return targets.stream_cross_join(
        candidates.map(lambda block: index_candidates(block, k)),
        lambda block, others: [Neighbours(block.keys, nearest(block, others, k))],
    )

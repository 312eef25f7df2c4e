"""How much work a list gets.

Every step of a list has a cap, and the caps shrink smoothly as a corpus asks for more lists, down
to a floor. So a run's time never grows faster than its corpus.
"""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus

SMALLEST_TARGET = 3
"""The fewest documents in a group or library of which training hides a part."""
POSTS_PER_LIST = 16
"""So many posts add about as much work as one more list."""
FULL_EFFORT_LISTS = 30_000
LOWEST_LEVEL = 0.2

MOST_HALVINGS = 48
WALKED_ENTRIES = 10**10
"""The most that all the walks of a run may visit, which takes one core about 15 seconds."""
FEWEST_LIBRARIES, TELLING_LIBRARY = 2000, 8
"""Factors need so many libraries of so many posts, and grow until there are three times as many."""
MOST_FACTORED_LISTS = 400_000
"""Factors shrink to nothing on the way to this many lists."""


class Effort(NamedTuple):
    fan_out: int
    """Users and groups reached through one document or tag: a fixed sample if there are more."""
    profile_tags: int
    """Tags that describe a document."""
    seeds: int
    """Documents of a query that are followed: an even sample if there are more."""
    votes: int
    """Documents that the neighbours of one kind may put forward, all told."""
    candidates: int
    """Documents that the network scores."""
    diffuses: int
    """1 to walk the whole corpus for each list, or 0."""
    core: int
    """Documents that get factors."""
    dimensions: int
    """The length of their learnt vectors."""
    halvings: int
    """Training splits that hide a random part of some groups and libraries."""
    cuts: int
    """Training splits that hide all the posts after some time."""
    examples: int
    """The most lists to learn from."""
    epochs: int
    units: int
    """The width of a network's first layer, which is twice that of its second."""
    networks: int
    """Networks whose scores are averaged."""


def effort_for(corpus: CompactCorpus, setting: float = 1) -> Effort:
    """`setting` multiplies the level that the corpus's size would give."""
    libraries = np.diff(corpus.timeline)
    lists = corpus.users + np.count_nonzero(corpus.groups.sizes() >= SMALLEST_TARGET)
    work = max(1.0, int(lists) + len(corpus.post_doc) / POSTS_PER_LIST)
    effort = at_level(setting * min(1, max(LOWEST_LEVEL, sqrt(FULL_EFFORT_LISTS / work))))

    # A user gives a split one example at most, so few users need many splits.
    targets = max(1, int(np.count_nonzero(libraries >= SMALLEST_TARGET)))
    halvings = min(ceil(effort.examples / targets), ceil(MOST_HALVINGS * min(1, setting)))
    cuts = ceil(halvings / 4) if corpus.post_time.any() else 0

    walked = (lists + effort.examples) * (corpus.size() + corpus.docs + corpus.tags)
    enough = np.count_nonzero(libraries >= TELLING_LIBRARY) / FEWEST_LIBRARIES - 1
    affordable = 1.1 * (1 - lists / (MOST_FACTORED_LISTS * setting))
    factors = max(0, min(1, enough / 2, affordable)) * min(2, sqrt(setting))
    dimensions = 8 * round(12 * factors)
    return effort._replace(
        diffuses=int(walked <= WALKED_ENTRIES * setting),
        core=500 * dimensions,
        dimensions=dimensions,
        halvings=halvings,
        cuts=cuts,
    )


def at_level(level: float) -> Effort:
    """The caps on a list, without the steps that only some corpora can afford."""
    root = sqrt(level)
    return Effort(
        fan_out=ceil(400 * level**0.9),
        profile_tags=ceil(48 * level**0.6),
        seeds=ceil(200 * root),
        votes=ceil(12_000 * level**1.3),
        candidates=max(40, ceil(420 * level**0.68)),
        diffuses=0,
        core=0,
        dimensions=0,
        halvings=MOST_HALVINGS,
        cuts=MOST_HALVINGS // 4,
        examples=min(40_000, ceil(26_000 * sqrt(root))),
        epochs=4,
        units=64,
        networks=min(8, ceil(2 * level)),
    )

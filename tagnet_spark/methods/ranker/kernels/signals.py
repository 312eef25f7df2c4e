"""What the network knows about a candidate. The first word of a name is its family.

A *seed* is one of the query's documents. No signal is negative, and none counts the owner as a
neighbour. `tests/methods/ranker/definitions.py` spells each one out with plain sets.
"""

from enum import IntEnum, auto

import numpy as np


class Signal(IntEnum):
    # Summed over the groups that hold the candidate, and share a seed or the query's tag.
    GROUP_WALK = 0  # the chance of walking there from a seed or the tag, as in RP3beta
    GROUP_RECENT_WALK = auto()  # the same, mostly from the newest seeds
    GROUP_SHARE = auto()  # high if the owner files their part of that group under the query
    GROUP_ODDS = auto()  # the same, and the owner has most of the group already
    GROUP_OF_SIMILAR_USER = auto()
    GROUP_WITH_RELATED_TAG = auto()
    GROUP_CUBED_COSINES = auto()
    GROUP_BEST_COSINE = auto()
    # The candidate is filed under the same tag, or under one that the seeds have.
    TAG_IN_SMALL_GROUPS = auto()
    TAG_FROM_SIMILAR_USER = auto()
    TAG_COUNT = auto()
    TAG_RELATED = auto()
    TAG_ALSO_OWNERS = auto()  # another of the owner's tags for the seeds
    # Someone saved the candidate shortly before or after a seed.
    SESSION_NEAR_IN_ORDER = auto()
    SESSION_NEAR_IN_TIME = auto()
    SESSION_OF_SIMILAR_USER = auto()
    SESSION_NEXT = auto()  # after one of the newest seeds
    USER_NEAREST = auto()
    TRENDING = auto()  # by its rank among all documents
    PROPOSED = auto()  # by its rank with the sources
    # The candidate's standing in the owner's overall list.
    LIBRARY_BLEND = auto()

    # The signals above find the candidates. Those below are worked out for the best of them.
    LIBRARY_GROUP_WALK = auto()
    LIBRARY_NEAR_IN_ORDER = auto()
    # The candidate's holders, against the owner's library and against the seeds.
    LIBRARY_COSINE = auto()
    LIBRARY_BEST_COSINE = auto()
    LIBRARY_WALK = auto()
    LIBRARY_RECENT_WALK = auto()
    LIBRARY_CONTAINED = auto()  # the owner has most of some holder's library
    LIBRARY_NEIGHBOURS = auto()  # the share of holders who have anything of the owner's
    USER_WALK = auto()
    USER_WALK_LATELY = auto()  # mostly to holders who have just saved the candidate
    USER_BOTH_COSINES = auto()
    # The candidate's tag profile, against that of the seeds or the library.
    PROFILE_COSINE = auto()
    PROFILE_LIBRARY = auto()
    PROFILE_DISTINCTIVE = auto()  # tags that set the seeds apart from the rest of the library
    PROFILE_OWNERS_TAGS = auto()  # the owner's own tags for the seeds
    PROFILE_QUERY_TAG = auto()
    # When others saved the candidate, against when the owner saved the seeds.
    DATE_SAME_SEASON = auto()
    DATE_BEST_ERA = auto()
    DATE_NEWER = auto()  # than the newest seed
    # The candidate by itself.
    POPULARITY_HOLDERS = auto()
    POPULARITY_GROUPS = auto()
    POPULARITY_AGREEMENT = auto()
    POPULARITY_CHOOSINESS = auto()  # high if its holders save little else
    POPULARITY_SURGE = auto()
    POPULARITY_TREND = auto()
    POPULARITY_AGE = auto()
    BLEND = auto()
    # The same for all of a query's candidates: they tell the network which signals to trust.
    QUERY_SIZE = auto()
    QUERY_LIBRARY_SIZE = auto()
    QUERY_ANONYMOUS = auto()
    QUERY_TAGGED = auto()
    QUERY_TAG_GROUPS = auto()
    QUERY_TAG_AGREEMENT = auto()  # how many of the seeds' holders file them under the same tag
    QUERY_POPULARITY = auto()
    QUERY_COHERENCE = auto()
    QUERY_SPAN = auto()
    QUERY_IDLE = auto()
    QUERY_OWNER_IDLE = auto()
    QUERY_OWNER_AGE = auto()


SIGNALS = len(Signal)
FINDING = int(Signal.LIBRARY_BLEND) + 1

_BLEND = {
    Signal.GROUP_WALK: 1.0,
    Signal.GROUP_RECENT_WALK: 0.2,
    Signal.GROUP_ODDS: 0.3,
    Signal.GROUP_OF_SIMILAR_USER: 0.3,
    Signal.GROUP_WITH_RELATED_TAG: 0.5,
    Signal.TAG_FROM_SIMILAR_USER: 0.3,
    Signal.TAG_COUNT: 0.7,
    Signal.TAG_RELATED: 0.3,
    Signal.TAG_ALSO_OWNERS: 0.3,
    Signal.SESSION_NEAR_IN_ORDER: 0.3,
    Signal.SESSION_OF_SIMILAR_USER: 0.3,
    Signal.USER_NEAREST: 0.4,
    Signal.TRENDING: 0.15,
    Signal.PROPOSED: 0.8,
    Signal.LIBRARY_BLEND: 0.4,
}
BLEND_WEIGHTS = np.array([_BLEND.get(signal, 0) for signal in Signal][:FINDING], dtype=np.float32)
"""The fixed blend adds up signals that are each scaled to a highest value of 1 in the list."""

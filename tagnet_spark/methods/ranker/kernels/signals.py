"""What the network knows about a candidate. The first word of a name is its family.

A *seed* is one of the query's documents. No signal is negative, and none counts the owner as a
neighbour.
"""

from enum import IntEnum, auto

import numpy as np


class Signal(IntEnum):
    # Summed over the groups that hold the candidate, and share a seed or the query's tag.
    GROUP_WALK = 0  # the chance of walking there from a seed or the tag, as in RP3beta
    GROUP_RECENT_WALK = auto()
    GROUP_SHARE = auto()  # high if the owner files their part of that group under the query
    GROUP_ODDS = auto()  # the same, and the owner has most of the group already
    GROUP_OF_SIMILAR_USER = auto()
    GROUP_WITH_RELATED_TAG = auto()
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
    SESSION_NEXT = auto()
    USER_NEAREST = auto()
    TRENDING = auto()
    PROPOSED = auto()  # by the sources, and the higher the earlier
    # The candidate's standing in the owner's overall list.
    LIBRARY_BLEND = auto()

    # The signals above find the candidates. Those below are worked out for the best of them.
    LIBRARY_GROUP_SHARE = auto()
    LIBRARY_GROUP_ODDS = auto()
    LIBRARY_NEAR_IN_ORDER = auto()
    LIBRARY_NEAR_IN_TIME = auto()
    LIBRARY_COSINE = auto()
    LIBRARY_BEST_COSINE = auto()
    LIBRARY_WALK = auto()
    LIBRARY_CONTAINED = auto()  # the owner has most of some holder's library
    # Summed over the candidate's holders.
    USER_WALK = auto()
    USER_ODDS = auto()
    USER_BOTH_COSINES = auto()  # with the query, and with the owner's library
    USER_BEST_COSINE = auto()
    # The candidate's tag profile, against that of the seeds or the library.
    PROFILE_COSINE = auto()
    PROFILE_LIBRARY = auto()
    PROFILE_DISTINCTIVE = auto()  # tags that set the seeds apart from the rest of the library
    PROFILE_OWNERS_TAGS = auto()
    PROFILE_OWNERS_OTHER_TAGS = auto()  # the candidate belongs in another of the owner's groups
    PROFILE_QUERY_TAG = auto()
    # When others saved the candidate, against when the owner saved the seeds.
    DATE_SAME_SEASON = auto()
    DATE_SAME_ERA = auto()
    DATE_BEST_ERA = auto()
    DATE_SIMILAR_USER = auto()
    DATE_USER_IN_STEP = auto()  # a holder saved the seeds when the owner did
    DATE_FIRST_SAVED = auto()
    DATE_ALREADY_KNOWN = auto()
    DATE_NEWER = auto()
    DATE_OLDER = auto()
    # What is being saved now, and what goes with the newest seeds.
    RECENT_SURGE = auto()
    RECENT_TREND = auto()
    RECENT_AGE = auto()
    RECENT_IDLE = auto()
    RECENT_USER_WALK = auto()
    RECENT_USER_SEEDS = auto()
    RECENT_LIBRARY_WALK = auto()
    RECENT_LIBRARY_SEEDS = auto()
    POPULARITY_HOLDERS = auto()
    POPULARITY_GROUPS = auto()
    POPULARITY_AGREEMENT = auto()
    BLEND = auto()
    # The same for all of a query's candidates: they tell the network which signals to trust.
    QUERY_SIZE = auto()
    QUERY_LIBRARY_SIZE = auto()
    QUERY_ANONYMOUS = auto()
    QUERY_TAGGED = auto()
    QUERY_TAG_GROUPS = auto()
    QUERY_TAG_SHARED = auto()  # the share of seeds that others file under the same tag
    QUERY_TAG_AGREEMENT = auto()
    QUERY_POPULARITY = auto()
    QUERY_SINGLETS = auto()
    QUERY_COHERENCE = auto()
    QUERY_SPAN = auto()
    QUERY_AGE = auto()
    QUERY_OWNER_IDLE = auto()
    QUERY_OWNER_AGE = auto()
    QUERY_FIRST_TO_SAVE = auto()
    QUERY_LAG = auto()


SIGNALS = len(Signal)
FINDING = int(Signal.LIBRARY_BLEND) + 1

_BLEND = {
    Signal.GROUP_WALK: 1.0,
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
    Signal.GROUP_RECENT_WALK: 0.2,
    Signal.TRENDING: 0.15,
    Signal.PROPOSED: 0.8,
    Signal.LIBRARY_BLEND: 0.4,
}
BLEND_WEIGHTS = np.array([_BLEND.get(signal, 0) for signal in Signal][:FINDING], dtype=np.float32)
"""The fixed blend adds up signals that are each scaled to a highest value of 1 in the list."""

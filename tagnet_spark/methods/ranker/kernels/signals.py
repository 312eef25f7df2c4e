"""What the network knows about a candidate. The first word of a name is its family.

A *seed* is one of the query's documents, and the *leaders* are its best few candidates by the
blend. No signal is negative, and none counts the owner as a neighbour.
`tests/methods/ranker/definitions.py` spells each one out with plain sets.
"""

from enum import IntEnum, auto


class Signal(IntEnum):
    # The first sixteen are votes, which find the candidates. Each is a lane of a document's row.
    # From the groups that hold the candidate, and share a seed or the query's tag.
    GROUP_WALK = 0  # the chance of walking there from a seed or the tag, as in RP3beta
    GROUP_RECENT_WALK = auto()  # the same, mostly from the newest seeds
    GROUP_ODDS = auto()  # the owner has most of that group, and files it under the query
    GROUP_WITH_RELATED_TAG = auto()
    GROUP_CUBED_COSINES = auto()
    # The candidate is filed under the same tag, or under one that the seeds have.
    TAG_FROM_SIMILAR_USER = auto()
    TAG_IN_SMALL_GROUPS = auto()
    TAG_COUNT = auto()
    TAG_RELATED = auto()
    # Someone saved the candidate shortly before or after a seed.
    SESSION_NEAR_IN_ORDER = auto()
    SESSION_NEAR_IN_TIME = auto()
    USER_NEAREST = auto()
    PROPOSED = auto()  # by its rank with the sources, and among the trending documents
    # What the search from the owner's whole library made of the candidate.
    LIBRARY_BLEND = auto()
    LIBRARY_GROUP_WALK = auto()
    LIBRARY_NEAR_IN_ORDER = auto()

    # Summed over the candidate's holders, by how they resemble the seeds or the library.
    USER_WALK = auto()
    USER_SQUARED_WALK = auto()
    USER_OF_LEADERS = auto()
    LIBRARY_SQUARED_COSINE = auto()
    LIBRARY_RECENT_WALK = auto()
    LIBRARY_NEIGHBOURS = auto()  # the holders who have anything of the owner's
    # The same, by when they saved it.
    DATE_WALK_LATELY = auto()
    DATE_SAME_SEASON = auto()  # as the seeds
    DATE_OWNER_ACTIVE = auto()
    DATE_IN_STEP = auto()  # the same, of similar users
    DATE_NEWER = auto()  # than the newest seed

    # The candidate's tag profile, against other profiles.
    PROFILE_COSINE = auto()  # with the seeds'
    PROFILE_DISTINCTIVE = auto()  # tags that set the seeds apart from the rest of the library
    PROFILE_OWNERS_TAGS = auto()  # the owner's own tags for the seeds
    PROFILE_QUERY_TAG = auto()
    PROFILE_OF_LEADERS = auto()
    PROFILE_LIBRARY = auto()
    PROFILE_RECENT_LIBRARY = auto()
    PROFILE_OWNERS_USE = auto()  # the tags that the owner gives to much of their library
    PROFILE_COVERAGE = auto()  # how much of the seeds' profile it has at all

    # The candidate by itself, as in `Index.doc_facts`.
    POPULARITY_HOLDERS = auto()
    POPULARITY_GROUPS = auto()
    POPULARITY_AGREEMENT = auto()
    POPULARITY_AGE = auto()
    POPULARITY_CHOOSINESS = auto()  # high if its holders save little else
    POPULARITY_SURGE = auto()
    POPULARITY_TREND = auto()
    BLEND = auto()

    # The candidate against each seed in turn, as in `reasons`.
    SEED_CLOSEST = auto()
    SEED_SQUARED_COSINES = auto()  # of their holders
    SEED_RARE_COSINES = auto()  # the same, mostly with the seeds that few hold
    SEED_TAG_COSINES = auto()

    # The same for all of a query's candidates: they tell the network which signals to trust.
    QUERY_SIZE = auto()
    QUERY_LIBRARY_SIZE = auto()
    QUERY_NEIGHBOURS = auto()
    QUERY_POPULARITY = auto()
    QUERY_LIBRARY_POPULARITY = auto()
    QUERY_TAG_RARITY = auto()
    QUERY_TAG_AGREEMENT = auto()  # how many others file a seed under the same tag
    QUERY_TAGS_EACH = auto()  # how many of the owner's groups hold a seed
    QUERY_LAG = auto()  # how long the seeds had been known when the owner saved them
    QUERY_SPAN = auto()
    QUERY_IDLE = auto()
    QUERY_OWNER_IDLE = auto()


SIGNALS = len(Signal)

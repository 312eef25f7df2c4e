"""The signals that are worked out only for shortlisted candidates."""

from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.methods.ranker.kernels.accumulator import Accumulator
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import (
    CHOOSINESS,
    FIRST_ERA,
    GROUPS,
    HOLDERS,
    SURGE,
    TAG_NORM,
    TREND,
    Holders,
    Weighted,
)
from tagnet_spark.methods.ranker.kernels.neighbours import fading
from tagnet_spark.methods.ranker.kernels.signals import FINDING, Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    CONTAINED,
    COSINE,
    DISTINCTIVE,
    OWNERS,
    RECENT,
    RELATED,
    SEASON_BITS,
    WALK,
    Calendar,
    Search,
)

POST_ERAS = 128
"""A post of so many eras ago counts a quarter as much as one of today."""


@step
def fetch(holders: Holders, profiles: Weighted, facts: Float32s, docs: Codes) -> None:
    """Ask for the documents' entries all at once; waiting for each in turn takes far longer."""
    for doc in docs:
        prefetch(holders.indptr, doc)
        prefetch(profiles.indptr, doc)
        prefetch(facts[doc], 0)
    for doc in docs:
        prefetch(holders.user, holders.indptr[doc])
        prefetch(holders.era, holders.indptr[doc])
        prefetch(profiles.items, profiles.indptr[doc])
        prefetch(profiles.weights, profiles.indptr[doc])


@step
def add_votes(library: Search, search: Search, doc: int, out: Float32s) -> None:
    row = search.docs.row_of[doc]
    for signal in range(FINDING):
        out[signal] = search.docs.sums[row, signal]
    out[Signal.BLEND] = search.sorted.scores[row]
    row, votes = library.docs.row_of[doc], library.docs.sums
    out[Signal.LIBRARY_BLEND] = library.sorted.scores[row]
    out[Signal.LIBRARY_GROUP_WALK] = votes[row, Signal.GROUP_WALK]
    out[Signal.LIBRARY_NEAR_IN_ORDER] = votes[row, Signal.SESSION_NEAR_IN_ORDER]


@step
def add_facts(facts: Float32s, present: int, newest: int, out: Float32s) -> None:
    out[Signal.POPULARITY_HOLDERS] = facts[HOLDERS]
    out[Signal.POPULARITY_GROUPS] = facts[GROUPS]
    out[Signal.POPULARITY_AGREEMENT] = facts[TAG_NORM]
    out[Signal.POPULARITY_CHOOSINESS] = facts[CHOOSINESS]
    out[Signal.POPULARITY_SURGE] = facts[SURGE]
    out[Signal.POPULARITY_TREND] = facts[TREND]
    out[Signal.POPULARITY_AGE] = max(0, present - facts[FIRST_ERA])
    out[Signal.DATE_NEWER] = max(0, facts[FIRST_ERA] - newest)


@step
def add_holders(
    holders: Holders,
    near: Accumulator,
    overall: Accumulator,
    calendar: Calendar,
    present: int,
    doc: int,
    out: Float32s,
) -> None:
    """`near` has the users found from the seeds, and `overall` those found from the library."""
    walk = lately = both = seasons = best_era = f32(0)
    squares = best = overall_walk = recent = contained = neighbours = f32(0)
    start, end = holders.indptr[doc], holders.indptr[doc + 1]
    for at in range(start, end):
        user, era = holders.user[at], holders.era[at]
        row, overall_row = near.row_of[user], overall.row_of[user]
        cosine = overall.sums[overall_row, COSINE]
        walk += near.sums[row, WALK]
        lately += near.sums[row, WALK] * fading(present - era, POST_ERAS)
        both += near.sums[row, COSINE] * cosine
        squares += cosine * cosine
        best = max(best, cosine)
        overall_walk += overall.sums[overall_row, WALK]
        recent += overall.sums[overall_row, RECENT]
        contained = max(contained, overall.sums[overall_row, CONTAINED])
        neighbours += f32(overall_row > 0)
        seasons += calendar.by_season[era >> SEASON_BITS]
        best_era = max(best_era, calendar.by_era[era])

    # The holders may be a sample.
    mean = f32(1) / f32(max(1, end - start))
    scale = out[Signal.POPULARITY_HOLDERS] * mean
    out[Signal.USER_WALK] = walk * scale
    out[Signal.USER_WALK_LATELY] = lately * scale
    out[Signal.USER_BOTH_COSINES] = both * scale
    out[Signal.LIBRARY_COSINE] = squares * scale
    out[Signal.LIBRARY_BEST_COSINE] = best
    out[Signal.LIBRARY_WALK] = overall_walk * scale
    out[Signal.LIBRARY_RECENT_WALK] = recent * scale
    out[Signal.LIBRARY_CONTAINED] = contained
    out[Signal.LIBRARY_NEIGHBOURS] = neighbours * mean
    out[Signal.DATE_SAME_SEASON] = seasons * mean
    out[Signal.DATE_BEST_ERA] = best_era


@step
def add_profile(
    profiles: Weighted, near: Accumulator, overall: Accumulator, name: int, doc: int, out: Float32s
) -> None:
    """`near` has the tags of the seeds, and `overall` those of the library."""
    cosine = overall_cosine = distinctive = owners = same = f32(0)
    for at in range(profiles.indptr[doc], profiles.indptr[doc + 1]):
        tag, weight = profiles.items[at], profiles.weights[at]
        row = near.row_of[tag]
        cosine += weight * near.sums[row, RELATED]
        overall_cosine += weight * overall.sums[overall.row_of[tag], RELATED]
        distinctive += weight * near.sums[row, DISTINCTIVE]
        owners += weight * near.sums[row, OWNERS]
        same += weight * f32(tag == name)
    out[Signal.PROFILE_COSINE] = cosine
    out[Signal.PROFILE_LIBRARY] = overall_cosine
    out[Signal.PROFILE_DISTINCTIVE] = distinctive
    out[Signal.PROFILE_OWNERS_TAGS] = owners
    out[Signal.PROFILE_QUERY_TAG] = same

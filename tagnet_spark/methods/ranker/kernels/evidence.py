"""The signals that are worked out only for shortlisted candidates."""

from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import prefetch, step
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import (
    FIRST_ERA,
    GROUPS,
    HOLDERS,
    LAST_ERA,
    SURGE,
    TAG_NORM,
    TREND,
    Index,
)
from tagnet_spark.methods.ranker.kernels.neighbours import fading
from tagnet_spark.methods.ranker.kernels.signals import FINDING, Signal
from tagnet_spark.methods.ranker.kernels.workspace import (
    CONTAINED,
    COSINE,
    DISTINCTIVE,
    IN_STEP,
    ODDS,
    OWNERS,
    RECENT,
    RELATED,
    SEASON_BITS,
    WALK,
    Calendar,
    Query,
    Search,
    Workspace,
)

POST_ERAS = 128


@step
def fetch(index: Index, work: Workspace, docs: Codes) -> None:
    """Ask for the candidates' entries all at once; waiting for each in turn takes far longer."""
    holders, profiles = index.holders, index.doc_tags
    for doc in docs:
        prefetch(holders.indptr, doc)
        prefetch(profiles.indptr, doc)
        prefetch(index.doc_facts[doc], 0)
        prefetch(work.library.docs.row_of, doc)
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
    out[Signal.LIBRARY_GROUP_SHARE] = votes[row, Signal.GROUP_SHARE]
    out[Signal.LIBRARY_GROUP_ODDS] = votes[row, Signal.GROUP_ODDS]
    out[Signal.LIBRARY_NEAR_IN_ORDER] = votes[row, Signal.SESSION_NEAR_IN_ORDER]
    out[Signal.LIBRARY_NEAR_IN_TIME] = votes[row, Signal.SESSION_NEAR_IN_TIME]


@step
def add_facts(facts: Float32s, present: int, calendar: Calendar, out: Float32s) -> None:
    out[Signal.POPULARITY_HOLDERS] = facts[HOLDERS]
    out[Signal.POPULARITY_GROUPS] = facts[GROUPS]
    out[Signal.POPULARITY_AGREEMENT] = facts[TAG_NORM]
    first, last = int(facts[FIRST_ERA]), int(facts[LAST_ERA])
    out[Signal.RECENT_SURGE], out[Signal.RECENT_TREND] = facts[SURGE], facts[TREND]
    out[Signal.RECENT_AGE], out[Signal.RECENT_IDLE] = (
        max(0, present - first),
        max(0, present - last),
    )
    out[Signal.DATE_FIRST_SAVED] = calendar.by_era[first]
    out[Signal.DATE_ALREADY_KNOWN] = calendar.later[first >> SEASON_BITS]
    out[Signal.DATE_NEWER] = max(0, first - calendar.span[1])
    out[Signal.DATE_OLDER] = max(0, calendar.span[0] - last)


@step
def add_holders(index: Index, work: Workspace, search: Search, doc: int, out: Float32s) -> None:
    holders, calendar, near, overall = (
        index.holders,
        work.calendar,
        search.users,
        work.library.users,
    )
    walk = odds = both = best = in_step = f32(0)
    overall_squares = overall_best = overall_walk = contained = f32(0)
    seasons = eras = best_era = similar_eras = f32(0)
    lately = newest = overall_lately = overall_newest = f32(0)
    start, end = holders.indptr[doc], holders.indptr[doc + 1]
    for at in range(start, end):
        row, overall_row = near.row_of[holders.user[at]], overall.row_of[holders.user[at]]
        cosine, overall_cosine = near.sums[row, COSINE], overall.sums[overall_row, COSINE]
        walk += near.sums[row, WALK]
        odds += near.sums[row, ODDS]
        in_step += near.sums[row, IN_STEP]
        both += cosine * overall_cosine
        best = max(best, cosine)
        overall_squares += overall_cosine * overall_cosine
        overall_best = max(overall_best, overall_cosine)
        overall_walk += overall.sums[overall_row, WALK]
        contained = max(contained, overall.sums[overall_row, CONTAINED])
        era = calendar.by_era[holders.era[at]]
        seasons += calendar.by_season[holders.era[at] >> SEASON_BITS]
        eras += era
        best_era = max(best_era, era)
        similar_eras += era * cosine
        fresh = fading(index.present - holders.era[at], POST_ERAS)
        lately += fresh * near.sums[row, WALK]
        newest += fresh * near.sums[row, RECENT]
        overall_lately += fresh * overall.sums[overall_row, WALK]
        overall_newest += fresh * overall.sums[overall_row, RECENT]

    # The holders may be a sample.
    mean = f32(1) / f32(max(1, end - start))
    scale = index.doc_facts[doc, HOLDERS] * mean
    out[Signal.USER_WALK] = walk * scale
    out[Signal.USER_ODDS] = odds * scale
    out[Signal.USER_BOTH_COSINES] = both * scale
    out[Signal.USER_BEST_COSINE] = best
    out[Signal.LIBRARY_COSINE] = overall_squares * scale
    out[Signal.LIBRARY_BEST_COSINE] = overall_best
    out[Signal.LIBRARY_WALK] = overall_walk * scale
    out[Signal.LIBRARY_CONTAINED] = contained
    out[Signal.DATE_SAME_SEASON] = seasons * mean
    out[Signal.DATE_SAME_ERA] = eras * mean
    out[Signal.DATE_BEST_ERA] = best_era
    out[Signal.DATE_SIMILAR_USER] = similar_eras * scale
    out[Signal.DATE_USER_IN_STEP] = in_step * scale
    out[Signal.RECENT_USER_WALK] = lately * scale
    out[Signal.RECENT_USER_SEEDS] = newest * scale
    out[Signal.RECENT_LIBRARY_WALK] = overall_lately * scale
    out[Signal.RECENT_LIBRARY_SEEDS] = overall_newest * scale


@step
def add_profile(
    index: Index, library: Search, search: Search, query: Query, doc: int, out: Float32s
) -> None:
    indptr, items, weights = index.doc_tags
    near, overall = search.tags, library.tags
    cosine = overall_cosine = distinctive = owners = elsewhere = same = f32(0)
    for at in range(indptr[doc], indptr[doc + 1]):
        tag, weight = items[at], weights[at]
        row, overall_row = near.row_of[tag], overall.row_of[tag]
        cosine += weight * near.sums[row, RELATED]
        overall_cosine += weight * overall.sums[overall_row, RELATED]
        distinctive += weight * near.sums[row, DISTINCTIVE]
        owners += weight * near.sums[row, OWNERS]
        other = (overall.sums[overall_row, OWNERS] > 0) & (near.sums[row, OWNERS] == 0)
        elsewhere += weight * f32(other)
        same += weight * f32(tag == query.tag)
    out[Signal.PROFILE_COSINE] = cosine
    out[Signal.PROFILE_LIBRARY] = overall_cosine
    out[Signal.PROFILE_DISTINCTIVE] = distinctive
    out[Signal.PROFILE_OWNERS_TAGS] = owners
    out[Signal.PROFILE_OWNERS_OTHER_TAGS] = elsewhere
    out[Signal.PROFILE_QUERY_TAG] = same

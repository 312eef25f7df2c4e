"""Each query's best candidates, with their signals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import entry, prefetch, step
from tagnet_spark.core.lanes import splat, with_lane
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels import (
    candidates,
    diffusion,
    evidence,
    factors,
    library,
    neighbours,
)
from tagnet_spark.methods.ranker.kernels.accumulator import add, drop_open, open_rows
from tagnet_spark.methods.ranker.kernels.blend import OWNED, blend
from tagnet_spark.methods.ranker.kernels.candidates import NONE, stride
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.effort import Effort
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.ordering import order
from tagnet_spark.methods.ranker.kernels.queries import Queries
from tagnet_spark.methods.ranker.kernels.reasons import Reasons, compare
from tagnet_spark.methods.ranker.kernels.signals import SIGNALS, Signal
from tagnet_spark.methods.ranker.kernels.sources import Source
from tagnet_spark.methods.ranker.kernels.workspace import Owner, Query, Workspace

LIBRARY_SEEDS = 8
LIBRARY_VOTES = 2
"""A library is searched once for many lists, so it gets these multiples of a query's effort."""
CANDIDATES_PER_LEADER = 10
TRENDING_WEIGHT = 0.2
"""Of a trending document's vote, against that of a source."""


class Shortlists(NamedTuple):
    """A row for each query, in the order of the fixed blend."""

    docs: Codes
    """`NONE` once the corpus has nothing more that the owner lacks."""
    signals: Float32s
    """For the first `Effort.candidates` of them."""
    reasons: Reasons


def shortlist(
    index: Index, work: Workspace, queries: Queries, length: int = 0, sources: Sequence[Source] = ()
) -> Shortlists:
    """A longer shortlist starts with the shorter one."""
    count, scored = len(queries.owner), index.effort.candidates
    sources = [*_own_sources(index), *sources]
    length, width = max(length, scored), SIGNALS + sum(source.signals for source in sources)
    shape = count, length
    found = Shortlists(
        np.full(shape, NONE, dtype=np.int32),
        np.zeros((count, scored, width), dtype=np.float32),
        Reasons(np.full(shape, NONE, np.int32), np.zeros(shape, "f4"), np.zeros(shape, np.int32)),
    )
    proposed = np.full((count, len(sources), scored), NONE, dtype=np.int32)
    for number, source in enumerate(sources):
        docs = source.propose(queries, scored)
        proposed[:, number, : docs.shape[1]] = docs
    leaders = np.full((count, scored // CANDIDATES_PER_LEADER), NONE, dtype=np.int32)
    # Every array that the kernel is handed adds to its compile time, used or not.
    lookups = Index._make({**index._asdict(), "graphs": None, "factors": None}.values())
    _shortlist(lookups, work, queries, proposed, found, leaders)

    docs, column = found.docs[:, :scored], SIGNALS
    for source in sources:
        found.signals[..., column : column + source.signals] = source.describe(
            queries, docs, leaders
        )
        column += source.signals
    return found


def signal_count(effort: Effort) -> int:
    """How many signals a network gets, besides those of the caller's sources."""
    return SIGNALS + diffusion.SIGNALS * effort.diffuses + len(factors.SIGNALS) * (effort.core > 0)


def _own_sources(index: Index) -> Iterator[Source]:
    if index.effort.diffuses:
        yield diffusion.DiffusionSource(index.graphs, index.corpus)
    if index.effort.core:
        yield factors.FactorSource(index.factors, index.allowed)


@entry
def _shortlist(
    index: Index,
    work: Workspace,
    queries: Queries,
    proposed: Codes,
    found: Shortlists,
    leaders: Codes,
) -> None:
    """Leaves nothing marked, so a workspace serves any number of calls."""
    libraries, first = queries.libraries, 0
    while first < len(queries.owner):
        place, stop = queries.library[first], _end_of_owner(queries, first)
        posts = slice(0, 0) if queries.anonymous[first] else _row(libraries.docs, place)
        saved = libraries.docs.items[posts]
        barred = libraries.barred.items[_row(libraries.barred, place)]
        library.mark(work.owner, index.era_ends, saved, libraries.time[posts], barred)

        # The library is searched first, in a turn of its own unless the first query asks for it.
        # One loop serves both kinds, as a second copy of the search would double the compiling.
        start = first if _asks_for_library(work.owner, queries, first, saved) else first - 1
        for turn in range(start, stop):
            is_library, number = turn == start, max(turn, first)
            is_saved = is_library and not queries.anonymous[first]
            docs = saved if is_saved else queries.docs.items[_row(queries.docs, number)]
            query = _query(index.effort, work.owner, queries, number, docs, is_library)
            _search(index, work, query, docs, is_library)
            if is_library:
                blend(work.docs, is_library, work.sorting.scores)
                library.fill_library_lanes(index, work, query)
            if turn >= first:
                for source in range(proposed.shape[1]):
                    candidates.from_ranking(proposed[number, source], np.float32(1), work.docs)
                blend(work.docs, is_library, work.sorting.scores)
                _list(index, work, found.docs[number], leaders[number])
                _describe(index, work, query, docs, found, number, leaders[number])
            if is_library:
                library.keep_library_lanes(work)
            for accumulator in (work.groups, work.users, work.tags, work.docs):
                drop_open(accumulator)
        library.forget(work, saved, barred)
        first = stop


@step
def _row(sets: Sets, number: int) -> slice:
    return slice(sets.indptr[number], sets.indptr[number + 1])


@step
def _end_of_owner(queries: Queries, first: int) -> int:
    """The end of the run of queries that can share the search from one library."""
    stop = first + 1
    while (
        stop < len(queries.owner)
        and queries.owner[stop] == queries.owner[first]
        and queries.tag[stop] != UNTAGGED
        and not (queries.anonymous[first] or queries.anonymous[stop])
    ):
        stop += 1
    return stop


@step
def _asks_for_library(owner: Owner, queries: Queries, number: int, saved: Codes) -> bool:
    docs, count = queries.docs.items[_row(queries.docs, number)], 0
    for doc in docs:
        count += owner.saved_in[doc] > 0
    is_whole = queries.anonymous[number] or count == len(docs) == len(saved)
    return bool(is_whole and queries.tag[number] == UNTAGGED)


@step
def _query(
    effort: Effort, owner: Owner, queries: Queries, number: int, docs: Codes, is_library: bool
) -> Query:
    tag, most, votes = int(queries.tag[number]), effort.seeds, effort.votes
    if is_library:
        tag, most, votes = UNTAGGED, LIBRARY_SEEDS * most, LIBRARY_VOTES * votes
    # From the last backwards, so that a library's sample has its newest post.
    seeds, newest = docs[:: -stride(len(docs), most)], 0
    for seed in seeds:
        newest = max(newest, owner.saved_in[seed] - 1)
    user, anonymous = queries.owner[number], queries.anonymous[number]
    return Query(user, anonymous, tag, len(docs), seeds, newest, votes)


@step
def _search(index: Index, work: Workspace, query: Query, docs: Codes, is_library: bool) -> None:
    evidence.fetch(index.holders, index.doc_tags, index.doc_facts, query.seeds)
    add(work.docs, docs, with_lane(splat(0), Signal.LIBRARY_BLEND, OWNED))
    neighbours.find_users(index, work, query)
    neighbours.find_groups(index, work, query)
    neighbours.find_tags(index, work, query)
    candidates.from_groups(index, work, query)
    candidates.from_users(index, work, query)
    candidates.from_sessions(index, work, query)
    candidates.from_tags(index, work, query)
    # The owner's favourites need no vote: their rows have the library's.
    ranked = index.popular[: index.effort.candidates] if is_library else work.owner.favourites
    candidates.from_ranking(ranked, np.float32(TRENDING_WEIGHT * is_library), work.docs)


@step
def _list(index: Index, work: Workspace, docs: Codes, leaders: Codes) -> None:
    """The candidates and, if those are too few, the most popular of the other documents."""
    voted, wanted = work.docs, len(docs)
    while True:
        best, size, led = work.sorting.rows[: order(work.sorting, voted, wanted)], 0, 0
        for row in best:
            prefetch(index.allowed, voted.keys[row])
            prefetch(work.owner.barred, voted.keys[row])
        for row in best:
            doc = voted.keys[row]
            if size < len(docs) and index.allowed[doc] and not work.owner.barred[doc]:
                docs[size], size = doc, size + 1
            if led < len(leaders) and index.doc_facts[doc, HOLDERS]:
                leaders[led], led = doc, led + 1
        if len(best) < wanted or (size == len(docs) and led == len(leaders)):
            break
        wanted *= 4
    for doc in index.popular:
        if size == len(docs):
            break
        is_voted = voted.row_of[doc] >= open_rows(voted).start
        if not (is_voted or work.owner.saved_in[doc] or work.owner.barred[doc]):
            docs[size], size = doc, size + 1


@step
def _describe(
    index: Index,
    work: Workspace,
    query: Query,
    own: Codes,
    found: Shortlists,
    number: int,
    leaders: Codes,
) -> None:
    docs, signals = found.docs[number], found.signals[number]
    closest, closeness, savers = found.reasons
    evidence.fetch(index.holders, index.doc_tags, index.doc_facts, docs)
    evidence.describe_query(index, work, query)
    evidence.follow_leaders(index, work, query.owner, leaders)
    evidence.describe(index, work, query, docs[: len(signals)], signals)
    reasons = Reasons(closest[number], closeness[number], savers[number])
    compare(index, work.links, query.owner, own, docs, reasons, signals)

"""Each query's best candidates, with their signals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.core.jit import entry, step
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels import (
    candidates,
    context,
    diffusion,
    evidence,
    factors,
    neighbours,
)
from tagnet_spark.methods.ranker.kernels.accumulator import BARRED, clear, enter, prefetch_rows
from tagnet_spark.methods.ranker.kernels.candidates import NONE, stride
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, Seconds
from tagnet_spark.methods.ranker.kernels.effort import Effort
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.queries import Queries
from tagnet_spark.methods.ranker.kernels.signals import FINDING, SIGNALS
from tagnet_spark.methods.ranker.kernels.sources import Source
from tagnet_spark.methods.ranker.kernels.workspace import Query, Search, Workspace

LIBRARY_SEEDS = 8
LIBRARY_VOTES = 2
"""A library is searched once for many lists, so it gets these multiples of a query's effort."""
CANDIDATES_PER_LEADER = 10


class Shortlists(NamedTuple):
    """A row for each query, in the order of the fixed blend."""

    docs: Codes
    """`NONE` once the corpus has nothing more that the owner lacks."""
    signals: Float32s
    """For the first `Effort.candidates` of them."""


def shortlist(
    index: Index, work: Workspace, queries: Queries, length: int = 0, sources: Sequence[Source] = ()
) -> Shortlists:
    """A longer shortlist starts with the shorter one."""
    count, scored = len(queries.owner), index.effort.candidates
    sources = [*_own_sources(index), *sources]
    length, width = max(length, scored), SIGNALS + sum(source.signals for source in sources)
    found = Shortlists(
        np.full((count, length), NONE, dtype=np.int32),
        np.zeros((count, scored, width), dtype=np.float32),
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
    """Leaves no document marked, so a workspace serves any number of calls."""
    libraries, effort, count = queries.libraries, index.effort, len(queries.owner)
    public = libraries.public
    for number in range(count):
        owner, tag = np.int64(queries.owner[number]), np.int64(queries.tag[number])
        anonymous = queries.anonymous[number]
        docs, place = queries.docs.items[_row(queries.docs, number)], queries.library[number]
        library = docs if anonymous else libraries.docs.items[_row(libraries.docs, place)]
        if not _same_owner(queries, number - 1):
            _mark(index.era_ends, work, queries, number, library)
            seeds = library[:: stride(len(library), LIBRARY_SEEDS * effort.seeds)]
            newest, votes = neighbours.newest_era(work, seeds), LIBRARY_VOTES * effort.votes
            overall = Query(owner, anonymous, np.int64(UNTAGGED), seeds, newest, votes, 0, public)
            _search(index, work, work.library, overall)
            candidates.from_trends(index.popular[: effort.candidates], work.library)
            candidates.blend(work.library)

        _bar_unsaved(work, docs, np.int64(BARRED))
        if tag == UNTAGGED and (anonymous or _is_library(work.post_of, docs, len(library))):
            search, query = _copy_of_library(work), overall
        else:
            search, seeds = work.query, docs[:: stride(len(docs), effort.seeds)]
            newest, votes = neighbours.newest_era(work, seeds), effort.votes
            query = Query(owner, anonymous, tag, seeds, newest, votes, effort.candidates, public)
            _search(index, work, search, query)
        candidates.from_sources(proposed[number], search)
        candidates.blend(search)
        _list(index.allowed, work.barred, index.popular, search, found.docs[number])
        _list_leaders(index.doc_facts, search, leaders[number])
        context.fill_calendar(work, query.seeds)
        context.fill_context(index, work, search.tags, query, len(docs), library)
        _describe(index, work, search, query, found.docs[number], found.signals[number])

        _bar_unsaved(work, docs, np.int64(0))
        if not _same_owner(queries, number):
            for doc in library:
                work.post_of[doc] = work.library.docs.row_of[doc] = work.query.docs.row_of[doc] = 0
            for doc in libraries.barred.items[_row(libraries.barred, place)]:
                work.barred[doc] = False


@step
def _row(sets: Sets, number: int) -> slice:
    return slice(sets.indptr[number], sets.indptr[number + 1])


@step
def _same_owner(queries: Queries, number: int) -> bool:
    """Whether this query and the next can share the search from a library."""
    if not 0 <= number < len(queries.owner) - 1:
        return False
    anonymous = queries.anonymous[number] or queries.anonymous[number + 1]
    return bool(queries.owner[number] == queries.owner[number + 1] and not anonymous)


@step
def _mark(
    era_ends: Seconds, work: Workspace, queries: Queries, number: int, library: Codes
) -> None:
    libraries, place = queries.libraries, queries.library[number]
    clear(work.library.docs)
    clear(work.query.docs)
    for post, doc in enumerate(library, libraries.docs.indptr[place]):
        work.library.docs.row_of[doc] = work.query.docs.row_of[doc] = BARRED
        if not queries.anonymous[number]:
            work.post_of[doc], work.era_of[doc] = post + 1, _era(era_ends, libraries.time[post])
    for doc in libraries.barred.items[_row(libraries.barred, place)]:
        work.barred[doc] = True


@step
def _era(era_ends: Seconds, time: int) -> int:
    """`np.searchsorted`, which would add seconds of compiling."""
    low, high = 0, len(era_ends)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if era_ends[middle] < time else (low, middle)
    return low


@step
def _bar_unsaved(work: Workspace, docs: Codes, row: np.int64) -> None:
    """A query may have documents that are not in its owner's library."""
    clear(work.query.docs)
    for doc in docs:
        if not work.post_of[doc]:
            work.query.docs.row_of[doc] = row


@step
def _is_library(post_of: Codes, docs: Codes, library_size: int) -> bool:
    saved = 0
    for doc in docs:
        saved += post_of[doc] > 0
    return saved == len(docs) == library_size


@step
def _copy_of_library(work: Workspace) -> Search:
    """The owner's other queries need the library's candidates as they are."""
    found, own = work.library, work.query
    rows = found.docs.last[0] + 1
    for row in range(1, rows):
        enter(own.docs, found.docs.keys[row])
    for signal in range(FINDING):
        for row in range(rows):
            own.docs.sums[row, signal] = found.docs.sums[row, signal]
    return Search(found.groups, found.users, found.tags, own.docs, own.sorted)


@step
def _search(index: Index, work: Workspace, search: Search, query: Query) -> None:
    neighbours.find_groups(index, work, query, search.groups)
    neighbours.find_users(index, work, query, search.users)
    neighbours.find_tags(index, work.library.tags, query, search)
    candidates.from_groups(index, work.library, query, search)
    candidates.from_users(index, query, search)
    candidates.from_sessions(index, work, query, search)
    candidates.from_library(work.library, query.borrowed, search)
    candidates.from_tags(index, query, search)


@step
def _list(allowed: Mask, barred: Mask, popular: Codes, search: Search, docs: Codes) -> None:
    """The candidates and, if those are too few, the most popular of the other documents."""
    size = 0
    for row in search.sorted.rows[: search.docs.last[0]]:
        if size == len(docs):
            break
        doc = search.docs.keys[row]
        if allowed[doc] and not barred[doc]:
            docs[size] = doc
            size += 1
    for doc in popular:
        if size == len(docs):
            break
        if search.docs.row_of[doc] == 0 and not barred[doc]:
            docs[size] = doc
            size += 1


@step
def _list_leaders(facts: Float32s, search: Search, leaders: Codes) -> None:
    size = 0
    for row in search.sorted.rows[: search.docs.last[0]]:
        if size == len(leaders):
            break
        if facts[search.docs.keys[row], HOLDERS]:
            leaders[size] = search.docs.keys[row]
            size += 1


@step
def _describe(
    index: Index, work: Workspace, search: Search, query: Query, docs: Codes, signals: Float32s
) -> None:
    prefetch_rows(work.library.docs, docs[: len(signals)])
    evidence.fetch(index.holders, index.doc_tags, index.doc_facts, docs[: len(signals)])
    for place in range(len(signals)):
        doc, out = docs[place], signals[place]
        if doc == NONE:
            break
        for signal in range(SIGNALS):
            out[signal] = work.context[signal]
        evidence.add_votes(work.library, search, doc, out)
        evidence.add_facts(index.doc_facts[doc], index.present, query.newest, out)
        evidence.add_holders(
            index.holders, search.users, work.library.users, work.calendar, index.present, doc, out
        )
        evidence.add_profile(
            index.doc_tags, search.tags, work.library.tags, int(query.tag), doc, out
        )

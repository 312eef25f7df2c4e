"""Choosing the documents to hide, and taking them out of one shard of a corpus."""

import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Codes, Longs, Mask, distinct, find, run_bounds, spans
from tagnet_spark.corpus.names import Named, Names
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.methods.neighbours.similarity import USERS
from tagnet_spark.store.summary import Targets
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings

UNKNOWN = -2
"""The code of an id that some names lack. No row has it."""


class Remainder(NamedTuple):
    rows: Rows
    wanted: Longs
    """The keys of the lists on which the targets will be judged."""


def choose(shard: Named, targets: Targets, seed: int, settings: EvaluateSettings) -> Named:
    """Half the rows of one target per user; a library's are untagged.

    Draws depend on the ids and the seed alone, so a user's split does not change with the
    partitioning or with other users' posts.
    """
    rows, names = shard
    rows = rows.tagged() if targets == "group" else rows.posts()
    user_draws = _draw(np.uint64(seed), _checksums(names.user))
    starts, ends = _eligible(rows, settings)
    owners = rows.user[starts]
    draws = _draw(user_draws[owners], _checksums(names.tag)[rows.tag[starts]])
    one_each = np.lexsort((draws, owners))[run_bounds(owners)[:-1]]
    sizes = (ends - starts)[one_each]
    rows = rows[spans(starts[one_each], ends[one_each])]
    # Complemented, so that a document and a tag that are spelled alike draw differently.
    draws = _draw(~user_draws[rows.user], _checksums(names.doc)[rows.doc])
    age = -rows.time if settings.hide == "newest" else np.zeros_like(rows.time)
    firsts = np.cumsum(sizes) - sizes
    hidden = np.lexsort((draws, age, rows.user))[spans(firsts, firsts + sizes // 2)]
    return compact(Named(rows[np.sort(hidden)], names))


def newest_posts(shard: Named, seed: int) -> Named:
    """The newest tagged post of each user who has another post."""
    rows, posts = shard.rows, shard.rows.posts()
    users, counts = np.unique_counts(posts.user)
    eligible = (rows.tag != UNTAGGED) & np.isin(rows.user, users[counts > 1])
    age = -np.where(posts.time == NO_TIME, -NO_TIME, posts.time)[find(posts.post, rows.post)]
    return compact(shard._replace(rows=rows[first_of_each_user(shard, eligible, age, seed)]))


def first_of_each_user(shard: Named, among: Mask, order: Longs, seed: int = 0) -> Mask:
    """The rows of each user's post that is lowest in `order`. A draw decides between equals."""
    rows, names = shard.rows[among], shard.names
    user_draws = _draw(np.uint64(seed), _checksums(names.user))
    draws = _draw(user_draws[rows.user], _checksums(names.doc)[rows.doc])
    firsts = np.lexsort((draws, order[among], rows.user))[run_bounds(rows.user)[:-1]]
    return among & (find(rows.post[firsts], shard.rows.post) >= 0)


def from_table(table: pa.Table) -> Named:
    """Hidden rows from columns of ids, in which an empty tag stands for a library."""
    names = Names(*(pc.unique(table[column]).sort() for column in Names._fields))
    names = names._replace(tag=names.tag.filter(pc.not_equal(names.tag, "")))
    user, tag, doc = (codes_in(own, table[column]) for column, own in names._asdict().items())
    rows = Rows(user, np.maximum(tag, UNTAGGED), doc, np.full(len(user), NO_TIME))
    return Named(rows.canonical(), names)


def withhold(rows: Rows, shard: Named, *hidden: Named) -> Remainder:
    """Take each hidden post out of all of its owner's groups and their library.

    `shard` is `rows` with their ids. A target of which nothing is left wants its owner's list.
    """
    hide = Rows.concat(recode(named, shard.names) for named in hidden)
    kept = find(distinct(hide.post), shard.rows.post) < 0
    rows, local = rows[kept], shard.rows[kept]
    at = find(local.group, hide.group)
    owner_at = find(local.user, hide.user[at < 0])
    wanted = np.append(rows.group[at[at >= 0]], USERS.key(rows.group[owner_at[owner_at >= 0]]))
    return Remainder(rows, distinct(wanted))


def recode(named: Named, names: Names) -> Rows:
    """The same rows, in the codes of other names."""
    user, tag, doc = map(codes_in, names, named.names)
    rows = named.rows
    tags = np.append(tag, np.int32(UNTAGGED))[rows.tag]
    return replace(rows, user=user[rows.user], tag=tags, doc=doc[rows.doc])


def codes_in(names: pa.Array, ids: pa.Array | pa.ChunkedArray) -> Codes:
    return np.asarray(pc.index_in(ids, names).fill_null(UNKNOWN), dtype=np.int32)


def _eligible(rows: Rows, settings: EvaluateSettings) -> tuple[Longs, Longs]:
    """Where the groups that can be targets start and end."""
    bounds = run_bounds(rows.group)
    starts, ends = bounds[:-1], bounds[1:]
    eligible = ends - starts >= settings.min_target
    if settings.hide == "newest":
        eligible &= np.maximum.reduceat(rows.time, starts) != NO_TIME
    return starts[eligible], ends[eligible]


def compact(named: Named) -> Named:
    rows = named.rows
    used = (distinct(codes[codes != UNTAGGED]) for codes in (rows.user, rows.tag, rows.doc))
    return Named(rows.renumbered(), named.names.take(used))


def _checksums(ids: pa.Array) -> NDArray[np.uint64]:
    """With one to spare at the end, for `UNTAGGED`."""
    return np.array([*map(zlib.crc32, ids.cast(pa.binary()).to_pylist()), 0], dtype=np.uint64)


def _draw(seeds: NDArray[np.uint64] | np.uint64, places: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The numbers at some places in the SplitMix64 sequences of some seeds."""
    state = seeds + (places + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return state ^ (state >> np.uint64(31))

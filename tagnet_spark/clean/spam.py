"""From posts as read to a corpus in codes, with its spam and its automatic tags marked."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagnet_spark.clean.numbering import (
    Coded,
    NumberedIds,
    SideTable,
    in_asked_order,
    number,
    questions,
)
from tagnet_spark.core.arrays import Longs, Mask, renumber, split_positions
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import normal_id
from tagnet_spark.corpus.corpus import Bounds, Corpus
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.corpus.vocabulary import Ranges, cut_ranges
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.ingest.read import Source


class Role(IntEnum):
    PUBLIC = 0
    PRIVATE = 1
    EXCLUDED = 2


class RawCorpus(NamedTuple):
    """All that cleaning is given."""

    name: str
    """What messages call the posts."""
    posts: Source
    sides: Mapping[SideTable, Blocks[pa.Table]]
    excluded: Blocks[pa.Table] | None = None
    """Tables of user and doc."""


class Marked(NamedTuple):
    """A shard of distinct public rows, with what cleaning holds against each."""

    rows: Rows
    spam: Mask
    automatic: Mask
    """The tag is not its user's own choice."""
    private: Rows
    """Already without spam and automatic tags."""
    excluded: Rows

    def unpruned(self) -> Rows:
        """The rows with no spam, in which a post under an automatic tag is untagged."""
        return self.rows[~self.spam].untag(self.automatic[~self.spam])


class MarkedCorpus(NamedTuple):
    shards: Blocks[Marked]
    """Not persisted."""
    numbering: NumberedIds
    rows_by_role: Longs
    """The rows that reached the shards, repeats included."""
    scratch: Blocks[object]
    """What `shards` are computed from, to be unpersisted once they are kept."""

    def corpus(self, rows: Blocks[Rows]) -> Corpus:
        """Of rows that are sharded as these are."""
        vocabulary, bounds, *_ = self.numbering
        return Corpus(rows, vocabulary, bounds, bounds.user)


class _UserPiece(NamedTuple):
    rows: Rows
    """Positions in `ids`."""
    roles: NDArray[np.int8]
    ids: Names


class _Waiting(NamedTuple):
    """A shard whose ids have gone to be numbered."""

    rows: Rows
    roles: NDArray[np.int8]
    reply_order: list[Longs]
    automatic: Mask
    """For each tag."""


def mark_spam(raw: RawCorpus, automatic_tags: str, block_rows: int) -> MarkedCorpus:
    """A row is spam if its user is a spammer or if, given linkouts, its document has none."""
    posts, automatic = raw.posts, _whole_tag_pattern(automatic_tags)
    shards = min(
        posts.tables.cluster.shard_count(posts.rows, block_rows), len(posts.sample["user"])
    )
    ranges = cut_ranges(posts.sample, shards)
    tables = posts.tables
    if raw.excluded is not None:
        tables = Blocks.union([tables, raw.excluded.map(_as_excluded_posts)])
    by_user = tables.flat_map(lambda table: _split_by_user(table, ranges[0])).exchange(shards)
    [waiting, asked], counts = by_user.map(partial(_ask, ranges, automatic)).persist_parts(2)
    numbering = number(asked, raw.sides, ranges)
    posts.tables.unpersist()
    bounds = numbering.bounds
    marked = waiting.zip(numbering.replies).map(lambda pair: _mark(*pair, bounds))
    return MarkedCorpus(marked, numbering, np.sum(counts, axis=0), waiting)


def _whole_tag_pattern(expression: str) -> str:
    pattern = f"(?i)^(?:{normal_id(expression)}|)$"
    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid as error:
        raise InputError(f"--automatic-tags: {error}") from error
    return pattern


def _as_excluded_posts(table: pa.Table) -> pa.Table:
    ids = {"user": table["user"], "doc": table["doc"], "tag": pa.repeat("", len(table))}
    columns = {name: column.dictionary_encode() for name, column in ids.items()}
    roles = np.full(len(table), Role.EXCLUDED, np.int8)
    return pa.table({**columns, "time": pa.nulls(len(table), pa.int64()), "role": roles})


def _split_by_user(table: pa.Table, users: Ranges) -> Iterator[tuple[int, _UserPiece]]:
    for batch in table.to_batches():
        ids = Names(*(batch[name].dictionary for name in Names._fields))
        user, tag, doc = (batch[name].indices.to_numpy() for name in Names._fields)
        time = batch["time"].cast(pa.int64()).fill_null(NO_TIME).to_numpy()
        roles = np.zeros(len(batch), np.int8)
        for name in {"private", "role"}.intersection(batch.column_names):
            roles = batch[name].cast(pa.int8()).to_numpy()
        for shard, at in enumerate(split_positions(users.shard_of(ids.user)[user], users.shards)):
            # Renumbered, so that a piece carries only the ids that it uses.
            used, local = zip(*(renumber(codes[at]) for codes in (user, tag, doc)), strict=True)
            yield shard, _UserPiece(Rows(*local, time[at]), roles[at], ids.take(used))  # type: ignore[call-arg]


def _ask(
    ranges: Sequence[Ranges], automatic: str, pieces: list[_UserPiece]
) -> tuple[_Waiting, list[Names], Longs]:
    ids, starts, shifted = [], np.zeros(3, np.int32), []
    for rows, _, own in pieces:
        shifted.append(
            Rows(rows.user + starts[0], rows.tag + starts[1], rows.doc + starts[2], rows.time)
        )
        starts += [len(column) for column in own]
        ids.append(own)
    # Users and tags recur from piece to piece, so they are asked about only once.
    users, tags, docs = Names.concat(ids)
    user, tag = users.dictionary_encode(), tags.dictionary_encode()
    rows, roles = Rows.concat(shifted), np.concatenate([piece.roles for piece in pieces])
    rows = Rows(
        user.indices.to_numpy()[rows.user], tag.indices.to_numpy()[rows.tag], rows.doc, rows.time
    )
    asked, order = questions(Names(user.dictionary, tag.dictionary, docs), ranges)
    is_automatic = np.asarray(pc.match_substring_regex(tag.dictionary, automatic))
    counts = np.array([np.count_nonzero(roles == role) for role in Role])
    return _Waiting(rows, roles, order, is_automatic), asked, counts


def _mark(waiting: _Waiting, replies: list[list[Coded]], bounds: Bounds) -> Marked:
    user, tag, doc = map(in_asked_order, waiting.reply_order, zip(*replies, strict=True), bounds)
    local = waiting.rows
    coded = Rows(user.codes[local.user], tag.codes[local.tag], doc.codes[local.doc], local.time)

    def judged(rows: Rows) -> Marked:
        rows = rows.canonical()
        spam = np.isin(rows.user, user.codes[user.spam]) | np.isin(rows.doc, doc.codes[doc.spam])
        automatic = np.isin(rows.tag, tag.codes[waiting.automatic], kind="table")
        return Marked(rows, spam, automatic, rows[:0], rows[:0])

    if not waiting.roles.any():
        return judged(coded)
    public, private, excluded = map(judged, coded.split(waiting.roles, len(Role)))
    return public._replace(private=private.unpruned(), excluded=excluded.unpruned())

"""Giving ids their codes, and joining them with what the side tables say of them.

Only distinct ids travel. The rows of the linkouts, titles and other side tables go to the same
shards, so each code comes back with its verdict.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, Longs, Mask
from tagnet_spark.corpus.corpus import Bounds, Catalogue
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.vocabulary import Ranges
from tagnet_spark.engine.blocks import Blocks

SideTable = Literal["linked", "spammers", "titles", "only", "banned", "shown"]
"""The first column of each is `doc`, or `user` for spammers. Titles have `text` as well.
If `shown` is given, the titles of other documents are dropped."""


class Coded(NamedTuple):
    """For some ids of one column, their codes and whether each is spam."""

    codes: Codes
    spam: Mask


class NumberedIds(NamedTuple):
    vocabulary: Blocks[Names]
    bounds: Bounds
    catalogue: Blocks[Catalogue] | None
    titled: int
    """How many of the documents that were asked about have a title."""
    replies: Blocks[list[list[Coded]]]
    """For each shard that asked, what each shard of the vocabulary says of each column."""


def questions(ids: Names, ranges: Sequence[Ranges]) -> tuple[list[Names], list[Longs]]:
    """The ids for each shard of the vocabulary, and for each column the order of the replies."""
    positions = list(map(Ranges.positions, ranges, ids))
    asked = [ids.take(part) for part in zip(*positions, strict=True)]
    return asked, list(map(np.concatenate, positions))


def in_asked_order(order: Longs, replies: Sequence[Coded], starts: Longs) -> Coded:
    """Put the replies about one column back beside its ids. Each shard counts from its start."""
    coded = Coded(np.empty(len(order), dtype=np.int32), np.empty(len(order), dtype=np.bool_))
    shifted = [reply.codes + start for reply, start in zip(replies, starts, strict=False)]
    coded.codes[order] = np.concatenate(shifted)
    coded.spam[order] = np.concatenate([reply.spam for reply in replies])
    return coded


def number(
    asked: Blocks[list[Names]],
    sides: Mapping[SideTable, Blocks[pa.Table]],
    ranges: Sequence[Ranges],
) -> NumberedIds:
    """Answer each shard's `questions`, in which ids may repeat."""
    shards, given = ranges[0].shards, frozenset(sides)

    def by_range(side: SideTable, table: pa.Table) -> Iterator[tuple[int, tuple[str, pa.Table]]]:
        column = ranges[Names._fields.index(table.column_names[0])]
        for shard, positions in enumerate(column.positions(table[0].combine_chunks())):
            yield shard, (side, table.take(positions))

    ids = asked.flat_map(enumerate).exchange(shards)
    if sides:
        sent = Blocks.union(
            [rows.flat_map(partial(by_range, side)) for side, rows in sides.items()]
        )
        pages = ids.zip(sent.exchange(shards)).map(lambda pair: _answer(*pair, given))
    else:
        pages = ids.map(lambda names: _answer(names, [], given))
    [vocabulary, catalogue, replies], counts = pages.persist_parts(3)
    *sizes, titled = zip(*counts, strict=True)
    return NumberedIds(
        vocabulary,
        Bounds(*(np.append(0, np.cumsum(column)) for column in sizes)),
        catalogue if given & {"titles", "only", "banned"} else None,
        sum(titled),
        replies.flat_map(enumerate).exchange(asked.shards),
    )


def _answer(
    asked: list[Names], side_rows: list[tuple[str, pa.Table]], given: frozenset[SideTable]
) -> tuple[Names, Catalogue, list[list[Coded]], list[int]]:
    sides = defaultdict(list)
    for side, table in side_rows:
        sides[side].append(table)

    def ids_in(side: SideTable) -> pa.ChunkedArray:
        return pa.chunked_array([c for table in sides[side] for c in table[0].chunks], pa.string())

    def listed(side: SideTable, ids: pa.Array) -> Mask:
        return np.asarray(pc.is_in(ids, ids_in(side)))

    users, tags, docs = map(list, zip(*asked, strict=True))
    # A document that has only a title needs a code too, since it can be suggested.
    ids, codes = zip(*map(_encode, (users, tags, docs + ids_in("titles").chunks)), strict=True)
    names = Names(*ids)
    linked = listed("linked", names.doc) if "linked" in given else np.ones(len(names.doc), bool)
    allowed = linked & ~listed("banned", names.doc)
    if "only" in given:
        allowed &= listed("only", names.doc)
    spam = listed("spammers", names.user), np.zeros(len(names.tag), bool), ~linked
    replies = [
        [
            Coded(column[asker], marks[column[asker]])
            for column, marks in zip(codes, spam, strict=True)
        ]
        for asker in range(len(asked))
    ]
    text = _texts(sides["titles"], names.doc)
    if "shown" in given:
        text = pc.if_else(listed("shown", names.doc), text, None)
    posted = np.zeros(len(names.doc), bool)
    posted[np.concatenate(codes[2][: len(asked)])] = True
    titled = np.count_nonzero(posted & np.asarray(text.is_valid()))
    return names, Catalogue(allowed, text), replies, [*map(len, names), int(titled)]


def _encode(pieces: list[pa.Array]) -> tuple[pa.Array, list[Codes]]:
    """The distinct ids in order, and each piece as positions among them."""
    encoded = pa.concat_arrays(pieces).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    code = np.empty(len(order), dtype=np.int32)
    code[order] = np.arange(len(order))
    ends = np.cumsum([len(ids) for ids in pieces[:-1]], dtype=int)
    return encoded.dictionary.take(order), np.split(code[encoded.indices.to_numpy()], ends)


def _texts(titles: list[pa.Table], docs: pa.Array) -> pa.Array:
    """Of several texts for a document the greatest stays, whatever the order of the rows."""
    if not titles:
        return pa.nulls(len(docs), pa.string())
    best = pa.concat_tables(titles).group_by("doc", use_threads=False).aggregate([("text", "max")])
    return best["text_max"].take(pc.index_in(docs, best["doc"])).combine_chunks()

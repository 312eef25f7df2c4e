"""Numbering ids in their own order, across shards that each hold a range of them.

Only distinct ids travel. Ids to be marked, such as the documents with a linkout, go to the same
shards, so each code comes back with its side of that join.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from tagnet_spark.core.arrays import Codes, Longs, Mask, split_positions
from tagnet_spark.corpus.corpus import Bounds
from tagnet_spark.corpus.names import Names
from tagnet_spark.engine.blocks import exchange, keep


class Ranges(NamedTuple):
    """Ranges of ids, one per shard: shard `i + 1` starts at `cuts[i]`."""

    cuts: pa.Array
    shards: int

    def shard_of(self, ids: pa.Array) -> Longs:
        return np.asarray(pc.search_sorted(self.cuts, ids, side="right"), dtype=np.int64)

    def positions(self, ids: pa.Array) -> list[Longs]:
        return split_positions(self.shard_of(ids), self.shards)


class Coded(NamedTuple):
    """For some ids of one column, their codes and whether each is marked."""

    codes: Codes
    marked: Mask


class Numbering(NamedTuple):
    vocabulary: RDD[Names]
    bounds: Bounds
    replies: RDD[list[list[Coded]]]
    """For each block of ids, what each shard says of each column; see `in_asked_order`."""


class _Page(NamedTuple):
    """One shard's part of one column."""

    ids: pa.Array
    replies: list[Coded]


def cut_ranges(sample: Mapping[str, Sequence[str]], shards: int) -> list[Ranges]:
    """For each column of `Names`, ranges that hold equal parts of the sample."""
    columns = (sorted(sample[column]) or [""] for column in Names._fields)
    return [
        Ranges(pa.array([ids[len(ids) * cut // shards] for cut in range(1, shards)], "str"), shards)
        for ids in columns
    ]


def number(ids: RDD[Names], marks: RDD[Names], ranges: Sequence[Ranges]) -> Numbering:
    """Give codes to sharded blocks of ids, which may repeat and be in any order."""

    def by_range(names: Names) -> Iterator[tuple[int, Names]]:
        positions = zip(*map(Ranges.positions, ranges, names), strict=True)
        return enumerate(names.take(part) for part in positions)

    asked, marked = (exchange(names.flatMap(by_range), ranges[0].shards) for names in (ids, marks))
    pages = keep(asked.zip(marked).map(lambda pair: _write_pages(*pair)))
    sizes = pages.map(lambda columns: [len(page.ids) for page in columns]).collect()
    bounds = Bounds(*(np.append(0, np.cumsum(column)) for column in zip(*sizes, strict=True)))

    def reply(shard: int, blocks: Iterable[list[_Page]]) -> Iterator[tuple[int, list[Coded]]]:
        [columns] = blocks
        starts = [np.int32(column[shard]) for column in bounds]
        for asker, answers in enumerate(zip(*(page.replies for page in columns), strict=True)):
            shifted = zip(answers, starts, strict=True)
            yield asker, [Coded(codes + start, marked) for (codes, marked), start in shifted]

    vocabulary = keep(pages.map(lambda columns: Names(*(page.ids for page in columns))))
    replies = exchange(pages.mapPartitionsWithIndex(reply), ids.getNumPartitions())
    return Numbering(vocabulary, bounds, replies)


def in_asked_order(ids: pa.Array, ranges: Ranges, replies: Sequence[Coded]) -> Coded:
    """Put the shards' replies about one column back beside the ids."""
    coded = Coded(np.empty(len(ids), dtype=np.int32), np.empty(len(ids), dtype=np.bool_))
    for positions, reply in zip(ranges.positions(ids), replies, strict=True):
        coded.codes[positions], coded.marked[positions] = reply
    return coded


def _write_pages(asked: list[Names], marks: list[Names]) -> list[_Page]:
    return [
        _write_page([names[column] for names in asked], [names[column] for names in marks])
        for column in range(len(Names._fields))
    ]


def _write_page(asked: list[pa.Array], marks: list[pa.Array]) -> _Page:
    encoded = pa.concat_arrays(asked).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    code = np.empty(len(order), dtype=np.int32)
    code[order] = np.arange(len(order))
    marked = np.asarray(pc.is_in(encoded.dictionary, pa.chunked_array(marks, pa.string())))
    parts = np.split(
        encoded.indices.to_numpy(), np.cumsum([len(ids) for ids in asked[:-1]], dtype=int)
    )
    return _Page(encoded.dictionary.take(order), [Coded(code[at], marked[at]) for at in parts])

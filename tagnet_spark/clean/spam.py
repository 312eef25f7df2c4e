"""From posts as read to a corpus in codes, with its spam and its automatic tags marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from tagnet_spark.core.arrays import Mask, split_positions
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import normal_id
from tagnet_spark.corpus.corpus import Bounds, Corpus
from tagnet_spark.corpus.names import Names, decode_ids
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.corpus.vocabulary import Coded, Ranges, cut_ranges, in_asked_order, number
from tagnet_spark.engine.blocks import exchange, keep, shard_count
from tagnet_spark.ingest.read import Source
from tagnet_spark.workflows.settings import Settings


class Marked(NamedTuple):
    """A shard of distinct rows, with what cleaning holds against each."""

    rows: Rows
    spam: Mask
    automatic: Mask
    """The tag is not its user's own choice."""

    def without_spam(self) -> Rows:
        return self.rows[~self.spam]

    def unpruned(self) -> Rows:
        return self.without_spam().untag(self.automatic[~self.spam])


class MarkedCorpus(NamedTuple):
    shards: RDD[Marked]
    vocabulary: RDD[Names]
    bounds: Bounds

    def unpruned(self) -> Corpus:
        """The corpus with no spam, in which a post under an automatic tag is untagged."""
        return Corpus(keep(self.shards.map(Marked.unpruned)), self.vocabulary, self.bounds)


def mark_spam(
    posts: Source,
    linked_docs: RDD[pa.Array] | None,
    spammers: RDD[pa.Array] | None,
    settings: Settings,
) -> MarkedCorpus:
    """A row is spam if its user is a spammer or if, given linkouts, its document has none."""
    sc = posts.tables.context
    automatic, all_linked = _whole_tag_pattern(settings.automatic_tags), linked_docs is None
    shards = min(shard_count(sc, posts.rows, settings.block_rows), len(posts.sample["user"]))
    ranges = cut_ranges(posts.sample, shards)
    pieces = posts.tables.flatMap(lambda table: _split_by_user(table, ranges[0]))
    # Not kept: reading the shuffle twice costs less than writing it again.
    tables = exchange(pieces, shards).map(pa.concat_batches)
    marks: RDD[Names] = sc.emptyRDD()
    if linked_docs is not None:
        marks = linked_docs.map(lambda docs: Names(docs[:0], docs[:0], docs))
    if spammers is not None:
        marks += spammers.map(lambda users: Names(users, users[:0], users[:0]))
    numbering = number(tables.map(_dictionaries), marks, ranges)
    posts.tables.unpersist()
    marked = tables.zip(numbering.replies).map(
        lambda pair: _mark(*pair, ranges, automatic, all_linked)
    )
    return MarkedCorpus(keep(marked), numbering.vocabulary, numbering.bounds)


def _whole_tag_pattern(expression: str) -> str:
    pattern = f"(?i)^(?:{normal_id(expression)}|)$"
    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid as error:
        raise InputError(f"--automatic-tags: {error}") from error
    return pattern


def _split_by_user(table: pa.Table, users: Ranges) -> Iterator[tuple[int, pa.RecordBatch]]:
    for batch in table.to_batches():
        shard = users.shard_of(batch["user"].dictionary)[batch["user"].indices]
        for index, positions in enumerate(split_positions(shard, users.shards)):
            piece = batch.take(positions)
            # Spelled again, so that a piece carries only the ids that it uses.
            columns = {
                name: decode_ids(piece[name].dictionary, piece[name].indices.to_numpy())
                for name in Names._fields
            }
            yield index, pa.record_batch({**columns, "time": piece["time"]})


def _dictionaries(table: pa.RecordBatch) -> Names:
    return Names(*(table[name].dictionary for name in Names._fields))


def _mark(
    table: pa.RecordBatch,
    replies: list[list[Coded]],
    ranges: Sequence[Ranges],
    automatic: str,
    all_linked: bool,
) -> Marked:
    ids = _dictionaries(table)
    user, tag, doc = map(in_asked_order, ids, ranges, zip(*replies, strict=True))
    rows = Rows(
        user.codes[table["user"].indices],
        tag.codes[table["tag"].indices],
        doc.codes[table["doc"].indices],
        table["time"].cast(pa.int64()).fill_null(NO_TIME).to_numpy(),
    ).canonical()
    spam = np.isin(rows.user, user.codes[user.marked])
    if not all_linked:
        spam |= np.isin(rows.doc, doc.codes[~doc.marked])
    automatic_tags = tag.codes[np.asarray(pc.match_substring_regex(ids.tag, automatic))]
    return Marked(rows, spam, np.isin(rows.tag, automatic_tags, kind="table"))

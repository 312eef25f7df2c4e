"""Judging the tags that are suggested for a post.

A post is to its tags as a group is to its documents. With those two columns swapped, the metrics
and tests of lists of documents serve here unchanged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.corpus.names import Named, Names, rows_table
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.tags.step import suggest
from tagnet_spark.workflows.evaluate.division import Answers
from tagnet_spark.workflows.evaluate.grid import Cell
from tagnet_spark.workflows.evaluate.judge import judge
from tagnet_spark.workflows.evaluate.splits import Split, Splitter
from tagnet_spark.workflows.evaluate.trial import Judged


def swapped(named: Named) -> Named:
    """The tagged rows, with documents for tags and tags for documents."""
    rows, (users, tags, docs) = named.rows.tagged(), named.names
    return Named(replace(rows, tag=rows.doc, doc=rows.tag).canonical(), Names(users, docs, tags))


def posts_to_tag(answers: Answers) -> pa.Table:
    rows, names = answers.hidden["post"]
    schema = pa.schema({"user": "string", "doc": "string"})
    return rows_table(rows.posts(), names).select(schema.names).cast(schema)


def try_taggers(cells: Sequence[Cell], split: Split, splitter: Splitter) -> Blocks[Judged]:
    settings = splitter.settings.model_copy(update={"top": max(splitter.settings.cutoff)})
    tables = suggest(split.corpora, split.answers.map(posts_to_tag), settings)
    return splitter.by_user(tables).zip(split.answers).flat_map(partial(_judge, cells))


def _judge(cells: Sequence[Cell], pair: tuple[list[pa.Table], Answers]) -> Iterator[Judged]:
    tables, hidden = pair[0], swapped(pair[1].hidden["post"])
    for cell in cells:
        own = (table.filter(pc.field("label") == cell.label) for table in tables)
        lists = (table.rename_columns({"doc": "tag", "tag": "doc"}) for table in own)
        yield cell, judge(lists, hidden, cell.cutoff)

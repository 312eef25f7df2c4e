"""Other people's methods: what they are given of a split, and how their lists are judged."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tagnet_spark.core.arrays import run_bounds
from tagnet_spark.core.errors import InputError
from tagnet_spark.corpus.names import ROW_SCHEMA, Named, rows_table
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.read import Source, read_table
from tagnet_spark.workflows.evaluate.division import Answers
from tagnet_spark.workflows.evaluate.grid import Cell
from tagnet_spark.workflows.evaluate.judge import judge
from tagnet_spark.workflows.evaluate.trial import Judged

TARGET_SCHEMA = pa.schema(
    {
        "split": "int64",
        "targets": "string",
        "user": "string",
        "tag": "string",
        "first_doc": "string",
    }
)
_KEYS = ["user", "tag", "doc"]

Recommender = Callable[[DataFrame, DataFrame], DataFrame]
"""From a split's training rows and its targets to lists."""


class OutsideLists(NamedTuple):
    """Lists that have been read, or a function that makes them for each split."""

    name: str
    source: Source | Recommender
    spec: InputSpec

    def check(self, splits: int) -> None:
        """Refuse lists whose order or split would have to be guessed."""
        if isinstance(self.source, Source):
            if not self.source.columns.keys() & {"rank", "score"}:
                raise InputError(f"--lists {self.name}: it needs a column `rank` or `score`")
            if splits > 1 and "split" not in self.source.columns:
                raise InputError(
                    f"--lists {self.name}: there are {splits} splits, so it needs a column `split`"
                )

    def of_split(
        self, number: int, training: Blocks[Named], targets: Blocks[pa.Table]
    ) -> Blocks[pa.Table]:
        if isinstance(self.source, Source):
            ours = pc.field("split").is_null() | (pc.field("split") == number)
            return self.source.tables.map(lambda table: table.filter(ours))
        rows = training.map(lambda named: rows_table(*named)).to_frame(ROW_SCHEMA)
        made = self.source(rows, targets.to_frame(TARGET_SCHEMA))
        read = self._replace(source=read_table(training.cluster, made, self.spec))
        read.check(1)
        return read.of_split(number, training, targets)


def target_tables(answers: Answers, split: int) -> Iterator[pa.Table]:
    """The lists that are asked for, with nothing of what they should hold."""
    first_posts = _ids(answers.first_posts)
    for kind, (rows, names) in answers.hidden.items():
        targets = _ids(Named(rows[run_bounds(rows.group)[:-1]], names))
        size = len(targets)
        # Each of these targets has one first post, and both are in the order of their users.
        first = first_posts["doc"] if kind == "first-post" else pa.nulls(size, pa.string())
        columns = pa.repeat(split, size), pa.repeat(kind, size), targets["user"], targets["tag"]
        if size:
            yield pa.table([*columns, first], schema=TARGET_SCHEMA)


def judge_outside(
    cells: Sequence[Cell], shard: tuple[tuple[list[pa.Table], Named], Answers]
) -> Iterator[Judged]:
    (tables, training), answers = shard
    for cell in cells:
        held = [training, answers.first_posts] if cell.targets == "first-post" else [training]
        serves = pc.field("targets").isin(["", cell.targets])
        lists = [tidy(pa.concat_tables(tables).filter(serves), held)] if tables else []
        yield cell, judge(lists, answers.hidden[cell.targets], cell.cutoff)


def tidy(lists: pa.Table, held: Sequence[Named]) -> pa.Table:
    """Each list in its `order`, without repeats or what its owner holds. An empty tag is none."""
    posts = pa.concat_tables(_ids(Named(rows.posts(), names)) for rows, names in held)
    unheld = lists.join(posts.drop_columns("tag"), ["user", "doc"], join_type="left anti")
    once = unheld.group_by(_KEYS).aggregate([("order", "min")])
    ordered = once.sort_by([(name, "ascending") for name in ("user", "tag", "order_min", "doc")])
    tags = pc.if_else(pc.equal(ordered["tag"], ""), None, ordered["tag"])
    return pa.table([ordered["user"], tags, ordered["doc"]], _KEYS)


def _ids(named: Named) -> pa.Table:
    return rows_table(*named).select(_KEYS).cast(pa.schema(dict.fromkeys(_KEYS, pa.string())))

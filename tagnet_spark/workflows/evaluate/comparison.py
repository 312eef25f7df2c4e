"""Comparing methods on one split after another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.errors import InputError
from tagnet_spark.corpus.names import Named, rows_table
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.tags.step import LABELS
from tagnet_spark.store.evaluations import Evaluation
from tagnet_spark.store.parquet import write_parts
from tagnet_spark.store.summary import Result, SplitRecord, TargetKind
from tagnet_spark.workflows.evaluate.grid import OUTSIDE, Cell, cells_of, expand
from tagnet_spark.workflows.evaluate.outside import OutsideLists, judge_outside, target_tables
from tagnet_spark.workflows.evaluate.periods import as_datetime
from tagnet_spark.workflows.evaluate.results import Outcome, Reach, summarise
from tagnet_spark.workflows.evaluate.splits import Split, Splitter
from tagnet_spark.workflows.evaluate.tagging import posts_to_tag, swapped, try_taggers
from tagnet_spark.workflows.evaluate.trial import Judged, try_methods
from tagnet_spark.workflows.exposure import Spread, count_docs, spreads


@dataclass
class Comparison:
    splitter: Splitter
    outside: Mapping[str, OutsideLists]
    suggestible: int
    """How many documents, or tags, there are to suggest."""
    evaluation: Evaluation | None
    """Where to save the splits and the outcomes, if anywhere."""
    splits: list[SplitRecord] = field(default_factory=list)
    _outcomes: list[Blocks[Outcome]] = field(default_factory=list)
    _reaches: dict[Cell, list[Reach]] = field(default_factory=lambda: defaultdict(list))

    def add(self, split: Split) -> None:
        number = len(self.splits) + 1
        start, end = map(as_datetime, split.period) if split.period else (None, None)
        self.splits.append(SplitRecord(number=number, start=start, end=end, targets=split.targets))
        training, users = split.corpora.unpruned.named().persist_with(_count_users)
        if "post" in split.targets:
            targets, held = split.answers.map(posts_to_tag), training.map(swapped)
            cells = cells_of(dict.fromkeys(LABELS, "tags"), ["post"], self.splitter.settings.cutoff)
            judged = [try_taggers(cells, split, self.splitter)]
        else:
            targets, held = split.answers.flat_map(partial(target_tables, split=number)), training
            cells, judged = self._try_lists(split, number, training, targets)
        if self.evaluation:
            rows, asked = self.evaluation.split(number)
            write_parts(training.map(lambda named: rows_table(*named)), rows)
            write_parts(targets, asked)

        outcomes = Blocks.union([part.map_shards(partial(_stamp, number)) for part in judged])
        self._outcomes.append(outcomes)
        shown = Blocks.union([outcomes.map(_count_shown), held.map(_count_holders)])
        found: dict[Cell, Spread] = spreads(shown, training.shards)
        if unmatched := self.outside.keys() - {cell.label for cell in found}:
            raise InputError(
                f"--lists {min(unmatched)}: it suggests nothing new to any target of split"
                f" {number}. Was it made for these splits, and with the same ids?"
            )
        for cell in cells:
            lists_shown = split.targets[cell.targets]
            reach = Reach.of(found.get(cell), self.suggestible, lists_shown, sum(users))
            self._reaches[cell].append(reach)

    def _try_lists(
        self, split: Split, number: int, training: Blocks[Named], targets: Blocks[pa.Table]
    ) -> tuple[list[Cell], list[Blocks[Judged]]]:
        cutoffs, variants = self.splitter.settings.cutoff, expand(self.splitter.settings)
        methods = {label: variant.method for label, variant in variants.items()}
        cells = cells_of(methods, split.targets, cutoffs)
        judged = list(try_methods(variants, cells, split, self.splitter))
        for label, lists in self.outside.items():
            own = cells_of({label: OUTSIDE}, split.targets, cutoffs)
            shards = self.splitter.by_user(lists.of_split(number, training, targets)).zip(training)
            judged.append(shards.zip(split.answers).flat_map(partial(judge_outside, own)))
            cells += own
        return cells, judged

    def results(self) -> list[Result]:
        outcomes, shards = Blocks.union(self._outcomes), self.splitter.shards.shards
        if self.evaluation:
            write_parts(outcomes.map(_labelled), self.evaluation.targets)
        kinds = get_args(TargetKind)
        cells = sorted(self._reaches, key=lambda cell: (kinds.index(cell.targets), cell.cutoff))
        return summarise(outcomes, {cell: self._reaches[cell] for cell in cells}, shards)


def _stamp(split: int, shard: int, judged: Iterator[Judged]) -> Iterator[Outcome]:
    return (Outcome(cell, split, shard, table) for cell, table in judged)


def _count_users(training: Named) -> int:
    return len(training.names.user)


def _count_shown(outcome: Outcome) -> tuple[Cell | None, pa.Table]:
    return outcome.cell, count_docs(pc.list_flatten(outcome.table["suggested"]))


def _count_holders(training: Named) -> tuple[Cell | None, pa.Table]:
    rows, names = training
    holders = np.bincount(rows.posts().doc, minlength=len(names.doc))
    return None, pa.table({"doc": names.doc, "count": holders})


def _labelled(outcome: Outcome) -> pa.Table:
    cell, table = outcome.cell, outcome.table
    if cell.targets == "post":
        table = table.rename_columns({"tag": "doc"})
    labels = {"targets": cell.targets, "label": cell.label, "split": outcome.split}
    for place, (name, value) in enumerate(labels.items()):
        table = table.add_column(place, name, pa.repeat(value, table.num_rows))
    return table.append_column("cutoff", pa.repeat(cell.cutoff, table.num_rows))

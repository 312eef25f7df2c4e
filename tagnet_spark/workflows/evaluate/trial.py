"""Running the methods on one split, through the same code as `tagnet run`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa

from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.lists import lists_table
from tagnet_spark.methods.neighbours.block import NeighbourBlock, neighbour_blocks
from tagnet_spark.methods.neighbours.method import NeighbourMethod
from tagnet_spark.methods.neighbours.similarity import Level
from tagnet_spark.methods.registry import load_method
from tagnet_spark.workflows.evaluate.division import Answers
from tagnet_spark.workflows.evaluate.grid import Cell
from tagnet_spark.workflows.evaluate.judge import judge, with_fallback
from tagnet_spark.workflows.evaluate.splits import Split, Splitter
from tagnet_spark.workflows.settings import Settings

Judged = tuple[Cell, pa.Table]
"""How a cell did on each of a shard's targets."""

_Marking = tuple[Answers, list[pa.Table] | None]
"""A shard's answers, and the popular lists of its `first-post` targets."""


def try_methods(
    variants: Mapping[str, Settings], cells: Sequence[Cell], split: Split, splitter: Splitter
) -> Iterator[Blocks[Judged]]:
    """Whoever is new to a method gets the popular documents, as they would from a run."""
    with_history = _by_label(cell for cell in cells if cell.targets != "newcomer")
    fallback = None
    if "first-post" in split.targets:
        fallback = _popular(split.corpora, splitter.settings, split, splitter)
    marking = split.answers.zip_optional(fallback).persist()

    plans: dict[Level, list[tuple[Settings, list[Cell]]]] = defaultdict(list)
    for label, own in with_history.items():
        method = load_method(variants[label].method)
        if isinstance(method, NeighbourMethod):
            plans[method.level].append((variants[label], own))
        else:
            tables = method.recommend(split.corpora, variants[label], split.wanted).tables
            lists = splitter.by_user(tables.map(lambda table: table.select(["user", "tag", "doc"])))
            yield lists.zip(marking).flat_map(partial(_judge_cells, own))
    for level, plan in plans.items():
        # Neighbours are found once, at the largest k, and the same tasks serve every cell.
        k = max(settings.k for settings, _ in plan)
        near = neighbour_blocks(split.corpora, level, k, split.wanted)
        yield near.zip(marking).flat_map(partial(_judge_neighbours, plan))

    newcomers = [cell for cell in cells if cell.targets == "newcomer"]
    for half_life in dict.fromkeys(variants[cell.label].half_life for cell in newcomers):
        own = [cell for cell in newcomers if variants[cell.label].half_life == half_life]
        lists = _popular(
            split.corpora._replace(private=None), variants[own[0].label], split, splitter
        )
        yield lists.zip(marking).flat_map(partial(_judge_cells, own))


def _by_label(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    found = defaultdict(list)
    for cell in cells:
        found[cell.label].append(cell)
    return found


def _popular(
    corpora: Corpora, settings: Settings, split: Split, splitter: Splitter
) -> Blocks[list[pa.Table]]:
    settings = settings.model_copy(update={"top": max(settings.cutoff)})
    return splitter.by_user(
        load_method("popular").recommend(corpora, settings, split.newcomers).tables
    )


def _judge_cells(cells: list[Cell], pair: tuple[list[pa.Table], _Marking]) -> Iterator[Judged]:
    lists, (answers, fallback) = pair
    for cell in cells:
        own = with_fallback(lists, fallback or []) if cell.targets == "first-post" else lists
        yield cell, judge(own, answers.hidden[cell.targets], cell.cutoff)


def _judge_neighbours(
    plan: list[tuple[Settings, list[Cell]]], pair: tuple[NeighbourBlock, _Marking]
) -> Iterator[Judged]:
    block, marking = pair
    for settings, cells in plan:
        method = load_method(settings.method)
        assert isinstance(method, NeighbourMethod)
        tables = [lists_table(lists, block.names) for lists in method.lists(block, settings)]
        yield from _judge_cells(cells, (tables, marking))

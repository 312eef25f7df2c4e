"""Running the cells of a grid on one split, through the same methods as `tagnet run`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from tagnet_spark.corpus.names import Named
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.lists import lists_table
from tagnet_spark.methods.method import Method
from tagnet_spark.methods.neighbours.block import NeighbourBlock, neighbour_blocks
from tagnet_spark.methods.neighbours.method import NeighbourMethod
from tagnet_spark.methods.neighbours.similarity import Level
from tagnet_spark.methods.registry import load_method
from tagnet_spark.workflows.evaluate.judge import judge
from tagnet_spark.workflows.evaluate.splits import Split, Splitter
from tagnet_spark.workflows.settings import Settings

_Plan = dict[int, tuple[NeighbourMethod[Any], Settings]]


class Outcome(NamedTuple):
    """How one cell did on one shard's targets in one split."""

    cell: int
    split: int
    shard: int
    table: pa.Table


def try_cells(
    cells: Mapping[int, Settings], split: Split, number: int, splitter: Splitter
) -> Blocks[Outcome]:
    plans: dict[Level, _Plan] = defaultdict(dict)
    judged = []
    for cell, settings in cells.items():
        method = load_method(settings.method)
        if isinstance(method, NeighbourMethod):
            plans[method.level][cell] = method, settings
        else:
            judged.append(_alone(cell, method, settings, split, splitter))
    judged += [_together(plan, level, split) for level, plan in plans.items()]
    stamped = [
        tables.map_shards(
            lambda shard, pairs: (Outcome(cell, number, shard, table) for cell, table in pairs)
        )
        for tables in judged
    ]
    return Blocks.union(stamped)


def _together(plan: _Plan, level: Level, split: Split) -> Blocks[tuple[int, pa.Table]]:
    """Neighbours are found once, at the largest k, and the same tasks serve every cell."""

    def judge_all(pair: tuple[NeighbourBlock, Named]) -> Iterator[tuple[int, pa.Table]]:
        block, hidden = pair
        for cell, (method, settings) in plan.items():
            made = method.lists(block, settings)
            tables = (lists_table(lists, block.names) for lists in made)
            yield cell, judge(tables, hidden, settings.cutoff)

    k = max(settings.k for _, settings in plan.values())
    near = neighbour_blocks(split.corpora, level, k, split.wanted)
    return near.zip(split.hidden).flat_map(judge_all)


def _alone(
    cell: int, method: Method[Any], settings: Settings, split: Split, splitter: Splitter
) -> Blocks[tuple[int, pa.Table]]:
    tables = method.recommend(split.corpora, settings, split.wanted).tables
    lists = splitter.by_shard(tables.map(lambda table: table.select(["user", "tag", "doc"])))
    return lists.zip(split.hidden).map(lambda pair: (cell, judge(*pair, settings.cutoff)))

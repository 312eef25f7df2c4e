"""From outcomes per target to a result per cell. Only sums reach the driver."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.summary import HEADLINE, METRICS, Estimate, Result
from tagnet_spark.workflows.evaluate.grid import Cell
from tagnet_spark.workflows.evaluate.hiding import codes_in
from tagnet_spark.workflows.evaluate.significance import Moments, holm
from tagnet_spark.workflows.evaluate.trial import Outcome

_HEADLINE = list(METRICS).index(HEADLINE)
_DIGITS = 8
"""Few enough that the order in which shards are summed does not show."""


class _ByUser(NamedTuple):
    """Sums and numbers of values, by user, cell and metric."""

    totals: Floats
    counts: Floats

    def behind(self, best: Longs) -> Moments:
        """The differences in the headline metric between each cell and another."""
        totals, counts = self.totals[:, :, _HEADLINE], self.counts[:, :, _HEADLINE]
        return Moments.of(totals - totals[:, best], counts)


def summarise(
    outcomes: Blocks[Outcome], cells: Sequence[Cell], shards: int, documents: int
) -> list[Result]:
    size, columns = len(cells), ["user", *METRICS]
    pieces = outcomes.map(lambda got: (got.shard, (got.cell, got.table.select(columns))))
    by_user = pieces.exchange(shards).map(lambda tables: _sum_by_user(tables, size)).persist()
    moments = by_user.map(lambda sums: Moments.of(*sums)).reduce(Moments.plus)
    means, margins = moments.mean(), moments.margin()

    best = _best_of_kind(cells, means[:, _HEADLINE].round(_DIGITS))
    gaps = by_user.map(lambda sums: sums.behind(best)).reduce(Moments.plus)
    gap_means, gap_margins, p_values = gaps.mean(), gaps.margin(), gaps.p_value()
    is_best = best == np.arange(size)
    for winner in np.flatnonzero(is_best):
        rivals = (best == winner) & ~is_best
        p_values[rivals] = holm(p_values[rivals])
    suggested = _suggested_documents(outcomes, shards)
    return [
        Result(
            targets=cell.targets,
            label=cell.label,
            method=cell.settings.method,
            count=int(moments.counts[at, _HEADLINE]),
            users=int(moments.users[at, _HEADLINE]),
            metrics=dict(zip(METRICS, map(_estimate, means[at], margins[at]), strict=True)),
            coverage=round(float(np.mean(suggested[at])) / documents, _DIGITS),
            best=is_best[at],
            difference=_estimate(gap_means[at], gap_margins[at]),
            p_value=None if is_best[at] or np.isnan(p_values[at]) else float(f"{p_values[at]:.4g}"),
        )
        for at, cell in enumerate(cells)
    ]


def _sum_by_user(tables: list[tuple[int, pa.Table]], cells: int) -> _ByUser:
    ids = [table["user"].combine_chunks().dictionary_decode() for _, table in tables]
    users = pc.unique(pa.concat_arrays(ids))
    sums = _ByUser(*np.zeros((2, len(users), cells, len(METRICS))))
    for (cell, table), owners in zip(tables, ids, strict=True):
        values = np.column_stack([table[metric].to_numpy() for metric in METRICS])
        user = codes_in(users, owners)
        np.add.at(sums.totals[:, cell], user, np.nan_to_num(values))
        np.add.at(sums.counts[:, cell], user, ~np.isnan(values))
    return sums


def _best_of_kind(cells: Sequence[Cell], means: Floats) -> Longs:
    """For each cell, the best of those that met the same targets."""
    kinds = np.array([cell.targets for cell in cells])
    return np.array([np.where(kinds == kind, means, -1).argmax() for kind in kinds])


def _suggested_documents(outcomes: Blocks[Outcome], shards: int) -> dict[int, list[int]]:
    """For each cell, how many distinct documents its lists show in each split."""

    def send(got: Outcome) -> tuple[int, tuple[tuple[int, int], pa.Array]]:
        docs = pc.unique(pc.list_flatten(got.table["suggested"]))
        return (got.cell + got.split) % shards, ((got.cell, got.split), docs)

    def count_each(pieces: list[tuple[tuple[int, int], pa.Array]]) -> list[tuple[int, int]]:
        by_key = defaultdict(list)
        for key, docs in pieces:
            by_key[key].append(docs)
        return [
            (cell, len(pc.unique(pa.concat_arrays(docs)))) for (cell, _), docs in by_key.items()
        ]

    counts = defaultdict(list)
    for cell, count in outcomes.map(send).exchange(shards).flat_map(count_each).collect():
        counts[cell].append(count)
    return counts


def _estimate(mean: float, margin: float) -> Estimate:
    ends = {"mean": mean, "low": mean - margin, "high": mean + margin}
    return Estimate(**{name: round(x, _DIGITS) for name, x in ends.items() if not np.isnan(x)})

"""From outcomes per target to a result per cell. Only sums reach the driver."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.summary import HEADLINE, METRICS, Estimate, Result
from tagnet_spark.workflows.evaluate.grid import Cell
from tagnet_spark.workflows.evaluate.hiding import codes_in
from tagnet_spark.workflows.evaluate.significance import Moments, holm
from tagnet_spark.workflows.exposure import Spread

_HEADLINE = list(METRICS).index(HEADLINE)
_DIGITS = 8
"""Few enough that the order in which shards are summed does not show."""


class Outcome(NamedTuple):
    """How one cell did on one shard's targets in one split."""

    cell: Cell
    split: int
    shard: int
    table: pa.Table


class Reach(NamedTuple):
    """How one cell's lists spread over the documents in one split. See `Result`."""

    coverage: float = 0
    gini: float = np.nan
    top_share: float = np.nan
    novelty: float = np.nan

    @staticmethod
    def of(spread: Spread | None, documents: int, lists: int, users: int) -> "Reach":
        if spread is None:
            return Reach()
        shares = spread.coverage(documents), spread.gini(documents), spread.top_share(lists)
        return Reach(*shares, spread.novelty(users))


class _ByUser(NamedTuple):
    """Sums and numbers of values, by user, cell and metric."""

    totals: Floats
    counts: Floats

    def behind(self, best: Longs) -> Moments:
        """The differences in the headline metric between each cell and another."""
        totals, counts = self.totals[:, :, _HEADLINE], self.counts[:, :, _HEADLINE]
        return Moments.of(totals - totals[:, best], counts)


def summarise(
    outcomes: Blocks[Outcome], reaches: Mapping[Cell, Sequence[Reach]], shards: int
) -> list[Result]:
    """A result for each cell of `reaches`, in its order."""
    cells, size, columns = list(reaches), len(reaches), ["user", *METRICS]
    number = {cell: at for at, cell in enumerate(cells)}
    pieces = outcomes.map(lambda got: (got.shard, (number[got.cell], got.table.select(columns))))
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
    return [
        Result(
            targets=cell.targets,
            cutoff=cell.cutoff,
            label=cell.label,
            method=cell.method,
            count=int(moments.counts[at, _HEADLINE]),
            users=int(moments.users[at, _HEADLINE]),
            metrics=dict(zip(METRICS, map(_estimate, means[at], margins[at]), strict=True)),
            **_mean_reach(reaches[cell]),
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
    """For each cell, the best of those that met the same targets at the same cut-off."""
    kinds = np.array([f"{cell.targets} {cell.cutoff}" for cell in cells])
    return np.array([np.where(kinds == kind, means, -1).argmax() for kind in kinds])


def _mean_reach(splits: Sequence[Reach]) -> dict[str, Any]:
    """Each measure's mean over the splits in which it has a value."""
    known = (column[~np.isnan(column)] for column in np.array(splits, np.float64).T)
    means = (round(float(values.mean()), _DIGITS) if len(values) else None for values in known)
    return dict(zip(Reach._fields, means, strict=True))


def _estimate(mean: float, margin: float) -> Estimate:
    ends = {"mean": mean, "low": mean - margin, "high": mean + margin}
    return Estimate(**{name: round(x, _DIGITS) for name, x in ends.items() if not np.isnan(x)})

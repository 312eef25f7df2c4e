"""Step 3: clusters of correlated attributes.

The strongest attribute that resembles no earlier leader leads a cluster. Every member is compared
with the leader itself, so a chain of weak links joins nothing, and no square matrix is needed.
"""

from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Self

import numpy as np

from tagnet_spark.eca.survey import Classified
from tagnet_spark.eca.table import STATISTIC_CELLS, Block, Table
from tagnet_spark.kernels.arrays import Floats, Longs, split_positions
from tagnet_spark.kernels.eca.algebra import cross
from tagnet_spark.kernels.eca.histogram import Histogram

MAX_CLUSTER = 2048


@dataclass(frozen=True)
class Standardised:
    """Some attributes at unit variance. Centring would fill in the zeros, so it is left to sums."""

    table: Table
    rows: int
    offset: Floats
    """Each column's mean in `table`."""
    mean: Floats
    deviation: Floats
    """With `mean`, in the attribute's own units."""
    class_means: Floats
    """Attributes by classes, in deviations from the mean."""

    @classmethod
    def of(cls, data: Classified, histogram: Histogram, attributes: Longs) -> Self:
        rows, classes = int(data.totals.sum()), len(data.totals)
        indptr, upper = histogram.bins
        least, greatest = histogram.low[indptr[attributes]], upper[indptr[attributes + 1] - 1]
        # Values far from zero are moved next to it, or their squares would swamp their variance.
        shift = np.where((least > 0) | (greatest < 0), least, 0)
        span = np.maximum(greatest - shift, shift - least)
        table = data.table.map(lambda block: _rescale(shift, span, block.columns(attributes)))
        sums = table.total(partial(_moments, classes), add)
        mean = sums[:, :-1].sum(axis=1) / rows
        deviation = np.sqrt(sums[:, -1] / rows - mean**2)
        class_means = (sums[:, :-1] / data.totals - mean[:, None]) / deviation[:, None]
        table = table.map(partial(_rescale, np.zeros(len(attributes)), deviation))
        return cls(
            table, rows, mean / deviation, shift + mean * span, deviation * span, class_means
        )


def cluster(
    columns: Standardised, threshold: float, floors: Floats, most_leaders: int
) -> list[Longs]:
    """Cluster the first `len(floors)` columns, which come strongest first; leaders stay first.

    Once there are `most_leaders`, a column joins the nearest if their correlation reaches its
    floor, and otherwise joins none.
    """
    count, rows, offset = len(floors), columns.rows, columns.offset[: len(floors)]
    table = columns.table.map(lambda block: block.columns(np.arange(count)))
    nearest, closeness = np.zeros(count, dtype=np.int64), np.full(count, -1.0)
    leaders = 0
    while leaders < most_leaders and (free := np.flatnonzero(closeness <= threshold)).size:
        batch = free[: max(1, min(STATISTIC_CELLS // count, 4 * (most_leaders - leaders)))]
        products = table.total(partial(_products, batch), add).T / rows
        correlations = np.abs(products - np.outer(offset[batch], offset)).round(9)
        for candidate, alike in zip(batch, correlations, strict=True):
            if closeness[candidate] <= threshold and leaders < most_leaders:
                alike[candidate] = np.inf
                closer = alike > closeness
                nearest[closer], closeness[closer] = leaders, alike[closer]
                leaders += 1
    joined = np.flatnonzero((closeness > threshold) | (closeness >= floors))
    return [
        joined[members[start : start + MAX_CLUSTER]]
        for members in split_positions(nearest[joined], leaders)
        for start in range(0, len(members), MAX_CLUSTER)
    ]


def _rescale(shift: Floats, scale: Floats, block: Block) -> Block:
    attributes = block.values.indices
    return block.with_cells((block.values.data - shift[attributes]) / scale[attributes])


def _moments(classes: int, block: Block) -> Floats:
    """Each column's sum in each class, and then its sum of squares."""
    values = block.values
    width = values.shape[1]
    cells = values.indices.astype(np.int64) * classes + block.per_cell(block.labels)
    sums = np.bincount(cells, values.data, width * classes).reshape(width, classes)
    squares = np.bincount(values.indices, values.data**2, width)
    return np.column_stack([sums, squares]).astype(np.float64)


def _products(batch: Longs, block: Block) -> Floats:
    return cross(block.values, block.values[:, batch])

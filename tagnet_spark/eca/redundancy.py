"""Step 3: clusters of correlated attributes.

Only the candidates for leader are compared with the other attributes, a batch in each pass over the
table, so no square matrix of correlations is needed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats, Longs, split_positions
from tagnet_spark.eca.binning import Classified
from tagnet_spark.eca.kernels.algebra import cross
from tagnet_spark.eca.kernels.clusters import add_leaders, no_clusters
from tagnet_spark.eca.kernels.histogram import Histogram
from tagnet_spark.eca.table import STATISTIC_CELLS, LabelledTable, RowBlock

MAX_CLUSTER = 2048


@dataclass(frozen=True)
class ScaledColumns:
    """Some attributes and their moments. Centring would fill in the zeros, so it comes last."""

    table: LabelledTable
    """Holds (value - shift) / span, which is what `mean` and `deviation` describe."""
    rows: int
    shift: Floats
    span: Floats
    mean: Floats
    deviation: Floats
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
        table = data.table.map(partial(_rescale, attributes, shift, span))
        sums = table.total(partial(_moments, classes), add)
        mean = sums[:, :-1].sum(axis=1) / rows
        deviation = np.sqrt(sums[:, -1] / rows - mean**2)
        class_means = (sums[:, :-1] / data.totals - mean[:, None]) / deviation[:, None]
        return cls(table, rows, shift, span, mean, deviation, class_means)

    def correlator(self) -> Callable[[Floats, Longs, Longs], Floats]:
        """From the summed products of two lots of columns to their correlations.

        It holds no table, so it can go to an executor.
        """
        rows, mean, deviation = self.rows, self.mean, self.deviation

        def correlate(products: Floats, left: Longs, right: Longs) -> Floats:
            covariances = products / rows - np.outer(mean[left], mean[right])
            return covariances / np.outer(deviation[left], deviation[right])

        return correlate


def cluster(
    columns: ScaledColumns, threshold: float, floors: Floats, most_leaders: int
) -> list[Longs]:
    """Cluster the first `len(floors)` columns, which come strongest first.

    Once there are `most_leaders`, a column joins the nearest if their correlation reaches its
    floor, and otherwise joins none.
    """
    count, correlate = len(floors), columns.correlator()
    table = columns.table.map(lambda block: block.columns(np.arange(count)))
    nearest, closeness = membership = no_clusters(count)
    leaders = 0
    while leaders < most_leaders and (free := np.flatnonzero(closeness <= threshold)).size:
        batch = free[: max(1, min(STATISTIC_CELLS // count, 4 * (most_leaders - leaders)))]
        products = table.total(partial(_products, batch), add).T
        correlations = np.ascontiguousarray(correlate(products, batch, np.arange(count)))
        leaders = add_leaders(membership, leaders, most_leaders, batch, correlations, threshold)
    joined = np.flatnonzero((closeness > threshold) | (closeness >= floors))
    return [
        joined[members[start : start + MAX_CLUSTER]]
        for members in split_positions(nearest[joined], leaders)
        for start in range(0, len(members), MAX_CLUSTER)
    ]


def _rescale(attributes: Longs, shift: Floats, span: Floats, block: RowBlock) -> RowBlock:
    values = block.values[:, attributes]
    values.data -= shift.take(values.indices)
    values.data /= span.take(values.indices)
    return RowBlock(values, block.labels)


def _moments(classes: int, block: RowBlock) -> Floats:
    """Each column's sum in each class, and then its sum of squares."""
    values, rows = block.values, len(block.labels)
    by_class = csr_array((np.ones(rows), (block.labels, np.arange(rows))), (classes, rows))
    squares = np.bincount(values.indices, values.data**2, values.shape[1])
    return np.column_stack([(by_class @ values).toarray().T, squares])


def _products(batch: Longs, block: RowBlock) -> Floats:
    return cross(block.values, block.values[:, batch])

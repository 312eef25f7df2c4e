"""The first passes over a table: its classes, and each attribute's histogram."""

from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.kernels.histogram import (
    BinCounts,
    Bins,
    Histogram,
    compact,
    refine,
    tally,
    with_zeros,
)
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.table import STATISTIC_CELLS, LabelledTable, RowBlock

MAX_CLASSES = 256
MAX_WHOLE_NUMBER_CLASSES = 32
MAX_REFINEMENTS = 6
COARSEST, FINEST = 16, 128


class Classified(NamedTuple):
    table: LabelledTable
    """Its labels are class codes."""
    totals: Longs


def classify(table: LabelledTable, settings: EcaSettings) -> Classified:
    """Number the classes, which for a numeric target are its quantile bins."""
    labels = table.total(lambda block: _some_labels(block.labels), _some_labels)
    if len(labels) < 2:
        raise InputError(f"the labels hold one class, {labels.tolist()[0]!r}; ECA needs two")
    if _is_numeric(labels, settings):
        labels = _quantiles(table, settings.n_bins)
    elif len(labels) > MAX_CLASSES:
        raise InputError(
            f"the labels hold more than the limit of {MAX_CLASSES} classes. "
            "If they are amounts, set the target to numeric"
        )
    coded = table.map(
        lambda block: RowBlock(block.values, np.searchsorted(labels, block.labels).astype(np.int32))
    )
    classes = len(labels)
    return Classified(
        coded, coded.total(lambda block: np.bincount(block.labels, minlength=classes), add)
    )


def histograms(data: Classified, width: int) -> Histogram:
    """Binary attributes take one pass; others take more, until no bin is crowded."""
    histogram = count_in(Bins.by_sign(width), data)
    numeric = max(1, int(np.count_nonzero(histogram.low < histogram.bins.upper)))
    resolution = min(max(STATISTIC_CELLS // (numeric * len(data.totals)), COARSEST), FINEST)
    for refinement in range(MAX_REFINEMENTS):
        finer = refine(histogram, resolution, geometric=refinement % 2 == 1)
        if finer is None:
            break
        histogram = count_in(finer, data)
    return histogram


def count_in(bins: Bins, data: Classified) -> Histogram:
    found = data.table.total(partial(_tally, bins, len(data.totals)), BinCounts.merge)
    return compact(bins, with_zeros(bins, found, data.totals))


def _tally(bins: Bins, classes: int, block: RowBlock) -> BinCounts:
    attributes = block.values.indices.astype(np.int32, copy=False)
    return tally(bins, attributes, block.values.data, block.per_cell(block.labels), classes)


def _some_labels(*labels: NDArray[Any]) -> NDArray[Any]:
    """The distinct labels, or just enough of them to show that they are too many."""
    return np.unique(np.concatenate(labels))[: MAX_CLASSES + 1]


def _is_numeric(labels: NDArray[Any], settings: EcaSettings) -> bool:
    numbers = labels.dtype.kind in "iuf"
    if settings.target == "numeric" and not numbers:
        raise InputError(f"the target is said to be numeric, but holds {labels.tolist()[-1]!r}")
    if settings.target != "auto" or not numbers:
        return settings.target == "numeric"
    return len(labels) > (settings.n_bins if (labels % 1).any() else MAX_WHOLE_NUMBER_CLASSES)


def _quantiles(table: LabelledTable, count: int) -> Floats:
    """The greatest value of each bin. A value that many rows share is never split."""

    def as_attribute(block: RowBlock) -> RowBlock:
        column = csr_array(block.labels.astype(np.float64)[:, None])
        return RowBlock(column, np.zeros(len(block.labels), np.int32))

    rows = np.array([table.total(lambda block: len(block.labels), add)])
    histogram = histograms(Classified(table.map(as_attribute), rows), 1)
    shares = np.cumsum(histogram.counts)[:-1] / rows
    cuts = np.abs(shares[:, None] - np.arange(1, count) / count).argmin(axis=0)
    return np.append(histogram.bins.upper[np.unique(cuts)], np.inf)

"""Entropic Component Allocation from end to end, on a table in memory or on Spark."""

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.allocation import Allocation, Measured, by_thresholds, by_width
from tagnet_spark.eca.binning import classify, histograms
from tagnet_spark.eca.compression import POOL
from tagnet_spark.eca.model import EcaModel, Reason
from tagnet_spark.eca.relevance import measure_relevance
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.splitting import measure_splitting
from tagnet_spark.eca.table import LabelledTable


def fit(table: LabelledTable, width: int, settings: EcaSettings) -> EcaModel:
    data = classify(table, settings)
    histogram = histograms(data, width)
    relevance = measure_relevance(data, histogram)
    if not relevance.varies.any():
        raise InputError(f"every attribute is constant over the {data.totals.sum():,} rows")
    splitting = measure_splitting(data, histogram, relevance, settings)
    measured = Measured(data, histogram, relevance, splitting)
    seed = settings.eca_seed if splitting.form == "randomised" else None
    if settings.n_components is None:
        allocation = by_thresholds(measured, settings, seed)
    else:
        allocation = by_width(measured, settings.n_components, settings.threshold_c, seed)
    return _model(measured, allocation, settings)


def _model(measured: Measured, allocation: Allocation, settings: EcaSettings) -> EcaModel:
    relevance, splitting = measured.relevance, measured.splitting
    reasons, attributes, columns, components = allocation
    width = len(reasons)
    mean, deviation, clusters = np.zeros(width), np.ones(width), np.full(width, -1)
    mean[attributes] = columns.shift + columns.span * columns.mean
    deviation[attributes] = columns.span * columns.deviation
    numbers = {POOL: POOL}
    for part in components:
        if part.cluster not in numbers:
            clusters[attributes[part.members]] = numbers[part.cluster] = len(numbers) - 1
    loadings = (
        np.concatenate([part.loadings for part in components]),
        np.concatenate([attributes[part.members] for part in components]),
        np.cumsum([0, *(len(part.members) for part in components)]),
    )
    return EcaModel(
        settings=settings,
        form=splitting.form,
        reason=np.where(relevance.varies, reasons, Reason.CONSTANT),
        gain=relevance.gain,
        gain_point=np.where(relevance.varies, relevance.point, np.nan),
        split_gain=splitting.gain,
        split_point=np.where(splitting.partner < 0, np.nan, splitting.point),
        partner=splitting.partner,
        cluster=clusters,
        mean=mean,
        deviation=deviation,
        loadings=csr_array(loadings, (len(components), width)),
        output_cluster=np.array([numbers[part.cluster] for part in components]),
        variance_share=np.array([part.variance_share for part in components]),
    )

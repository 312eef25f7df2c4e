"""The metrics of each target, from the ranks at which its hidden documents were suggested."""

import numpy as np

from tagnet_spark.core.arrays import Floats, Integers, Mask, spans


def measure(
    hidden: Integers, listed: Integers, hits: Integers, ranks: Integers, cutoff: int
) -> dict[str, Floats]:
    """Each target has some documents `hidden`, some `listed`, and `hits` that are both.

    `ranks` has the ranks of the hits, from 1, in ascending order for one target after another.
    Accuracy is the mean of those ranks, and NaN for a target without a hit.
    """
    target = np.repeat(np.arange(len(hits)), hits)
    precision_there = spans(np.ones_like(hits), hits + 1) / ranks
    early = ranks <= cutoff
    ideal_gain = np.cumsum(1 / np.log2(np.arange(cutoff) + 2))

    def total(values: Floats | Integers | Mask) -> Floats:
        return np.bincount(target, values, minlength=len(hits)).astype(np.float64)

    return {
        "recall": hits / hidden,
        "precision": hits / np.maximum(listed, 1),
        "accuracy": total(ranks) / np.where(hits > 0, hits, np.nan),
        "map": total(precision_there) / hidden,
        "satisfaction": (hits > 0).astype(np.float64),
        "map_at": total(precision_there * early) / hidden,
        "recall_at": total(early) / hidden,
        "ndcg_at": total(early / np.log2(ranks + 1)) / ideal_gain[np.minimum(hidden, cutoff) - 1],
    }

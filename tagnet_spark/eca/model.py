"""A fitted reduction: applying it and explaining it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.eca.settings import EcaSettings

NAMED_MEMBERS = 2


class Reason(IntEnum):
    """Why an attribute was kept or, from CONSTANT on, dropped."""

    RELEVANT = 0
    SPLITS = 1
    SUPPORTS = 2
    BEST_AVAILABLE = 3
    CONSTANT = 4
    BELOW_THRESHOLDS = 5
    WITHIN_CHANCE = 6
    OUTRANKED = 7


@dataclass(frozen=True, eq=False)
class EcaModel:
    settings: EcaSettings
    form: str
    # By attribute; docs/eca.md says what each means.
    reason: Longs
    gain: Floats
    gain_point: Floats
    split_gain: Floats
    split_point: Floats
    partner: Longs
    cluster: Longs
    mean: Floats
    deviation: Floats
    loadings: csr_array
    """Outputs by standardised attributes."""
    output_cluster: Longs
    variance_share: Floats
    names: list[str] | None = None
    """None if the attributes are known by position."""
    first_index: int | None = None
    """The number that the training file gave to the first position."""

    @property
    def width(self) -> int:
        return len(self.reason)

    @property
    def kept(self) -> Longs:
        return np.flatnonzero(self.reason < Reason.CONSTANT)

    def shortfall(self) -> str | None:
        """What to warn of, if the table did not give what was asked for."""
        asked, outputs = self.settings.n_components, len(self.output_cluster)
        if asked is None and Reason.BEST_AVAILABLE in self.reason:
            return (
                "no attribute passes the thresholds: none says more about the class than chance"
                f" would (the best gain is {self.gain.max():.3g})"
            )
        if asked is not None and outputs < asked:
            return f"the attributes span only {outputs} of the {asked} components asked for"
        return None

    def transform(self, values: csr_array | Floats) -> Floats:
        kept = self.kept
        weights = self.loadings[:, kept].multiply(1 / self.deviation[kept]).T.tocsr()
        if issparse(values):
            return np.asarray((values[:, kept] @ weights).toarray() - self.mean[kept] @ weights)
        return np.asarray((values[:, kept] - self.mean[kept]) @ weights)

    def attribute_names(self) -> list[str]:
        if self.names is not None:
            return self.names
        if self.first_index is None:
            return [f"x{position}" for position in range(self.width)]
        return [str(self.first_index + position) for position in range(self.width)]

    def output_names(self, names: Sequence[str]) -> list[str]:
        """Such as `eca3_python+numpy+12_more`, after the attributes with the largest loadings."""
        outputs = []
        indptr, indices, sizes = self.loadings.indptr, self.loadings.indices, self.loadings.data
        for output, cluster in enumerate(self.output_cluster):
            own = slice(indptr[output], indptr[output + 1])
            members = indices[own][np.lexsort((indices[own], -np.abs(sizes[own]).round(6)))]
            parts = [names[member] for member in members[:NAMED_MEMBERS]]
            if len(members) > NAMED_MEMBERS:
                parts.append(f"{len(members) - NAMED_MEMBERS}_more")
            outputs.append(f"eca{output}_{'pool_' if cluster < 0 else ''}{'+'.join(parts)}")
        return outputs

    def attribute_table(self) -> pa.Table:
        names = pa.array(self.attribute_names(), pa.string())
        reasons = pa.array([reason.name.lower().replace("_", " ") for reason in Reason])
        by_attribute = self.loadings.tocsc()
        offsets = pa.array(by_attribute.indptr, pa.int32())
        return pa.table(
            {
                "attribute": names,
                "kept": self.reason < Reason.CONSTANT,
                "reason": reasons.take(self.reason),
                "gain": self.gain,
                "gain_point": pa.array(self.gain_point, from_pandas=True),
                "split_gain": self.split_gain,
                "split_point": pa.array(self.split_point, from_pandas=True),
                "partner": names.take(pa.array(self.partner, mask=self.partner < 0)),
                "cluster": pa.array(self.cluster, mask=self.cluster < 0),
                "outputs": pa.ListArray.from_arrays(offsets, by_attribute.indices.astype(np.int32)),
                "loadings": pa.ListArray.from_arrays(offsets, by_attribute.data),
            }
        )

    def output_table(self) -> pa.Table:
        return pa.table(
            {
                "output": self.output_names(self.attribute_names()),
                "cluster": pa.array(self.output_cluster, mask=self.output_cluster < 0),
                "attributes": np.diff(self.loadings.indptr),
                "variance_share": pa.array(self.variance_share, from_pandas=True),
            }
        )

"""ECA as a scikit-learn transformer. It needs no JVM."""

import os
import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from tagnet_spark.core.arrays import Floats
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.eca.fit import fit
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.storage import load_model, to_bytes
from tagnet_spark.eca.table import InMemory, RowBlock

_DEFAULT = EcaSettings()
_PARAMETER_OF = {"eca_form": "form", "eca_seed": "random_state"}


class ECA(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Entropic Component Allocation: a wide table reduced to a few columns that predict a class.

    It keeps the attributes that say something about the class, alone or by splitting the rows,
    clusters those that are correlated, and compresses each cluster with an SVD.

    Parameters
    ----------
    n_components : int, optional
        The output width, in place of thresholds a, b and d.
    threshold_a : float, optional
        Keep an attribute whose I(attribute; class) / H(class) is above this. By default, keep
        those above 0.001 that also beat chance.
    threshold_b : float
        Or keep it if splitting on it raises another's gain by more than this, and beats chance.
    threshold_c : float
        Attributes correlated above this with a cluster's leader join the cluster.
    threshold_d : float
        The share of each cluster's variance to keep.
    form : {"auto", "exhaustive", "randomised"}
        Whether to try all pairs on all rows, or to sample. "auto" decides by size.
    target : {"auto", "classes", "numeric"}
        "auto" takes fractions, or more than 32 distinct whole numbers, as numeric.
    n_bins : int
        How many quantile bins a numeric target is cut into.
    random_state : int, RandomState or None
        The randomised form's seed.

    Attributes
    ----------
    attributes_ : DataFrame
        For each input column: why it was kept or dropped, its gains, cluster and loadings.
    outputs_ : DataFrame
        For each output column: its cluster, and its share of that cluster's variance.
    components_ : sparse array of shape (n_components_, n_features_in_)
        The loadings on the standardised attributes.
    n_components_ : int
    form_ : str
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        threshold_a: float | None = _DEFAULT.threshold_a,
        threshold_b: float = _DEFAULT.threshold_b,
        threshold_c: float = _DEFAULT.threshold_c,
        threshold_d: float = _DEFAULT.threshold_d,
        form: str = _DEFAULT.eca_form,
        target: str = _DEFAULT.target,
        n_bins: int = _DEFAULT.n_bins,
        random_state: int | np.random.RandomState | None = _DEFAULT.eca_seed,
    ) -> None:
        self.n_components = n_components
        self.threshold_a = threshold_a
        self.threshold_b = threshold_b
        self.threshold_c = threshold_c
        self.threshold_d = threshold_d
        self.form = form
        self.target = target
        self.n_bins = n_bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        settings = self._settings()
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2
        )
        values = csr_array(X)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        model = fit(InMemory(RowBlock(values, _comparable(y))), X.shape[1], settings)
        if hasattr(self, "feature_names_in_"):
            model = replace(model, names=self.feature_names_in_.tolist())
        if shortfall := model.shortfall():
            warnings.warn(f"{shortfall}; keeping the best available", stacklevel=2)
        self.model_ = model
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self.model_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        names = _check_feature_names_in(self, input_features, generate_names=False)
        names = self.model_.attribute_names() if names is None else list(map(str, names))
        return np.array(self.model_.output_names(names), dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file, which `load` and `tagnet reduce --model` both read."""
        check_is_fitted(self)
        Location.of(path).write_bytes(to_bytes(self.model_))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file, or the model in an output folder of `tagnet reduce`."""
        model = load_model(Location.of(path))
        estimator = cls(**{_PARAMETER_OF.get(key, key): value for key, value in model.settings})
        estimator.model_, estimator.n_features_in_ = model, model.width
        if model.names is not None:
            estimator.feature_names_in_ = np.array(model.names, dtype=object)
        return estimator

    @property
    def attributes_(self) -> pd.DataFrame:
        table = self.model_.attribute_table().to_pandas()
        return table.astype({"cluster": "Int64"}).set_index("attribute")

    @property
    def outputs_(self) -> pd.DataFrame:
        table = self.model_.output_table().to_pandas()
        return table.astype({"cluster": "Int64"}).set_index("output")

    @property
    def components_(self) -> csr_array:
        return self.model_.loadings.copy()

    @property
    def n_components_(self) -> int:
        return len(self.model_.output_cluster)

    @property
    def form_(self) -> str:
        return self.model_.form

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _settings(self) -> EcaSettings:
        given = {
            key: getattr(self, _PARAMETER_OF.get(key, key)) for key in EcaSettings.model_fields
        }
        if not isinstance(self.random_state, Integral):
            given["eca_seed"] = check_random_state(self.random_state).randint(2**31)
        try:
            return EcaSettings(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            key = str(fault["loc"][0])
            message = f"{_PARAMETER_OF.get(key, key)}={fault['input']!r}: {fault['msg']}"
            raise InputError(message) from None


def _comparable(labels: NDArray[Any]) -> NDArray[Any]:
    """Python objects become numbers if they all are, and otherwise text."""
    if labels.dtype != object:
        return labels
    if (missing := pd.isna(labels)).any():
        raise InputError(f"the label of row {missing.argmax()} is missing")
    inferred = np.asarray(pd.Series(labels).infer_objects())
    return inferred.astype(str) if inferred.dtype == object else inferred

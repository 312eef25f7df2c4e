"""Settings of Entropic Component Allocation, and of the tables that `reduce` reads."""

from typing import Literal

from pydantic import Field

from tagnet_spark.settings.base import Section
from tagnet_spark.settings.input import TableSettings

DEFAULT_GAIN = 0.001


class Thresholds(Section):
    threshold_a: float | None = Field(default=None, ge=0, le=1)
    """ECA keeps gains above this (default: 0.001, and in `reduce` only if beyond chance)."""
    threshold_b: float = Field(default=0.001, ge=0, le=1)
    """ECA also keeps an attribute whose split raises another's gain by more than this."""
    threshold_c: float = Field(default=0.5, ge=0, le=1)
    """In ECA, attributes correlated above this with a cluster's leader join the cluster."""
    threshold_d: float = Field(default=0.95, gt=0, le=1)
    """The share of each cluster's variance that ECA keeps."""


class EcaMethodSettings(Thresholds):
    """Of `--method eca`."""

    eca_ridge: float = Field(default=10, ge=0.001)
    """The ridge penalty of `eca`'s fit, as a multiple of the class's variance."""


class EcaSettings(Thresholds):
    """Of a fit to a labelled table."""

    n_components: int | None = Field(default=None, ge=1)
    """The output width, in place of thresholds a, b and d."""
    eca_form: Literal["auto", "exhaustive", "randomised"] = "auto"
    """Whether to try all pairs of attributes on all rows, or to sample; auto decides by size."""
    target: Literal["auto", "classes", "numeric"] = "auto"
    """What the labels are; auto takes fractions, or over 32 distinct integers, as numeric."""
    n_bins: int = Field(default=8, ge=2, le=32)
    """How many quantile bins a numeric target is cut into."""
    eca_seed: int = Field(default=0, ge=0)
    """The seed of the randomised form."""


class ReduceSettings(EcaSettings, TableSettings):
    triple_columns: str | None = Field(default=None, min_length=1)
    """The triples' columns, in order (row,attribute,value) or by name (attribute=page)."""
    label_columns: str | None = Field(default=None, min_length=1)
    """The labels' columns, in order (row,label) or by name (label=churned)."""
    decimal: Literal["point", "comma"] = "point"
    """The decimal mark of values and labels."""
    first_index: int | None = Field(default=None, ge=0, le=1)
    """The number of the first attribute, where they are numbered (default: 0 if seen, else 1)."""

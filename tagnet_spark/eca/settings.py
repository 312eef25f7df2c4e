"""Settings of Entropic Component Allocation."""

from typing import Literal

from pydantic import Field

from tagnet_spark.core.settings import Section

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

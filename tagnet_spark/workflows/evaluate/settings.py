"""What an evaluation compares, and on which targets."""

from typing import Literal

from pydantic import Field

from tagnet_spark.core.settings import Section
from tagnet_spark.methods.registry import METHODS
from tagnet_spark.store.summary import Targets


class EvaluateSettings(Section):
    methods: tuple[str, ...] = Field(default=tuple(METHODS), min_length=1)
    """The methods to compare. Each may have its own grid, as in 'walk k=5/8 steps=2/3'."""
    targets: tuple[Targets, ...] = Field(default=("group",), min_length=1)
    """Hide half of a group, or of a library (for the methods that make a list per user)."""
    hide: Literal["random", "newest"] = "random"
    """Which half of a target to hide."""
    min_target: int = Field(default=6, ge=2)
    """The fewest documents in a target, before half are hidden."""
    splits: int = Field(default=3, ge=1, le=100)
    """How many times to choose targets and hide their documents."""
    split_seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of the first split; the next splits count on from it."""
    cutoff: int = Field(default=100, ge=1, le=10_000)
    """The list length for MAP@, recall@, NDCG@ and coverage."""

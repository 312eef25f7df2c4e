"""Settings of the baselines."""

from pydantic import Field

from tagnet_spark.methods.settings import ListSettings

HALF_LIFE = 180.0


class PopularSettings(ListSettings):
    half_life: float = Field(default=HALF_LIFE, gt=0)
    """The age in days at which a post counts half as much towards popularity."""


class Rp3betaSettings(ListSettings):
    alpha: float = Field(default=0.4, ge=0, le=2)
    """The power to which `rp3beta` raises the probability of each step of its walk."""
    beta: float = Field(default=0.1, ge=0, le=2)
    """How strongly `rp3beta` holds popular documents back."""
    doc_neighbours: int = Field(default=200, ge=1, le=2000)
    """How many of its nearest documents `rp3beta` keeps for each document."""

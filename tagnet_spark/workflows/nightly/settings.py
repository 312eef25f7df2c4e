"""The guards and the housekeeping of unattended runs."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class NightlySettings(Section):
    keep: int = Field(default=7, ge=2)
    """How many nightly runs to keep."""
    max_shrink: float = Field(default=0.2, ge=0, le=1)
    """The share of its rows that a dump or linkout file may lose since the last run."""
    allow_shrink: bool = False
    """Accept inputs however much they have shrunk."""

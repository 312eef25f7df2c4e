"""The guards, the steadiness and the housekeeping of unattended runs."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class NightlySettings(Section):
    keep: int = Field(default=7, ge=1)
    """How many nightly runs to keep."""
    max_shrink: float = Field(default=0.2, ge=0, le=1)
    """The share of its rows that a dump or linkout file may lose since the last run."""
    allow_shrink: bool = False
    """Accept a night however much its inputs or lists have shrunk."""
    max_linkout_days: int = Field(default=31, ge=1)
    """How much older than the dump the linkouts in --dumps may be."""
    retrain_days: int = Field(default=30, ge=0)
    """After how many days a fresh model is trained, to replace the kept one if it is no worse."""
    retrain_change: float = Field(default=0.1, ge=0)
    """The change in the number of posts, as a share, that has the same effect."""
    tie_margin: float = Field(default=0.2, ge=0)
    """By what share of its score a published suggestion must be beaten to lose its place."""
    new_after_days: int = Field(default=30, ge=0, le=36_500)
    """How long a document must have been out of a list to count as new there again."""

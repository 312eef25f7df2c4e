"""How output is published."""

from pydantic import Field

from tagnet_spark.core.settings import Section

TABLES = ("recommendations", "popular", "related", "people", "clean", "links", "titles")
"""The tables that a run may have. Each is a folder of Parquet files, keyed by its first column."""


class PublishSettings(Section):
    wait_minutes: float = Field(default=60, ge=0)
    """How long to wait for another run that is writing to the same folder."""

"""What every method is told."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class ListSettings(Section):
    top: int = Field(default=20, ge=1, le=10_000)
    """The most documents in a list."""

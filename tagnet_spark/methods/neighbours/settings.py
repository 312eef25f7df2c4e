"""Settings of the methods that start from the nearest users or groups."""

from pydantic import Field

from tagnet_spark.methods.settings import ListSettings


class NeighbourSettings(ListSettings):
    k: int = Field(default=12, ge=1, le=1000)
    """Neighbours of each user or group."""

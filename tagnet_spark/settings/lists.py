"""Which lists to make."""

from pydantic import Field

from tagnet_spark.recommend.registry import MethodName
from tagnet_spark.settings.base import Section


class ListSettings(Section):
    method: MethodName = "ranker"
    """How to choose the documents."""
    k: int = Field(default=12, ge=1, le=1000)
    """Neighbours of each user or group."""
    top: int = Field(default=20, ge=1, le=10_000)
    """The most documents in a list."""

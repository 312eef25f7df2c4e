"""The ranker learns all else from the corpus."""

from pydantic import Field

from tagnet_spark.methods.settings import ListSettings


class RankerSettings(ListSettings):
    min_group: int = Field(default=3, ge=1)
    """The fewest documents in a group that `ranker` makes a list for."""

"""The ranker learns all else from the corpus."""

from pydantic import Field

from tagnet_spark.settings.base import Section


class RankerSettings(Section):
    min_group: int = Field(default=3, ge=1)
    """The fewest documents in a group that `ranker` makes a list for."""

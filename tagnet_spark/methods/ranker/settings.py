"""The ranker learns all else from the corpus."""

from pydantic import Field

from tagnet_spark.methods.settings import ListSettings
from tagnet_spark.methods.text.settings import TextSettings


class RankerSettings(ListSettings, TextSettings):
    min_group: int = Field(default=3, ge=1)
    """The fewest documents in a group that `ranker` makes a list for."""
    effort: float = Field(default=1, ge=0.1, le=10)
    """Multiplies the work that `ranker` spends on a list: more is better, and less is quicker."""
    name_neighbours: bool = False
    """Fill `via_user` and `via_tag`, which show other users' names and tags to a list's owner."""

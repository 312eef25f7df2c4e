"""What cleaning takes out."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class CleaningSettings(Section):
    automatic_tags: str = r"no-tag|bibtex-import|\*?file-import(-\d+)*"
    """A regular expression for whole tags that are not the user's own choice."""
    max_group: int = Field(default=1_000_000, ge=1)
    """The most documents in one tag group after spam removal; a larger one is refused."""

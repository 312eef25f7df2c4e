"""What cleaning takes out."""

from tagnet_spark.settings.base import Section


class CleaningSettings(Section):
    automatic_tags: str = r"no-tag|bibtex-import|\*?file-import(-\d+)*"
    """A regular expression for whole tags that are not the user's own choice."""

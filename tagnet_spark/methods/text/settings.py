"""Words need no setting."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class TextSettings(Section):
    text_model: str | None = Field(default=None, min_length=1)
    """A sentence encoder for --titles: a name on the Hugging Face hub, or a folder."""

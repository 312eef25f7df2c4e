"""How output is published."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class PublishSettings(Section):
    wait_minutes: float = Field(default=60, ge=0)
    """How long to wait for another run that is writing to the same folder."""

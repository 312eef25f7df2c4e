"""Settings that change speed and memory, and never a result."""

from pydantic import Field

from tagnet_spark.core.settings import Section


class EngineSettings(Section):
    block_rows: int = Field(default=4_000_000, ge=1)
    """Rows that one task works on at a time; this bounds its memory."""
    cores: int | None = Field(default=None, ge=1)
    """Cores to use in local mode (default: all)."""

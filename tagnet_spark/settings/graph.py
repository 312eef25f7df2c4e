"""Settings of the methods that work on neighbourhood graphs."""

from pydantic import Field

from tagnet_spark.settings.base import Section


class GraphSettings(Section):
    z: int | None = Field(default=None, ge=1)
    """Groups chosen from the neighbourhood graph for each target (default: k)."""
    steps: int = Field(default=2, ge=1)
    """Steps of the random walk."""
    mutual_threshold: float = Field(default=0, ge=0, le=1)
    """The least cosine at which `mutual` counts an edge."""
    mutual_weighted: bool = False
    """Make `mutual` sum the edges' cosines instead of counting edges."""
    cohesion: float = Field(default=0, ge=0, le=10)
    """How strongly hybrid, mutual and walk favour documents that hold the graph together."""
    max_neighbourhood: int = Field(default=250_000, ge=1)
    """The most groups in one neighbourhood graph; a larger one is refused."""

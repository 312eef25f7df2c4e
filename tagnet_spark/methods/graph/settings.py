"""Settings of the methods that work on neighbourhood graphs."""

from pydantic import Field

from tagnet_spark.eca.settings import Thresholds
from tagnet_spark.methods.neighbours.settings import NeighbourSettings


class GraphSettings(NeighbourSettings):
    z: int | None = Field(default=None, ge=1)
    """Groups chosen from the neighbourhood graph for each target (default: k)."""
    cohesion: float = Field(default=0, ge=0, le=10)
    """How strongly to favour documents that hold the neighbourhood graph together."""
    max_neighbourhood: int = Field(default=250_000, ge=1)
    """The most groups in one neighbourhood graph; a larger one is refused."""


class WalkSettings(GraphSettings):
    steps: int = Field(default=2, ge=1)
    """Steps of the random walk."""


class MutualSettings(GraphSettings):
    mutual_threshold: float = Field(default=0, ge=0, le=1)
    """The least cosine at which `mutual` counts an edge."""
    mutual_weighted: bool = False
    """Make `mutual` sum the edges' cosines instead of counting edges."""


class EcaMethodSettings(GraphSettings, Thresholds):
    eca_ridge: float = Field(default=10, ge=0.001)
    """The ridge penalty of `eca`'s fit, as a multiple of the class's variance."""

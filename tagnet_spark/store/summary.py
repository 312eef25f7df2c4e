"""What an evaluation records about itself."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from tagnet_spark.store.manifest import CleaningStage, Counts, Histograms

FORMAT_VERSION = 1

Targets = Literal["group", "library"]

METRICS = {
    "recall": "Recall",
    "precision": "Precision",
    "accuracy": "Accuracy",
    "map": "MAP",
    "satisfaction": "Satisfaction",
    "map_at": "MAP@{}",
    "recall_at": "Recall@{}",
    "ndcg_at": "NDCG@{}",
}
"""With their titles: the paper's five, on whole lists, then those at the cut-off."""

HEADLINE = "map_at"
"""The metric that names the best method, and on which the others are tested against it."""


class Estimate(BaseModel):
    """A mean, if there was any value, and its 95% interval, if two users had one."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def margin(self) -> float | None:
        return None if self.low is None or self.high is None else (self.high - self.low) / 2


class Result(BaseModel):
    """One method with one choice of settings, over all the splits of one kind of target."""

    targets: Targets
    label: str
    method: str
    count: int
    """Targets, over all splits."""
    users: int
    metrics: dict[str, Estimate]
    coverage: float
    """The share of the documents that some list shows within the cut-off."""
    best: bool
    """It has the highest `map_at` on these targets."""
    difference: Estimate
    """Its `map_at` less the best's, paired by target."""
    p_value: float | None
    """Of that difference, adjusted by Holm's method for the number of comparisons."""


class Summary(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str
    tagnet_version: str
    started: datetime
    inputs: dict[str, str]
    settings: dict[str, Any]
    warnings: list[str]
    counts: dict[CleaningStage, Counts]
    """Of the whole corpus, before anything is hidden."""
    pruning_rounds: list[int]
    results: list[Result]
    seconds: dict[str, float]
    papers_per: dict[CleaningStage, Histograms]

    def title(self, metric: str) -> str:
        return METRICS[metric].format(self.settings["cutoff"])

"""What an evaluation records about itself."""

from datetime import datetime
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from tagnet_spark.store.manifest import CleaningStage, Counts, Histograms, Input

FORMAT_VERSION = 2

Targets = Literal["group", "library", "newcomer", "first-post"]
"""The kinds of target that a list of documents can have."""
TargetKind = Literal[Targets, "post"]
NEWCOMERS: tuple[Targets, ...] = ("newcomer", "first-post")

_TARGET_TITLES: dict[TargetKind, str] = {
    "group": "groups",
    "library": "users",
    "newcomer": "newcomers before their first post",
    "first-post": "newcomers after their first post",
    "post": "posts to be tagged",
}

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

    targets: TargetKind
    cutoff: int
    label: str
    method: str
    count: int
    """Targets, over all splits."""
    users: int
    metrics: dict[str, Estimate]
    coverage: float
    """The share of the documents that some list shows within the cut-off."""
    gini: float | None = None
    """The Gini coefficient of how often each document is shown."""
    top_share: float | None = None
    """The share of the targets that are shown the commonest document."""
    novelty: float | None = None
    """The mean self-information of what is shown, in bits."""
    best: bool
    """It has the highest `map_at` on these targets, at this cut-off."""
    difference: Estimate
    """Its `map_at` less the best's, paired by target."""
    p_value: float | None
    """Of that difference, adjusted by Holm's method for the number of comparisons."""

    def title(self, metric: str) -> str:
        return METRICS[metric].format(self.cutoff)


class SplitRecord(BaseModel):
    number: int
    start: datetime | None = None
    """For a cut in time, the posts from `start` until `end` are hidden."""
    end: datetime | None = None
    targets: dict[TargetKind, int]


class Summary(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str
    tagnet_version: str
    started: datetime
    inputs: dict[str, str]
    readings: dict[str, Input] = {}
    """How each table among the inputs was read."""
    settings: dict[str, Any]
    warnings: list[str]
    counts: dict[CleaningStage, Counts]
    """Of the whole corpus, before anything is hidden."""
    pruning_rounds: list[int]
    splits: list[SplitRecord] = []
    results: list[Result]
    seconds: dict[str, float]
    papers_per: dict[CleaningStage, Histograms]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, content: Any) -> Any:
        """That had one cut-off for all the results."""
        if isinstance(content, dict) and content.get("format_version") == 1:
            cutoff = {"cutoff": content["settings"]["cutoff"]}
            return content | {"results": [result | cutoff for result in content["results"]]}
        return content

    def comparisons(self) -> list[list[Result]]:
        """The results that met the same targets at the same cut-off."""
        return [list(own) for _, own in groupby(self.results, lambda it: (it.targets, it.cutoff))]

    def title(self, kind: TargetKind) -> str:
        is_cut = any(split.start for split in self.splits)
        return "returning users" if is_cut and kind == "library" else _TARGET_TITLES[kind]

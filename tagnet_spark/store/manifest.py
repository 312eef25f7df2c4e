"""What a run records about itself."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel

FORMAT_VERSION = 2

Command = Literal["run", "nightly"]
CleaningStage = Literal["read", "spam_removed", "automatic_tags_removed", "pruned"]

STAGE_TITLES: dict[CleaningStage, str] = {
    "read": "As read",
    "spam_removed": "Without spam",
    "automatic_tags_removed": "Own tags",
    "pruned": "Pruned",
}


class Counts(BaseModel):
    """Distinct values: a repeated row counts once."""

    rows: int
    posts: int
    users: int
    documents: int
    tags: int
    groups: int


class Histograms(BaseModel):
    """How many users, tags and groups hold each number of papers."""

    user: dict[int, int]
    tag: dict[int, int]
    group: dict[int, int]


class Fit(BaseModel):
    """The least-squares line through a histogram, with both axes in log10."""

    slope: float
    intercept: float
    mean_squared_error: float


class Survey(BaseModel):
    counts: Counts
    papers_per: Histograms


class Input(BaseModel):
    path: str
    rows: int
    malformed: int
    columns: dict[str, str] = {}
    """The column that filled each role."""
    is_dump: bool = False
    """Whether it is one of CiteULike's files."""


class Output(BaseModel):
    lists: int = 0
    suggestions: int = 0
    new_suggestions: int | None = None
    """Those that no recent night has made; only nightly runs look."""


class Exposure(BaseModel):
    """How the first `length` suggestions of all the lists spread over the documents."""

    length: int
    documents: int
    """Those that may be suggested."""
    suggested: int
    gini: float
    commonest: str
    top_share: float
    """The share of the lists that have the commonest document."""


class TrainingRecord(BaseModel):
    """The age of a learned model, which nightly runs keep until it is stale."""

    retrained: bool
    """Whether this run uses a model of its own training."""
    held_back: float | None = None
    """The model's MAP on held-back posts, if this run measured it."""
    checked: date
    """The last day on which a fresh model was trained, whether or not it was then used."""
    posts: int
    """The number of posts on that day."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str
    command: Command
    tagnet_version: str
    started: datetime
    previous: str | None
    """The run that was published when this one started."""
    fingerprint: str | None
    """Equal for nightly runs on the same files and settings."""
    day: date | None = None
    """The date of a nightly run's dump or, if that has none, of the run."""
    settings: dict[str, Any]
    inputs: dict[str, Input] = {}
    audit: str | None = None
    """The result of `tagnet audit` that was applied."""
    warnings: list[str] = []
    counts: dict[CleaningStage, Counts] = {}
    pruning_rounds: list[int] = []
    """Rows before pruning, then after each round that dropped any."""
    output: Output = Output()
    exposure: Exposure | None = None
    tables: dict[str, int] = {}
    """The rows of each table in the run's folder."""
    training: TrainingRecord | None = None
    held_back: dict[date, float] = {}
    """The held-back scores of recent nights, by day."""
    seconds: dict[str, float] = {}
    fits: dict[CleaningStage, dict[str, Fit]] = {}
    """For each histogram of `papers_per` that has two points or more."""
    papers_per: dict[CleaningStage, Histograms] = {}

    @property
    def spam_posts(self) -> int:
        return self.counts["read"].posts - self.counts["spam_removed"].posts

    def expected_rows(self, table: str) -> int | None:
        """For these two, the count that was taken while they were computed."""
        if table == "recommendations":
            return self.output.suggestions
        if table == "clean" and "pruned" in self.counts:
            return self.counts["pruned"].rows
        return self.tables.get(table)

    def record(self, surveys: dict[CleaningStage, Survey], pruning_rounds: list[int]) -> None:
        self.counts = {stage: survey.counts for stage, survey in surveys.items()}
        self.papers_per = {stage: survey.papers_per for stage, survey in surveys.items()}
        self.pruning_rounds = pruning_rounds

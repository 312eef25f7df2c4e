"""What an evaluation compares, and on which targets."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, field_validator

from tagnet_spark.core.settings import ONE_OR_MORE, Section
from tagnet_spark.methods.registry import METHODS
from tagnet_spark.store.summary import Targets

HALVES = ("random", "newest")
FUTURE = "future"

_Length = Annotated[int, Field(ge=1, le=10_000)]


class EvaluateSettings(Section):
    task: Literal["documents", "tags"] = "documents"
    """Judge lists of documents, or the tags that are suggested for a post."""
    methods: Annotated[tuple[str, ...], ONE_OR_MORE] = Field(default=tuple(METHODS), min_length=1)
    """The methods to compare. Each may have its own grid, as in 'walk k=5/8 steps=2/3'."""
    targets: Annotated[tuple[Targets, ...] | None, ONE_OR_MORE] = Field(default=None, min_length=1)
    """Whose lists to judge: group, library, newcomer, first-post (default: as the data suits)."""
    hide: str = "random"
    """Half of each target (random, newest), all after a date, or after three cuts (future)."""
    min_target: int = Field(default=6, ge=2)
    """The fewest documents in a target, before half are hidden."""
    splits: int = Field(default=3, ge=1, le=100)
    """How many times to choose targets and hide half of their documents."""
    split_seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of the first split; the next splits count on from it."""
    cutoff: Annotated[tuple[_Length, ...], ONE_OR_MORE] = Field(default=(100,), min_length=1)
    """The list lengths for MAP@, recall@, NDCG@, coverage, concentration and novelty."""
    test_like_posts: bool = False
    """Read --test with the input settings of --posts, such as --columns."""

    @field_validator("hide", mode="before")
    @classmethod
    def _mode_or_date(cls, value: object) -> object:
        if value in (*HALVES, FUTURE):
            return value
        try:
            time = datetime.fromisoformat(str(value))
        except ValueError:
            raise ValueError(
                "should be random, newest, future or a date such as 2008-07-01"
            ) from None
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).isoformat()

    @property
    def cuts_time(self) -> bool:
        return self.hide not in HALVES

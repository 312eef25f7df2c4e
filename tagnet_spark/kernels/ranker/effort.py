"""How much work a list gets. Every step is capped, so a run's cost is linear in its lists."""

from typing import NamedTuple

from tagnet_spark.kernels.ranker.corpus import Corpus


class Effort(NamedTuple):
    fan_out: int
    """Users and groups reached through one document or tag: a fixed sample if there are more."""
    profile_tags: int
    """Tags that describe a document."""
    seeds: int
    """Documents of a query that are followed: an even sample if there are more."""
    votes: int
    """Documents that the neighbours of one kind may put forward, all told."""
    candidates: int
    """Documents that the network scores."""
    echoes: int
    """Best candidates whose own users and groups are followed in turn."""
    examples: int
    """Lists to learn from."""
    epochs: int
    networks: int
    """Networks whose scores are averaged."""


THOROUGH = Effort(
    fan_out=400,
    profile_tags=48,
    seeds=200,
    votes=12_000,
    candidates=320,
    echoes=20,
    examples=8000,
    epochs=8,
    networks=2,
)
QUICK = Effort(
    fan_out=96,
    profile_tags=16,
    seeds=64,
    votes=1800,
    candidates=144,
    echoes=0,
    examples=8000,
    epochs=8,
    networks=1,
)

SMALL_CORPUS_ROWS = 1_000_000


def effort_for(corpus: Corpus) -> Effort:
    return THOROUGH if corpus.size() <= SMALL_CORPUS_ROWS else QUICK

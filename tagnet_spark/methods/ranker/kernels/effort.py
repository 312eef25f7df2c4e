"""How much work a list gets. With every step capped, a run's cost is linear in its lists."""

from typing import NamedTuple

from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus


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
    diffuses: int
    """1 to walk the whole corpus for each list, which is the one step without a cap; or 0."""
    halvings: int
    """Training splits that hide a random part of some groups and libraries."""
    cuts: int
    """Training splits that hide all the posts after some time."""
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
    diffuses=1,
    halvings=48,
    cuts=10,
    examples=24_000,
    epochs=5,
    networks=2,
)
MODERATE = THOROUGH._replace(diffuses=0, halvings=2, cuts=1)
QUICK = Effort(
    fan_out=96,
    profile_tags=16,
    seeds=64,
    votes=1800,
    candidates=144,
    diffuses=0,
    halvings=1,
    cuts=1,
    examples=16_000,
    epochs=8,
    networks=1,
)

SMALL_CORPUS_ROWS = 400_000
MEDIUM_CORPUS_ROWS = 1_000_000


def effort_for(corpus: CompactCorpus) -> Effort:
    if corpus.size() <= SMALL_CORPUS_ROWS:
        return THOROUGH
    return MODERATE if corpus.size() <= MEDIUM_CORPUS_ROWS else QUICK

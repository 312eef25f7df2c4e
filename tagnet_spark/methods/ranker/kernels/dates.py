"""Time as the kernels weigh it: in eras, which each hold the same share of the posts."""

from numpy import float32 as f32

from tagnet_spark.core.jit import step
from tagnet_spark.methods.ranker.kernels.corpus import Float32s

SEED_ERAS = 32
"""A seed that is so many eras older than the newest counts a quarter as much."""
BLUR = 6
"""A date also counts, less and less, for this many eras or seasons on either side."""


@step
def recency(saved_in: int, newest: int) -> f32:
    """1 for the query's newest seed and for one that the owner has not saved, and else less."""
    return fading(newest + 1 - saved_in, SEED_ERAS) if saved_in else f32(1)


@step
def fading(eras: int, quartered: int) -> f32:
    """1 for no eras, and a quarter for `quartered` of them."""
    root = f32(quartered) / f32(quartered + max(0, eras))
    return root * root


@step
def add_blurred(spread: Float32s, centre: int, share: f32) -> None:
    for at in range(max(0, centre - BLUR), min(len(spread), centre + BLUR + 1)):
        spread[at] += share / f32(1 + abs(at - centre))

"""The sizes of generated dumps."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Shape:
    """What a dump holds, spam included. A generated one is within a tenth of the first five."""

    rows: int
    posts: int
    users: int
    articles: int
    tags: int
    shared_articles: int  # posted more than once, though now and then by one user

    def scaled(self, factor: float) -> "Shape":
        """The same site with `factor` times as much of everything."""
        return Shape(*(max(1, round(count * factor)) for count in astuple(self)))


# The first five counts of 2008 are KONECT's, and those of 2013 are from Kowald et al.,
# "Long Time No See".
SHAPES = {
    "demo": Shape(48_000, 15_000, 700, 11_500, 4_500, 1_200),
    "2008": Shape(2_411_819, 842_426, 22_715, 731_769, 153_277, 40_000),
    "2013": Shape(16_703_839, 3_879_371, 83_225, 2_955_132, 800_052, 220_000),
}

"""Where each mark of the drawings goes. The templates turn these into SVG."""

from collections.abc import Mapping
from datetime import date
from itertools import combinations
from math import ceil, cos, log10, radians, sin, sqrt
from typing import NamedTuple

from tagnet_spark.clean.distributions import fit_lines
from tagnet_spark.report.network import Group, Network
from tagnet_spark.store.manifest import CleaningStage, Fit, Histograms

PLOT_WIDTH, PLOT_HEIGHT = 260, 200
TREND_WIDTH, TREND_HEIGHT = 360, 100
RING_RADIUS = 185

Point = tuple[float, float]


class Series(NamedTuple):
    points: list[Point]
    fit: Fit | None
    line: list[Point]


class Panel(NamedTuple):
    """One histogram, before and after spam removal, on axes in powers of ten."""

    holder: str
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    series: dict[CleaningStage, Series]


class Node(NamedTuple):
    group: Group
    degrees: float
    place: Point
    radius: float


class Ring(NamedTuple):
    nodes: list[Node]
    edges: list[tuple[Node, Node, float]]
    """Weakest first, and the user's own last, so that those are drawn on top."""


class Trend(NamedTuple):
    """A score from night to night, on an axis that starts at zero."""

    points: dict[date, Point]
    y_ticks: dict[str, float]


def trend(scores: Mapping[date, float]) -> Trend:
    days = sorted(scores)
    span, highest = max(1, (days[-1] - days[0]).days), 1.2 * max(*scores.values(), 0.001)

    def height(score: float) -> float:
        return round(TREND_HEIGHT * (1 - score / highest), 1)

    return Trend(
        {
            day: (round(TREND_WIDTH * (day - days[0]).days / span, 1), height(scores[day]))
            for day in days
        },
        {f"{score:.3f}": height(score) for score in (0, highest / 2, highest)},
    )


def panels(papers_per: Mapping[CleaningStage, Histograms]) -> list[Panel]:
    """The paper's Figure 1."""
    stages: list[CleaningStage] = ["read", "spam_removed"]
    if papers_per["spam_removed"] == papers_per["read"]:
        stages.pop()
    fits = {stage: fit_lines(papers_per[stage]) for stage in stages}
    return [
        _panel(holder, {s: (getattr(papers_per[s], holder), fits[s].get(holder)) for s in stages})
        for holder in Histograms.model_fields
    ]


def _panel(holder: str, data: dict[CleaningStage, tuple[dict[int, int], Fit | None]]) -> Panel:
    pairs = [pair for histogram, _ in data.values() for pair in histogram.items()]
    x_decades, y_decades = (max(1, ceil(log10(max(axis)))) for axis in zip(*pairs, strict=True))

    def place(x: float, y: float) -> Point:
        return round(PLOT_WIDTH * x / x_decades, 1), round(PLOT_HEIGHT * (1 - y / y_decades), 1)

    def series(histogram: dict[int, int], fit: Fit | None) -> Series:
        points = [place(log10(size), log10(count)) for size, count in histogram.items()]
        line = [place(x, fit.intercept + fit.slope * x) for x in (0, x_decades)] if fit else []
        return Series(sorted(set(points)), fit, line)

    return Panel(
        holder,
        {_power_of_ten(x): place(x, 0)[0] for x in range(x_decades + 1)},
        {_power_of_ten(y): place(0, y)[1] for y in range(y_decades + 1)},
        {stage: series(*pair) for stage, pair in data.items()},
    )


def _power_of_ten(exponent: int) -> str:
    return f"{10 ** (exponent % 3)}{('', 'k', 'M', 'G')[exponent // 3]}"


def ring(network: Network) -> Ring:
    """Groups around a circle, each owner's together, with the user's own centred on the left."""
    groups = network.groups
    owners = sorted({group.owner for group in groups})
    step = 360 / (len(groups) + len(owners))
    start = 180 - step * (sum(group.owner == 0 for group in groups) - 1) / 2
    largest = max(group.size for group in groups)
    nodes = []
    for at, group in enumerate(groups):
        degrees = (start + step * (at + owners.index(group.owner))) % 360
        x, y = (round(RING_RADIUS * along(radians(degrees)), 1) for along in (cos, sin))
        nodes.append(Node(group, degrees, (x, y), 3 + 8 * sqrt(group.size / largest)))
    edges = [
        (nodes[a], nodes[b], round(network.cosines[a, b], 3))
        for a, b in combinations(range(len(nodes)), 2)
        if network.cosines[a, b] and groups[a].owner != groups[b].owner
    ]
    return Ring(nodes, sorted(edges, key=lambda edge: (edge[0].group.owner == 0, edge[2])))

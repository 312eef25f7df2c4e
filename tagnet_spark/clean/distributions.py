"""Power-law fits of papers per user, tag and group, and the jumps that a spam wave makes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tagnet_spark.core.arrays import Longs
from tagnet_spark.store.manifest import CleaningStage, Fit, Histograms, Manifest

POSSIBLE_SPAM = "Possible spam"

# What an ordinary night may add. `scripts/bench waves` measures the effect of a change here.
DEVIATIONS = {1: 3.5, 1.25: 3.5, 2: 3, 4: 2.5, 16: 2.5}
"""By the ratio of a range's ends. A wide range keeps most of its holders, so it varies less."""
DRIFT = 0.03

_STAGES: dict[CleaningStage, str] = {"read": "", "spam_removed": " after spam removal"}


class _Bulge(NamedTuple):
    surprise: float
    """The rise as a multiple of what an ordinary night allows."""
    low: int
    high: int
    before: int
    now: int


def fit_lines(histograms: Histograms) -> dict[str, Fit]:
    """The paper's regression: holders against their number of papers, both in log10."""
    fits = {}
    for holder, histogram in histograms:
        if len(histogram) > 1:
            x, y = np.log10(sorted(histogram.items())).T
            slope, intercept = np.polyfit(x, y, 1)
            error = np.mean((y - slope * x - intercept) ** 2)
            fits[holder] = Fit(slope=slope, intercept=intercept, mean_squared_error=error)
    return fits


def spam_warning(before: Manifest, now: Manifest) -> str | None:
    """What has risen more than the growth of the site and one busy account would explain."""
    if signs := [*_more_removed(before, now), *_giants(before, now), *_bulges(before, now)]:
        return f"{POSSIBLE_SPAM} since run {before.id}: {'; '.join(signs)}."
    return None


def _cleaned_alike(before: Manifest, now: Manifest) -> bool:
    """Otherwise what spam removal leaves has changed for a reason that is known."""
    return before.audit == now.audit and "linkouts" in before.inputs.keys() & now.inputs


def _growth(before: Manifest, now: Manifest) -> float:
    stage: CleaningStage = "spam_removed" if _cleaned_alike(before, now) else "read"
    was, is_ = before.counts[stage], now.counts[stage]
    # Honest posts bring new groups, if fewer than in proportion; others must not pass for growth.
    return max(1, min(is_.posts / was.posts, (is_.groups / was.groups) ** 2))


def _more_removed(before: Manifest, now: Manifest) -> Iterator[str]:
    if _cleaned_alike(before, now):
        was, is_ = before.spam_posts, now.spam_posts
        largest_library = max(before.papers_per["read"].user)
        if is_ > was * (_growth(before, now) + DRIFT) + largest_library:
            yield f"spam removal dropped {is_:,} posts, up from {was:,}"


def _giants(before: Manifest, now: Manifest) -> Iterator[str]:
    """Too few accounts to make a bulge can still be far larger than any before."""
    was, is_ = (m.papers_per["read"].user for m in (before, now))
    if max(is_) > 2 * max(was) * max(1, sum(is_.values()) / sum(was.values())):
        yield f"the largest library holds {max(is_):,} documents, up from {max(was):,}"


def _bulges(before: Manifest, now: Manifest) -> Iterator[str]:
    """Automated accounts resemble each other, so they pile up in one part of a histogram.

    That moves the slope and error too, but so does one honest library at the end of the tail.
    """
    growth = _growth(before, now)
    stages = list(_STAGES)[: 1 + _cleaned_alike(before, now)]
    for holder in Histograms.model_fields:
        found = []
        for stage in stages:
            was, is_ = (getattr(m.papers_per[stage], holder) for m in (before, now))
            largest_share = max(before.papers_per[stage].user) / before.counts[stage].posts
            share = 0 if holder == "user" else largest_share
            found.append((_largest_bulge(was, is_, growth, share), stage))
        bulge, stage = max(found)
        if bulge.surprise > 1:
            size = f"{bulge.low:,}" + (f" to {bulge.high:,}" if bulge.high > bulge.low else "")
            yield (
                f"{bulge.now:,} {holder}s hold {size} document{'s' * (bulge.high > 1)}"
                f"{_STAGES[stage]}, up from {bulge.before:,}"
                + _fit_change(*(m.fits.get(stage, {}).get(holder) for m in (before, now)))
            )


def _largest_bulge(
    before: Mapping[int, int], now: Mapping[int, int], growth: float, share: float
) -> _Bulge:
    """Scan ranges of sizes, from a single size to a factor of 16.

    One account may bring `share` of the holders, and of their papers.
    """
    low = np.tile(sorted(now), len(DEVIATIONS))
    high = np.outer(list(DEVIATIONS), sorted(now)).ravel().astype(np.int64)
    old, new = _between(before, low, high), _between(now, low, high)
    # A site grows by gaining holders, or by each holder gaining papers.
    expected = np.maximum(growth * old, _between(before, low / growth, high / growth))
    papers = sum(size * count for size, count in before.items())
    one_account = 1 + share * np.minimum(sum(before.values()), papers / high)
    noise = np.repeat(list(DEVIATIONS.values()), len(now)) * np.sqrt(new + expected)
    allowed = noise + DRIFT * expected + one_account
    # Holders that came down from larger sizes, as when spam is deleted, are no rise.
    risen = _between(now, low, np.inf) - _between(before, low, np.inf)
    surprise = np.minimum(new - expected, risen) / allowed
    worst = surprise.argmax()
    return _Bulge(surprise[worst], *(int(column[worst]) for column in (low, high, old, new)))


def _between(histogram: Mapping[int, int], low: ArrayLike, high: ArrayLike) -> Longs:
    sizes, counts = np.transpose(sorted(histogram.items()))
    below = np.append(0, np.cumsum(counts))
    first, end = np.searchsorted(sizes, low), np.searchsorted(sizes, high, side="right")
    return np.asarray(below[end] - below[first])


def _fit_change(before: Fit | None, now: Fit | None) -> str:
    if before is None or now is None:
        return ""
    return (
        f" (slope {before.slope:.2f} to {now.slope:.2f}, "
        f"mean squared error {before.mean_squared_error:.3f} to {now.mean_squared_error:.3f})"
    )

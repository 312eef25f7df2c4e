"""Where in time a corpus is cut."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from operator import add

import numpy as np

from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.errors import InputError
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.baselines.kernels.popularity import DAY, count_days
from tagnet_spark.workflows.evaluate.division import Period
from tagnet_spark.workflows.evaluate.settings import FUTURE

TENTHS = (7, 8, 9)
"""`--hide future` cuts after these tenths of the posts."""
SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def periods(rows: Blocks[Rows], hide: str) -> tuple[list[Period], int]:
    """The periods to judge, and the number of posts that have no time."""
    times, counts = rows.map(lambda own: own.posts().time).persist_with(
        lambda own: (count_days(own), int(np.sum(own == NO_TIME)))
    )
    days = sum((days for days, _ in counts), Counter[int]())
    undated = sum(undated for _, undated in counts)
    if not days:
        raise InputError("--hide: a cut in time needs times, and no post has one")
    if hide != FUTURE:
        cut = (datetime.fromisoformat(hide) - _EPOCH) // timedelta(microseconds=1)
        if not min(days) * DAY < cut < (max(days) + 1) * DAY:
            first, last = (_EPOCH.date() + timedelta(day) for day in (min(days), max(days)))
            raise InputError(f"--hide: the cut must lie among the posts, from {first} to {last}")
        return [Period(cut)], undated
    # Where many posts share one time, two cuts may fall together, and then count as one.
    cuts = sorted(set(_quantiles(times, days)))
    return [Period(*pair) for pair in pairwise([*cuts, NO_TIME])], undated


def as_datetime(time: int) -> datetime | None:
    return None if time == NO_TIME else _EPOCH + timedelta(microseconds=time)


def _quantiles(times: Blocks[Longs], days: Counter[int]) -> list[int]:
    """Exact to the second, from counts by day, and then by second within the days that matter."""
    found = [_select(days, days.total() * tenth // 10) for tenth in TENTHS]

    def count_seconds(own: Longs) -> Counter[int]:
        return Counter((own[np.isin(own // DAY, [day for day, _ in found])] // SECOND).tolist())

    seconds, cuts = times.map(count_seconds).reduce(add), []
    for day, position in found:
        that_day = Counter(
            {at: count for at, count in seconds.items() if at * SECOND // DAY == day}
        )
        cuts.append(SECOND * _select(that_day, position)[0])
    return cuts


def _select(counts: Counter[int], position: int) -> tuple[int, int]:
    """The value at a position in sorted order, and that position among the value's repeats."""
    for value in sorted(counts):
        if position < counts[value]:
            break
        position -= counts[value]
    return value, position

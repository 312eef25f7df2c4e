"""Cutting tonight's lists so that near ties do not change them, and marking what is new."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, Mask, distinct, find, pack, spans
from tagnet_spark.corpus.names import LIST_SCHEMA, Names
from tagnet_spark.store.tables import StoredTable
from tagnet_spark.workflows.nightly.history import day_number, day_numbers, encode, suggestion_keys

SCHEMA = pa.schema([*LIST_SCHEMA, ("new", "bool"), ("first_suggested", "date32")])
_NEVER = np.iinfo(np.int32).max


def depth(top: int) -> int:
    """How long the method's lists must be, to hold the published suggestions that have slipped."""
    return top + max(5, top // 2)


@dataclass(frozen=True)
class Steadier:
    history: StoredTable
    top: int
    tie_margin: float
    tonight: date
    doubtful_since: date | None
    """If files of the published run are damaged, its day. A list of which nothing is then known
    may have been lost with them, so its suggestions are dated to that day and are not new."""

    def __call__(self, lists: pa.Table) -> pa.Table:
        """`lists` holds whole lists, each in the order of its ranks."""
        first, published = self._look_up(lists)
        starts = np.flatnonzero(lists["rank"].to_numpy() == 1)
        sizes = np.diff(starts, append=len(lists))
        if self.doubtful_since:
            doubtful = np.repeat(~np.logical_or.reduceat(published, starts), sizes)
            first[doubtful & (first == _NEVER)] = day_number(self.doubtful_since)

        scores, kept_sizes = lists["score"].to_numpy(), sizes.clip(max=self.top)
        favoured = scores + self.tie_margin * np.abs(scores) * published
        order = np.lexsort((-favoured, np.repeat(starts, sizes)))
        kept = np.sort(order[spans(starts, starts + kept_sizes)])
        ranks = spans(np.ones_like(kept_sizes), kept_sizes + 1).astype(np.int32)

        new = first[kept] == _NEVER
        days = np.where(new, np.int32(day_number(self.tonight)), first[kept])
        return (
            lists.take(kept)
            .set_column(lists.column_names.index("rank"), "rank", pa.array(ranks))
            .append_column("new", pa.array(new))
            .append_column("first_suggested", pa.array(days).cast(pa.date32()))
        )

    def _look_up(self, lists: pa.Table) -> tuple[Codes, Mask]:
        """For each row, the day when it was first suggested, and whether it is published now."""
        first = np.full(len(lists), _NEVER, dtype=np.int32)
        published = np.zeros(len(lists), dtype=np.bool_)
        if not len(lists):
            return first, published
        names = Names(*(lists[name].combine_chunks().dictionary for name in Names._fields))
        user, tag, doc = encode(lists, names)
        owners = distinct(pack(user, tag))
        keys = suggestion_keys(owners, user, tag, doc)
        order = np.argsort(keys)
        keys, users = keys[order], pc.min_max(names.user).as_py()
        for old in self.history.between(users["min"], users["max"]):
            at = find(keys, suggestion_keys(owners, *encode(old, names)))
            rows = order[at[at >= 0]]
            first[rows] = day_numbers(old["first_suggested"])[at >= 0]
            published[rows] = old["published"].to_numpy()[at >= 0]
        return first, published

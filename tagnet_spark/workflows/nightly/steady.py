"""Cutting tonight's lists so that near ties do not change them, and marking what is new."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Mask, spans
from tagnet_spark.corpus.names import LIST_SCHEMA
from tagnet_spark.store.tables import StoredTable
from tagnet_spark.workflows.nightly.digests import digests

SCHEMA = pa.schema([*LIST_SCHEMA, ("new", "bool"), ("first_suggested", "date32")])
_PAST = pa.schema({"digest": "int64", "first_suggested": "date32", "published": "bool"})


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
            first = pc.if_else(doubtful, first.fill_null(self.doubtful_since), first)

        scores, kept_sizes = lists["score"].to_numpy(), sizes.clip(max=self.top)
        favoured = scores + self.tie_margin * np.abs(scores) * published
        order = np.lexsort((-favoured, np.repeat(starts, sizes)))
        kept = np.sort(order[spans(starts, starts + kept_sizes)])
        ranks = spans(np.ones_like(kept_sizes), kept_sizes + 1).astype(np.int32)
        first = first.take(kept)
        return (
            lists.take(kept)
            .set_column(lists.column_names.index("rank"), "rank", pa.array(ranks))
            .append_column("new", first.is_null())
            .append_column("first_suggested", first.fill_null(self.tonight))
        )

    def _look_up(self, lists: pa.Table) -> tuple[pa.Array, Mask]:
        """For each row, the day of its first suggestion if any, and whether it is published now."""
        users = pc.min_max(lists["user"].combine_chunks().dictionary).as_py()
        near = self.history.between(users["min"], users["max"], _PAST.names) if len(lists) else ()
        past = pa.concat_tables([_PAST.empty_table(), *near])
        found = past.take(pc.index_in(digests(lists), past["digest"]))
        published = found["published"].fill_null(False).to_numpy()
        return found["first_suggested"].combine_chunks(), published

"""Tag assignments as columns of integer codes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tagnet_spark.core.arrays import (
    Codes,
    Integers,
    Longs,
    Mask,
    pack,
    renumber,
    split_positions,
    starts_run,
)

UNTAGGED = -1
"""The tag of a post that is in its owner's library and in no group."""

NO_TIME = np.iinfo(np.int64).max
"""A missing time. It sorts last, so the earliest of several times is a known one."""


@dataclass(frozen=True)
class Rows:
    """Codes are ordered as the ids are. Kernels expect rows as `canonical` leaves them."""

    user: Codes
    tag: Codes
    doc: Codes
    time: Longs
    """Microseconds since 1970."""

    @classmethod
    def of(
        cls, user: Integers | None = None, tag: Integers | None = None, doc: Integers | None = None
    ) -> Self:
        """Rows without times, and with -1 in the columns that are left out."""
        size = max(len(codes) for codes in (user, tag, doc) if codes is not None)
        users, tags, docs = (
            np.full(size, -1, np.int32) if codes is None else codes.astype(np.int32)
            for codes in (user, tag, doc)
        )
        return cls(users, tags, docs, np.full(size, NO_TIME))

    @classmethod
    def concat(cls, pieces: Iterable[Self]) -> Self:
        columns = zip(*((rows.user, rows.tag, rows.doc, rows.time) for rows in pieces), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, which: Mask | Integers | slice) -> Self:
        if isinstance(which, np.ndarray) and which.dtype == np.bool_:
            which = np.flatnonzero(which)  # a mask would be scanned again for each column
        return type(self)(self.user[which], self.tag[which], self.doc[which], self.time[which])

    @property
    def group(self) -> Longs:
        """The key of each row's tag group."""
        return pack(self.user, self.tag)

    @property
    def post(self) -> Longs:
        """The key of each row's (user, document) pair."""
        return pack(self.user, self.doc)

    def split(self, parts: Integers, count: int) -> list[Self]:
        """The rows of each part below `count`."""
        return [self[positions] for positions in split_positions(parts, count)]

    def renumbered(self) -> Self:
        """The same rows with no gaps between codes."""
        user, tag, doc = (renumber(codes)[1] for codes in (self.user, self.tag, self.doc))
        return type(self)(user, tag, doc, self.time)

    def tagged(self) -> Self:
        return self[self.tag != UNTAGGED]

    def posts(self) -> Self:
        """An untagged row for each post, with its earliest time."""
        order = np.argsort(post := self.post)
        first = np.flatnonzero(starts_run(post[order]))
        user, doc = self.user[order[first]], self.doc[order[first]]
        time = np.minimum.reduceat(self.time[order], first)
        return type(self)(user, np.full_like(user, UNTAGGED), doc, time)

    def untag(self, which: Mask) -> Self:
        """Take some rows out of their groups, leaving them in their owners' libraries."""
        which = which | (self.tag == UNTAGGED)
        moved = self[which]
        untagged = replace(moved, tag=np.full_like(moved.tag, UNTAGGED)).canonical()
        return self[~which].with_untagged(untagged)

    def with_untagged(self, untagged: Self) -> Self:
        """Merge canonical untagged rows into these tagged ones, without sorting them again."""
        both = self.concat([untagged, self])
        return both[np.argsort(both.user, kind="stable")]

    def canonical(self) -> Self:
        """Sorted by user, tag and document. Of repeated rows, the earliest time stays."""
        # Two sorts on packed keys are several times faster than one lexsort.
        group = self.group
        by_group = np.argsort(group)
        keys = pack(np.cumsum(starts_run(group[by_group])), self.doc[by_group])
        within = np.argsort(keys)
        order, first = by_group[within], np.flatnonzero(starts_run(keys[within]))
        rows = self[order[first]]
        if len(rows) == len(self):
            return rows
        return replace(rows, time=np.minimum.reduceat(self.time[order], first))

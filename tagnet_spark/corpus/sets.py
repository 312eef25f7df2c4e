"""Sets of integers, stored as the rows of a binary CSR matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import (
    Codes,
    Integers,
    Longs,
    Mask,
    distinct,
    pack,
    run_bounds,
    spans,
    unpack,
)
from tagnet_spark.corpus.rows import UNTAGGED, Rows


class Sets(NamedTuple):
    """Set `i` is `items[indptr[i]:indptr[i + 1]]`, in ascending order."""

    indptr: Longs
    items: Codes

    @staticmethod
    def of(items: Integers) -> "Sets":
        """A single set."""
        return Sets(np.array([0, len(items)]), items.astype(np.int32))

    def sizes(self) -> Longs:
        return np.diff(self.indptr)

    def take(self, which: Integers) -> "Sets":
        starts, ends = self.indptr[which], self.indptr[which + 1]
        return Sets(np.append(0, np.cumsum(ends - starts)), self.items[spans(starts, ends)])

    def filter(self, kept: Mask) -> "Sets":
        """The same sets with only some of their entries."""
        return Sets(np.append(0, np.cumsum(kept))[self.indptr], self.items[kept])

    def matrix(self, width: int, dtype: DTypeLike = np.float32) -> csr_array:
        ones = np.ones(len(self.items), dtype=dtype)
        return csr_array((ones, self.items, self.indptr), shape=(len(self.indptr) - 1, width))

    def transpose(self, width: int) -> "Sets":
        """For each item below `width`, the sets that hold it."""
        columns = self.matrix(width, np.bool_).tocsc()
        return Sets(columns.indptr.astype(np.int64), columns.indices.astype(np.int32))


class Holdings(NamedTuple):
    """The documents of tag groups or of users, under ascending (user, tag) keys."""

    keys: Longs
    docs: Sets

    def owners(self) -> Codes:
        return unpack(self.keys)[0]

    def take(self, which: Integers) -> "Holdings":
        return Holdings(self.keys[which], self.docs.take(which))

    def docs_and_tag(self) -> Sets:
        """Each group's documents and its tag, numbered after all the documents."""
        indptr, docs = self.docs
        tags = docs.max(initial=0) + 1 + unpack(self.keys)[1]
        return Sets(indptr + np.arange(len(indptr)), np.insert(docs, indptr[1:], tags))


def by_group(rows: Rows) -> Holdings:
    tagged = rows.tagged()
    group = tagged.group
    bounds = run_bounds(group)
    return Holdings(group[bounds[:-1]], Sets(bounds, tagged.doc))


def by_user(rows: Rows) -> Holdings:
    """Each user's documents that are in a group."""
    return libraries(rows.tagged())


def libraries(rows: Rows) -> Holdings:
    """Each user's documents, in a group or not."""
    user, doc = unpack(distinct(rows.post))
    bounds = run_bounds(user)
    owners = user[bounds[:-1]]
    return Holdings(pack(owners, np.full_like(owners, UNTAGGED)), Sets(bounds, doc))

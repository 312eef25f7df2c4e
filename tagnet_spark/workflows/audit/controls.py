"""Controls: ids whose right answer is known, by which a site's other answers are checked.

A site may mishandle some ids only. Many servers answer 404 to every path that holds `%2F`, for one.
So a document is checked against controls whose ids have the same shape as its own.
"""

import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

PER_SHAPE = 3
"""A few, since a document may have been deleted after the dump was made."""

Shape = frozenset[str]
"""The kinds of character in an id: digits, letters, non-ASCII, and each punctuation mark."""

_KINDS = {"[0-9]+": "0", "[A-Za-z]+": "a", r"[^\x00-\x7f]+": "é"}
_SENT_AS_THEY_ARE = frozenset("0a-._~")


@dataclass
class Controls:
    """Documents that are known to be good: the lowest ids of each shape."""

    by_shape: dict[Shape, list[str]] = field(default_factory=dict)

    @classmethod
    def among(cls, docs: pa.Array | pa.ChunkedArray) -> Self:
        docs = docs.take(pc.sort_indices(docs))
        table = pa.table({"doc": docs, "pattern": _patterns(docs)})
        grouped = table.group_by("pattern", use_threads=False).aggregate([("doc", "distinct")])
        lowest = pc.list_slice(grouped["doc_distinct"], 0, PER_SHAPE)
        return cls().add(pc.list_flatten(lowest).to_pylist())

    def __iter__(self) -> Iterator[str]:
        """Those with the plainest ids first."""
        for shape in sorted(self.by_shape, key=_plainness):
            yield from self.by_shape[shape]

    def add(self, docs: Iterable[str]) -> Self:
        for doc in docs:
            shape = shape_of(doc)
            self.by_shape[shape] = sorted({doc, *self.by_shape.get(shape, ())})[:PER_SHAPE]
        return self

    def like(self, doc: str) -> list[str]:
        """Those of the nearest shape that has every character which this id sends encoded."""
        own = shape_of(doc)
        fitting = (shape for shape in self.by_shape if own - _SENT_AS_THEY_ARE <= shape)
        nearest = min(
            fitting,
            key=lambda shape: (
                len((shape ^ own) - _SENT_AS_THEY_ARE),
                len(shape ^ own),
                *_plainness(shape),
            ),
            default=None,
        )
        return [] if nearest is None else self.by_shape[nearest]


def shape_of(doc: str) -> Shape:
    for characters, kind in _KINDS.items():
        doc = re.sub(characters, kind, doc)
    return frozenset(doc)


def impossible_id(like: str) -> str:
    """An id that no document has, close enough to a real one to reach the same page handler."""
    # Eighteen digits still fit a 64-bit key.
    number = str(10**17 + secrets.randbelow(9 * 10**17))
    changed, numbers = re.subn("[0-9]+", number, like)
    return changed if numbers else like + number


def _patterns(docs: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Ids with one pattern have one shape, and patterns are few enough to be handled in Python."""
    for characters, kind in _KINDS.items():
        docs = pc.replace_substring_regex(docs, characters, kind)
    return pc.replace_substring_regex(docs, "[0a]*(0a|a0)[0a]*", "0a")


def _plainness(shape: Shape) -> tuple[int, int, list[str]]:
    return len(shape - _SENT_AS_THEY_ARE), len(shape), sorted(shape)

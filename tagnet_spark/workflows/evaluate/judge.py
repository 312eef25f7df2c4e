"""Comparing one shard's lists with its hidden documents."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, Longs, find, pack, run_bounds, spans, unpack
from tagnet_spark.corpus.names import Named, decode_ids
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.neighbours.similarity import USERS
from tagnet_spark.workflows.evaluate.hiding import codes_in
from tagnet_spark.workflows.evaluate.metrics import measure

_IDS = pa.dictionary(pa.int32(), pa.string())
_LISTS = pa.schema({"user": _IDS, "tag": _IDS, "doc": _IDS})


def judge(lists: Iterable[pa.Table], hidden: Named, cutoff: int) -> pa.Table:
    """A row of metrics for each target, whether or not it has a list.

    A target is judged on its own list or, failing that, on its owner's.
    """
    rows, names = hidden
    table = _concat(lists)
    user, tag, doc = (table[column].combine_chunks() for column in _LISTS.names)
    bounds = run_bounds(rows.group)
    targets = rows.group[bounds[:-1]]
    starts, ends = _locate(targets, pack(_codes(user, names.user), _codes(tag, names.tag)))

    listed, at = ends - starts, spans(starts, ends)
    target = np.repeat(np.arange(len(targets)), listed)
    answers = pack(np.repeat(np.arange(len(targets)), np.diff(bounds)), rows.doc)
    docs = _codes(doc, names.doc)[at]
    maybe = np.flatnonzero(docs >= 0)
    hit = maybe[find(answers, pack(target[maybe], docs[maybe])) >= 0]
    hits = np.bincount(target[hit], minlength=len(targets))
    ranks = at[hit] - starts[target[hit]] + 1

    shown = np.minimum(listed, cutoff)
    owners, tags = unpack(targets)
    return pa.table(
        {
            "user": decode_ids(names.user, owners),
            "tag": decode_ids(names.tag, tags),
            "listed": listed,
            "hits": hits,
            **{
                name: pa.array(values, mask=np.isnan(values))
                for name, values in measure(np.diff(bounds), listed, hits, ranks, cutoff).items()
            },
            "hidden": _nest(names.doc.take(rows.doc), np.diff(bounds)),
            "suggested": _nest(doc.take(spans(starts, starts + shown)).dictionary_decode(), shown),
        }
    )


def with_fallback(lists: Iterable[pa.Table], fallback: Iterable[pa.Table]) -> list[pa.Table]:
    """The lists, and the fallback's for the users who have none."""
    own, spare = _concat(lists), _concat(fallback)
    served = pc.unique(own["user"]).cast(pa.string())
    return [own, spare.filter(pc.invert(pc.is_in(spare["user"], served)))]


def _concat(lists: Iterable[pa.Table]) -> pa.Table:
    tables = (table.select(_LISTS.names).cast(_LISTS) for table in lists)
    return pa.concat_tables([_LISTS.empty_table(), *tables]).combine_chunks()


def _codes(column: pa.DictionaryArray, names: pa.Array) -> Codes:
    codes = np.append(codes_in(names, column.dictionary), np.int32(UNTAGGED))
    return codes.take(np.asarray(column.indices.fill_null(-1), dtype=np.int64))


def _locate(targets: Longs, keys: Longs) -> tuple[Longs, Longs]:
    """Where each target's list starts and ends, among rows that have these keys."""
    bounds = run_bounds(keys)
    order = np.argsort(keys[bounds[:-1]])
    known = keys[bounds[order]]
    own = find(known, targets)
    found = np.where(own >= 0, own, find(known, USERS.key(targets)))
    return np.append(bounds[order], 0)[found], np.append(bounds[order + 1], 0)[found]


def _nest(values: pa.Array, sizes: Longs) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(sizes)).astype(np.int32), values)

"""What each list has suggested lately, carried from night to night in the table `history`.

Lists and history are both stored by ranges of users. So each task reads only the few row groups
that it needs, and nothing is shuffled.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, Longs, distinct, find, pack, run_bounds
from tagnet_spark.corpus.names import Names, decode_ids
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.checksums import DamageError
from tagnet_spark.store.runs import Run
from tagnet_spark.store.tables import Part
from tagnet_spark.workflows.nightly.dumps import day_of_run

SCHEMA = pa.schema(
    dict.fromkeys(Names._fields, "string")
    | {"first_suggested": "date32", "last_suggested": "date32", "published": "bool"}
)
"""`published` is true for what was in the lists that the run replaced."""
MERGED_ROWS = 1 << 21
ROW_GROUP_ROWS = 1 << 17


class Origin(NamedTuple):
    """A file of an earlier run's lists or history, and values for the columns that it lacks."""

    part: Part
    made: date
    shown_until: date
    published: bool


class Recalled(NamedTuple):
    tables: Blocks[pa.Table]
    damage: list[str]


def recall(earlier: Sequence[Run], users: Blocks[pa.Array], since: date, tonight: date) -> Recalled:
    """Merge the lists and histories of some runs, of which the first is the published one.

    Only tonight's sorted `users` keep a history. A damaged file costs only its own rows.
    """
    origins, damage = [], []
    for run in earlier:
        made = min(day_of_run(run), tonight)
        for name in ["recommendations", *["history"] * run.has("history")]:
            parts, faults = _footers(run, name)
            published = run is earlier[0] and name == "recommendations"
            origins += [Origin(p, made, tonight if published else made, published) for p in parts]
            damage += faults
    merged = users.flat_map(partial(_merge_by_users, origins, since))
    [tables], faults_met = merged.persist_parts(1)
    damage += [fault for faults in faults_met for fault in faults]
    return Recalled(tables.flat_map(iter), sorted(set(damage)))


def _footers(run: Run, name: str) -> tuple[list[Part], list[str]]:
    """The driver reads each footer once, and the tasks get it with the part."""
    table, whole, damage = run.table(name), [], []
    try:
        for part in table.parts:
            try:
                whole += [part] if part.metadata.num_rows else []
            except DamageError as error:
                damage.append(str(error))
        table.count()
    except DamageError as error:
        damage.append(str(error))
    return whole, damage


def _merge_by_users(
    origins: list[Origin], since: date, users: pa.Array
) -> Iterator[tuple[list[pa.Table], list[str]]]:
    if not len(users):
        return
    rows = sum(
        origin.part.metadata.row_group(group).num_rows
        for origin in origins
        for group in origin.part.between(users[0].as_py(), users[-1].as_py())
    )
    step = ceil(len(users) / max(1, ceil(rows / MERGED_ROWS)))
    for some in (users.slice(start, step) for start in range(0, len(users), step)):
        found, damage = list[pa.Table](), []
        for origin in origins:
            try:
                found += _read(origin, some[0].as_py(), some[-1].as_py())
            except DamageError as error:
                damage.append(str(error))
        yield list(_merge(pa.concat_tables(found), some, since)) if found else [], damage


def _read(origin: Origin, first: str, last: str) -> Iterator[pa.Table]:
    for table in origin.part.read(origin.part.between(first, last), SCHEMA.names[:-1]):
        defaults = (origin.made, origin.shown_until, origin.published)
        for name, value in zip(SCHEMA.names[3:], defaults, strict=True):
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(value, len(table)))
        yield table.select(SCHEMA.names)


def _merge(table: pa.Table, users: pa.Array, since: date) -> Iterator[pa.Table]:
    """One row for each suggestion, with its first and its last day."""
    names = Names(users, _ids(table["tag"]), _ids(table["doc"]))
    user, tag, doc = encode(table, names)
    first, last = (day_numbers(table[name]) for name in SCHEMA.names[3:5])
    kept = np.flatnonzero((user >= 0) & (last >= day_number(since)))
    keys = suggestion_keys(distinct(pack(user, tag)), user, tag, doc)[kept]
    order = np.argsort(keys, kind="stable")
    rows, starts = kept[order], run_bounds(keys[order])[:-1]
    first, last = np.minimum.reduceat(first[rows], starts), np.maximum.reduceat(last[rows], starts)
    published = np.logical_or.reduceat(table["published"].to_numpy()[rows], starts)
    tag[tag == len(names.tag)] = -1
    for start in range(0, len(starts), ROW_GROUP_ROWS):
        span = slice(start, start + ROW_GROUP_ROWS)
        ids = map(decode_ids, names, (codes[rows[starts[span]]] for codes in (user, tag, doc)))
        days = (pa.array(column[span]).cast(pa.date32()) for column in (first, last))
        yield pa.table([*ids, *days, published[span]], SCHEMA.names)


def _ids(column: pa.ChunkedArray) -> pa.Array:
    return pc.unique(pa.chunked_array(chunk.dictionary for chunk in column.chunks)).sort()


def encode(table: pa.Table, names: Names) -> Iterable[Codes]:
    """Each row's user, tag and doc as positions in `names`: -1 if absent, the length if null."""
    for name, known in names._asdict().items():
        coded = table[name].combine_chunks()
        positions = pc.index_in(coded.dictionary, known).fill_null(-1)
        yield np.array(positions.take(coded.indices).fill_null(len(known)))


def suggestion_keys(lists: Longs, user: Codes, tag: Codes, doc: Codes) -> Longs:
    """`lists` has the sorted keys of (user, tag) pairs. Other pairs get negative keys."""
    return pack(find(lists, pack(user, tag)), doc)


def day_number(day: date) -> int:
    return int(pa.scalar(day).value)


def day_numbers(days: pa.ChunkedArray) -> Codes:
    return np.asarray(days.cast(pa.int32()))

"""What each list has suggested lately, carried from night to night in the table `history`.

Lists and history are both stored by ranges of users. So each task reads only the few row groups
that it needs, and nothing is shuffled.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from math import ceil
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.corpus.names import decode_ids
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.checksums import DamageError
from tagnet_spark.store.runs import Run
from tagnet_spark.store.tables import ParquetPart
from tagnet_spark.workflows.nightly.digests import digests
from tagnet_spark.workflows.nightly.dumps import day_of_run

SCHEMA = pa.schema(
    {
        "user": "string",
        "digest": "int64",
        "first_suggested": "date32",
        "last_suggested": "date32",
        "published": "bool",
    }
)
"""`published` is true for what was in the lists that the run replaced."""
MERGED_ROWS = 1 << 21
ROW_GROUP_ROWS = 1 << 17


class Origin(NamedTuple):
    """A file of an earlier run's lists or history, and values for the columns that it lacks."""

    part: ParquetPart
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
        for name in ("recommendations", "history") if run.has("history") else ("recommendations",):
            parts, faults = _footers(run, name)
            published = run is earlier[0] and name == "recommendations"
            origins += [Origin(p, made, tonight if published else made, published) for p in parts]
            damage += faults
    merged = users.flat_map(partial(_merge_by_users, origins, since))
    [tables], faults_met = merged.persist_parts(1)
    damage += [fault for faults in faults_met for fault in faults]
    return Recalled(tables.flat_map(iter), sorted(set(damage)))


def _footers(run: Run, name: str) -> tuple[list[ParquetPart], list[str]]:
    """The driver reads each footer once, and the tasks get it with the part."""
    table, whole, damage = run.table(name), [], []
    try:
        for part in table.parts:
            try:
                whole += [part] if part.metadata.num_rows else []
            except DamageError as error:
                damage.append(str(error))
        _ = table.schema, table.count()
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
                found += _read(origin, some, since)
            except DamageError as error:
                damage.append(str(error))
        yield list(_merge(pa.concat_tables(found), some)) if found else [], damage


def _read(origin: Origin, users: pa.Array, since: date) -> Iterator[pa.Table]:
    """Rows in the history's columns, but with each user as a position in `users`."""
    groups = origin.part.between(users[0].as_py(), users[-1].as_py())
    for table in origin.part.read(groups, ["tag", "doc", *SCHEMA.names[:-1]]):
        if "digest" not in table.column_names:
            table = table.append_column("digest", pa.array(digests(table)))
        defaults = (origin.made, origin.shown_until, origin.published)
        for name, value in zip(SCHEMA.names[2:], defaults, strict=True):
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(value, len(table)))
        coded = table["user"].combine_chunks()
        user = pc.index_in(coded.dictionary, users).take(coded.indices)
        recent = pc.greater_equal(table["last_suggested"], since)
        table = table.select(SCHEMA.names).set_column(0, "user", user)
        yield table.filter(pc.and_(user.is_valid(), recent))


def _merge(table: pa.Table, users: pa.Array) -> Iterator[pa.Table]:
    """One row for each suggestion, with its first and its last day."""
    merged = table.group_by(["user", "digest"], use_threads=False).aggregate(
        [("first_suggested", "min"), ("last_suggested", "max"), ("published", "any")]
    )
    order = pc.sort_indices(merged["user"])
    for start in range(0, len(order), ROW_GROUP_ROWS):
        rows = merged.take(order.slice(start, ROW_GROUP_ROWS)).rename_columns(SCHEMA.names)
        yield rows.set_column(0, "user", decode_ids(users, rows["user"].to_numpy()))

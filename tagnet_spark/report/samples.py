"""A few of a run's lists to show, the same ones however the run was partitioned."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.store.lookup import Described, describe
from tagnet_spark.store.runs import Run
from tagnet_spark.store.tables import StoredTable

USERS_CONSIDERED = 30
ROWS_SHOWN = 5
ID_LENGTH = 8
LAST_ID = chr(0x10FFFF)

Row = dict[str, Any]
Lists = dict[tuple[str, str | None], list[Row]]


class Sample(NamedTuple):
    user: str
    tag: str | None
    rows: list[Described]


class Chart(NamedTuple):
    """The start of a list that is nobody's own: under a tag, or beside a document."""

    subject: str | None
    rows: list[Described]


def samples(
    run: Run, count: int, *, name_neighbours: bool = False, has_private: bool = False
) -> list[Sample]:
    """Strong lists of the first users. No tag or reason in them comes from a private post."""
    lists = _first_lists(run.table("recommendations"))
    if has_private:
        lists = dict(_public_only(lists, run.table("clean")))
    chosen = _strongest(lists, count)
    rows = [_brief(row) for own in chosen.values() for row in own]
    described = iter(describe(run, rows, name_neighbours))
    return [Sample(*key, list(islice(described, len(own)))) for key, own in chosen.items()]


def popular(run: Run, count: int) -> list[Chart]:
    """The overall chart, and those of the tags whose documents are most popular."""
    if not run.has("popular"):
        return []
    charts: dict[str | None, list[Row]] = {}
    for table in run.table("popular").tables():
        for row in table.filter(pc.field("rank") <= ROWS_SHOWN).to_pylist():
            charts.setdefault(row["tag"], []).append(row)
    tags = sorted(
        charts, key=lambda tag: (tag is not None, -len(charts[tag]), -charts[tag][-1]["score"], tag)
    )
    return [Chart(tag, describe(run, charts[tag])) for tag in tags[:count]]


def related(run: Run, docs: list[Described]) -> list[Chart]:
    if not run.has("related"):
        return []
    rows = run.table("related").rows_of(doc.doc for doc in docs).sort_by("rank").to_pylist()
    found = []
    for doc in docs:
        own = [row | {"doc": row["related_doc"]} for row in rows if row["doc"] == doc.doc]
        if own:
            found.append(Chart(doc.title or doc.doc, describe(run, own[:ROWS_SHOWN])))
    return found


def people(run: Run, beside: list[Sample], count: int) -> Lists:
    """For the interests whose lists are shown, or else for others."""
    if not run.has("people"):
        return {}
    lists = _first_lists(run.table("people"))
    shown = {key: lists[key] for key in ((one.user, one.tag) for one in beside) if key in lists}
    return dict(islice(shown.items(), count)) or _strongest(lists, count)


def short_id(user: str) -> str:
    """Where users are hashes, the start is enough to tell them apart."""
    return user if len(user) <= 3 * ID_LENGTH else f"{user[:ID_LENGTH]}…"


def _brief(row: Row) -> Row:
    return row | {"via_user": short_id(row.get("via_user") or "")}


def _first_lists(stored: StoredTable) -> Lists:
    """The first rows of each list of the first users by id."""
    users: set[str] = set()
    for table in stored.between("", LAST_ID, ["user"]):
        users.update(pc.unique(table["user"]).to_pylist())
        if len(users) >= USERS_CONSIDERED:
            break
    first = sorted(users)[:USERS_CONSIDERED]
    wanted = pc.field("user").isin(pa.array(first, pa.string())) & (pc.field("rank") <= ROWS_SHOWN)
    tables = stored.between("", max(first, default=""))
    rows = [row for table in tables for row in table.filter(wanted).to_pylist()]
    lists: Lists = {}
    for row in sorted(rows, key=lambda row: row["rank"]):
        lists.setdefault((row["user"], row["tag"]), []).append(row)
    return lists


def _public_only(
    lists: Lists, clean: StoredTable
) -> Iterator[tuple[tuple[str, str | None], list[Row]]]:
    """Without the tags and the cited documents that are not among the clean, public rows."""
    public = clean.rows_of(user for user, _ in lists).to_pylist()
    groups, posts = ({(row["user"], row[name]) for row in public} for name in ("tag", "doc"))
    for (user, tag), rows in lists.items():
        if tag is None or (user, tag) in groups:
            for row in rows:
                if row.get("because_doc") and (user, row["because_doc"]) not in posts:
                    del row["because_doc"]
            yield (user, tag), rows


def _strongest(lists: Lists, count: int) -> Lists:
    """One list for each user; groups come first."""

    def weakness(key: tuple[str, str | None]) -> tuple[object, ...]:
        return key[1] is None, -len(lists[key]), -lists[key][-1]["score"], key

    tags: dict[str, str | None] = {}
    for user, tag in sorted(lists, key=weakness):
        tags.setdefault(user, tag)
    return {key: lists[key] for key in islice(tags.items(), count)}

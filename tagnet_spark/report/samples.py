"""A few of a run's lists to show, the same ones however the run was partitioned."""

from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.location import Location
from tagnet_spark.store.lookup import Described, between_users, describe
from tagnet_spark.store.runs import Run

USERS_CONSIDERED = 30
ROWS_SHOWN = 5
ID_LENGTH = 8
LAST_ID = chr(0x10FFFF)


class Sample(NamedTuple):
    user: str
    tag: str | None
    rows: list[Described]


def samples(run: Run, count: int) -> list[Sample]:
    """The strongest lists of the first users, one for each user; groups come first."""
    lists: dict[tuple[str, str | None], list[dict[str, Any]]] = {}
    for row in sorted(_heads_of_lists(run.recommendations), key=lambda row: row["rank"]):
        lists.setdefault((row["user"], row["tag"]), []).append(row)

    def weakness(key: tuple[str, str | None]) -> tuple[object, ...]:
        return key[1] is None, -len(lists[key]), -lists[key][-1]["score"], key

    tags: dict[str, str | None] = {}
    for user, tag in sorted(lists, key=weakness):
        tags.setdefault(user, tag)
    chosen = list(tags.items())[:count]
    # In one call, since each call scans the links and the titles.
    described = iter(describe(run, [_brief(row) for key in chosen for row in lists[key]]))
    return [Sample(*key, list(islice(described, len(lists[key])))) for key in chosen]


def short_id(user: str) -> str:
    """CiteULike's users are hashes, of which the start is enough to tell them apart."""
    return user if len(user) <= 3 * ID_LENGTH else f"{user[:ID_LENGTH]}…"


def _brief(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"via_user": short_id(row.get("via_user") or "")}


def _heads_of_lists(folder: Location) -> list[dict[str, Any]]:
    users: set[str] = set()
    for table in between_users(folder, "", LAST_ID, ["user"]):
        users.update(pc.unique(table["user"]).to_pylist())
        if len(users) >= USERS_CONSIDERED:
            break
    first = sorted(users)[:USERS_CONSIDERED]
    wanted = pc.field("user").isin(pa.array(first, pa.string())) & (pc.field("rank") <= ROWS_SHOWN)
    tables = between_users(folder, "", max(first, default=""))
    return [row for table in tables for row in table.filter(wanted).to_pylist()]

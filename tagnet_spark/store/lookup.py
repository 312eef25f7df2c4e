"""Reading from a run without Spark."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagnet_spark.core.location import Location
from tagnet_spark.store.runs import Run


class Described(NamedTuple):
    """A suggestion as a person reads it."""

    rank: int
    doc: str
    score: float
    title: str | None
    link: str | None
    reason: str | None
    new: bool


def parts(folder: Location) -> Iterator[pq.ParquetFile]:
    """Each file of a Parquet folder, with ids read as dictionaries."""
    for part in folder.children():
        if part.name.startswith("part-") and part.name.endswith(".parquet"):
            with part.open() as file:
                yield pq.ParquetFile(file, read_dictionary=["user", "tag", "doc"])


def between_users(
    folder: Location, first: str, last: str, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """The row groups that may hold users from `first` to `last`."""
    for part in parts(folder):
        for index in range(part.num_row_groups):
            group = part.metadata.row_group(index)
            users = group.column(0).statistics
            known = users is not None and users.has_min_max
            if group.num_rows and (not known or (users.min <= last and first <= users.max)):
                yield part.read_row_group(index, columns)


def user_rows(folder: Location, user: str) -> pa.Table:
    found = [
        table.filter(pc.equal(table["user"], user)) for table in between_users(folder, user, user)
    ]
    return pa.concat_tables(found) if found else pa.table({})


def describe(run: Run, rows: Sequence[dict[str, Any]]) -> list[Described]:
    """Rows of a list, with the run's titles and links. Of several links, a DOI is preferred."""
    docs = [doc for row in rows for doc in (row["doc"], row.get("because_doc")) if doc]
    titles = dict(sorted(_doc_values(run.titles, "title", docs), reverse=True))
    urls = _doc_values(run.links, "url", docs)
    links = dict(sorted(urls, key=lambda pair: ("//doi.org/" in pair[1], pair)))
    return [
        Described(
            row["rank"],
            row["doc"],
            row["score"],
            titles.get(row["doc"]),
            links.get(row["doc"]),
            _reason(row, titles),
            row.get("new", False),
        )
        for row in rows
    ]


def _reason(row: dict[str, Any], titles: dict[str, str]) -> str | None:
    doc, user, tag = (row.get(name) for name in ("because_doc", "via_user", "via_tag"))
    clauses = [f"because of {titles.get(doc, doc)}"] if doc else []
    if user:
        clauses.append(f"filed under '{tag}' by user {user}" if tag else f"saved by user {user}")
    elif tag:
        clauses.append(f"often filed under '{tag}'")
    return "; ".join(clauses) or ("popular" if "because_doc" in row else None)


def _doc_values(folder: Location, column: str, docs: Sequence[str]) -> list[tuple[str, str]]:
    if not folder.exists():
        return []
    wanted = pc.field("doc").isin(pa.array(docs, pa.string())) & pc.field(column).is_valid()
    table = pq.read_table(folder.path, filesystem=folder.filesystem, filters=wanted)
    return list(zip(table["doc"].to_pylist(), table[column].to_pylist(), strict=True))

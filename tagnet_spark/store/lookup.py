"""Suggestions as a person reads them: with titles, links and reasons."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tagnet_spark.store.runs import Run

NEIGHBOUR_COLUMNS = ("via_user", "via_tag")


class Described(NamedTuple):
    rank: int
    doc: str
    score: float
    title: str | None
    link: str | None
    reason: str | None
    new: bool


def names_neighbours(run: Run, asked: bool | None) -> bool:
    """Unless asked either way, as the run was told. Format 1 named them without being told."""
    return bool(run.manifest().settings.get("name_neighbours")) if asked is None else asked


def describe(
    run: Run, rows: Sequence[Mapping[str, Any]], name_neighbours: bool = False
) -> list[Described]:
    """Rows of a list, with the run's titles and links. Of several links, a DOI is preferred."""
    docs = [row["doc"] for row in rows]
    seeds = [row["because_doc"] for row in rows if row.get("because_doc")]
    titles = dict(sorted(_doc_values(run, "titles", "title", docs + seeds), reverse=True))
    urls = _doc_values(run, "links", "url", docs)
    links = dict(sorted(urls, key=lambda pair: ("//doi.org/" in pair[1], pair)))
    return [
        Described(
            row["rank"],
            row["doc"],
            row["score"],
            titles.get(row["doc"]),
            links.get(row["doc"]),
            _reason(row, titles, name_neighbours),
            row.get("new", False),
        )
        for row in rows
    ]


def _reason(row: Mapping[str, Any], titles: Mapping[str, str], name_neighbours: bool) -> str | None:
    doc, savers = row.get("because_doc"), row.get("savers")
    user, tag = (row.get(name) if name_neighbours else None for name in NEIGHBOUR_COLUMNS)
    clauses = [f"because of {titles.get(doc, doc)}"] if doc else []
    if savers:
        people = "1 person who shares" if savers == 1 else f"{savers:,} people who share"
        clauses.append(f"{people} this interest saved it")
    if user:
        clauses.append(f"filed under '{tag}' by user {user}" if tag else f"saved by user {user}")
    elif tag:
        clauses.append(f"often filed under '{tag}'")
    if clauses or "because_doc" not in row:
        return "; ".join(clauses) or None
    return "popular"


def _doc_values(run: Run, table: str, column: str, docs: Sequence[str]) -> list[tuple[str, str]]:
    if not run.has(table):
        return []
    found = run.table(table).rows_of(docs).select(["doc", column]).drop_null()
    return list(zip(found["doc"].to_pylist(), found[column].to_pylist(), strict=True))

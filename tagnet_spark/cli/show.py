"""Print a user's published lists, a document's related ones, or what is popular."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag, normal_id

if TYPE_CHECKING:
    from tagnet_spark.store.runs import Run
    from tagnet_spark.store.tables import StoredTable

TAGS_NAMED = 8
Row = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--user", help="whose list; without it, what is popular")
    subject.add_argument("--doc", help="show the documents that are related to this one")
    parser.add_argument("--tag", help="which of the lists; by default, the overall one")
    parser.add_argument("--people", action="store_true", help="show whom the user could follow")
    add_name_neighbours(parser)


def add_name_neighbours(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--name-neighbours",
        action=BooleanOptionalAction,
        help="name other users and their tags in reasons. Default: only if the run was asked to",
    )


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.store.runs import published_run

    run = published_run(arguments.folder)
    run.manifest()
    tag = None if arguments.tag is None else fold_tag(arguments.tag)
    if arguments.people and arguments.user is None:
        raise InputError("--people needs --user")
    if arguments.people:
        _show_people(run, normal_id(arguments.user), tag, terminal)
    elif arguments.user is not None:
        show(run, normal_id(arguments.user), tag, terminal, None, arguments.name_neighbours)
    elif arguments.doc is not None:
        _show_related(run, normal_id(arguments.doc), terminal)
    else:
        _show_popular(run, tag, terminal)


def show(
    run: "Run",
    user: str,
    tag: str | None,
    terminal: Terminal,
    top: int | None = None,
    name_neighbours: bool | None = None,
) -> None:
    rows = run.table("recommendations").rows_of([user]).to_pylist()
    tag, chosen, others = _choose(rows, tag, f"{run.folder}: user {user!r}")
    terminal.note(f"For user {user}, {_interest(tag)}")
    print_list(run, chosen[:top], terminal, name_neighbours)
    if others:
        terminal.note(f"More lists, with --tag: {_some(others)}")
    if run.has("people"):
        terminal.note("People to follow: add --people")


def _show_people(run: "Run", user: str, tag: str | None, terminal: Terminal) -> None:
    rows = _extra_table(run, "people").rows_of([user]).to_pylist()
    tag, chosen, others = _choose(rows, tag, f"{run.folder}: user {user!r}")
    terminal.note(f"People for user {user} to follow, {_interest(tag)}")
    for row in chosen:
        theirs = f"  tag {row['other_tag']}" if row["other_tag"] else ""
        terminal.note(f"{row['rank']:>4}. {row['score']:8.4g}  {row['other_user']}{theirs}")
    if others:
        terminal.note(f"More lists, with --tag: {_some(others)}")


def _show_related(run: "Run", doc: str, terminal: Terminal) -> None:
    rows = _extra_table(run, "related").rows_of([doc]).sort_by("rank").to_pylist()
    if not rows:
        raise InputError(f"{run.folder}: document {doc!r} has no related documents")
    terminal.note(f"Related to {doc}")
    print_list(run, [row | {"doc": row["related_doc"]} for row in rows], terminal)


def _show_popular(run: "Run", tag: str | None, terminal: Terminal) -> None:
    if not run.has("popular"):
        raise InputError(f"{run.folder}: has no table of popular documents; give --user")
    rows = [row for table in run.table("popular").tables() for row in table.to_pylist()]
    tag, chosen, _ = _choose(rows, tag, f"{run.folder}: the table of popular documents")
    terminal.note(f"Popular, {_interest(tag)}")
    print_list(run, chosen[: run.manifest().settings["top"]], terminal)


def print_list(
    run: "Run", rows: Sequence[Row], terminal: Terminal, name_neighbours: bool | None = None
) -> None:
    from tagnet_spark.store.lookup import describe, names_neighbours

    for row in describe(run, rows, names_neighbours(run, name_neighbours)):
        parts = (row.doc, row.title, row.link, "(new)" if row.new else None)
        terminal.note(f"{row.rank:>4}. {row.score:8.4g}  {'  '.join(filter(None, parts))}")
        if row.reason:
            terminal.note(f"{'':16}{row.reason}")


def _extra_table(run: "Run", name: str) -> "StoredTable":
    if not run.has(name):
        raise InputError(f"{run.folder}: was made without --with {name}")
    return run.table(name)


def _choose(
    rows: list[Row], tag: str | None, owner: str
) -> tuple[str | None, list[Row], list[str]]:
    """The list's tag, its rows, and the tags of the other lists."""
    if not rows:
        raise InputError(f"{owner} has no list")
    owned = {row["tag"] for row in rows}
    tags = sorted(owned - {None})
    if tag is None and None not in owned:
        tag = tags[0]
    if tag not in owned:
        similar = get_close_matches(str(tag), tags) or tags
        hint = f"try {_some(similar)}" if tags else "there is only the list without --tag"
        raise InputError(f"{owner} has no list for tag {tag!r}; {hint}")
    chosen = sorted((row for row in rows if row["tag"] == tag), key=lambda row: row["rank"])
    return tag, chosen, [name for name in tags if name != tag]


def _interest(tag: str | None) -> str:
    return "all interests" if tag is None else f"tag {tag}"


def _some(tags: Sequence[str]) -> str:
    more = f" and {len(tags) - TAGS_NAMED:,} more" if len(tags) > TAGS_NAMED else ""
    return ", ".join(tags[:TAGS_NAMED]) + more

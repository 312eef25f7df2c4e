"""Print a user's published lists, with their reasons and links."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag, normal_id

if TYPE_CHECKING:
    from tagnet_spark.store.runs import Run

TAGS_NAMED = 8


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument("--user", required=True, help="whose list")
    parser.add_argument("--tag", help="which of the user's groups; by default, the overall list")


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.store.runs import published_run

    tag = None if arguments.tag is None else fold_tag(arguments.tag)
    show(published_run(arguments.folder), normal_id(arguments.user), tag, terminal)


def show(
    run: "Run", user: str, tag: str | None, terminal: Terminal, top: int | None = None
) -> None:
    from tagnet_spark.store.lookup import user_rows

    method = run.manifest().settings["method"]
    rows = user_rows(run.recommendations, user)
    if not rows.num_rows:
        raise InputError(f"{run.folder}: user {user!r} has no list")
    owned = rows["tag"].to_pylist()
    tags = sorted(set(owned) - {None})
    if tag is None and None not in owned:
        tag = tags[0]
    if tag not in owned:
        similar = get_close_matches(str(tag), tags) or tags
        hint = f"try {_some(similar)}" if tags else f"`{method}` made only the list without --tag"
        raise InputError(f"{run.folder}: user {user!r} has no list for tag {tag!r}; {hint}")
    terminal.note(f"For user {user}, " + ("all interests" if tag is None else f"tag {tag}"))
    chosen = rows.filter([name == tag for name in owned]).sort_by("rank")
    print_list(run, chosen.to_pylist()[:top], terminal)
    if others := [name for name in tags if name != tag]:
        terminal.note(f"More lists, with --tag: {_some(others)}")


def print_list(run: "Run", rows: Sequence[dict[str, Any]], terminal: Terminal) -> None:
    from tagnet_spark.store.lookup import describe

    for row in describe(run, rows):
        parts = (row.doc, row.title, row.link, "(new)" if row.new else None)
        terminal.note(f"{row.rank:>4}. {row.score:8.4g}  {'  '.join(filter(None, parts))}")
        if row.reason:
            terminal.note(f"{'':16}{row.reason}")


def _some(tags: Sequence[str]) -> str:
    more = f" and {len(tags) - TAGS_NAMED:,} more" if len(tags) > TAGS_NAMED else ""
    return ", ".join(tags[:TAGS_NAMED]) + more

"""Write the published lists to a CSV or JSON Lines file."""

from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.core.spelling import normal_id


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument("--to", required=True, metavar="FILE", help="ends in .csv or .jsonl")
    parser.add_argument("--user", help="only this user's lists")


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.core.location import Location
    from tagnet_spark.store.export import export
    from tagnet_spark.store.runs import published_run

    user = None if arguments.user is None else normal_id(arguments.user)
    rows = export(published_run(arguments.folder), Location.of(arguments.to), user)
    terminal.note(f"Wrote {rows:,} suggestions to {arguments.to}")

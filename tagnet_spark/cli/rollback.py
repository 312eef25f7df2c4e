"""Publish an earlier run again."""

from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.store.settings import PublishSettings
from tagnet_spark.workflows.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument("--to", metavar="ID", help="a name in DIR/runs; by default, one run back")
    flags.add_settings(parser, PublishSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    settings = flags.read_settings(Settings, arguments)

    from tagnet_spark.store.lock import locked
    from tagnet_spark.store.runs import Runs

    runs = Runs.at(arguments.folder)
    runs.published()
    with locked(runs.folder, settings.wait_minutes, terminal.note) as lock:
        terminal.note(f"Published {runs.roll_back(arguments.to, lock).folder}")

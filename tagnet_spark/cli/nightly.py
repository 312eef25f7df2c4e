"""Publish from the newest posts, with steady lists and guards for running unattended."""

from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.settings import PublishSettings
from tagnet_spark.workflows.nightly.settings import NightlySettings
from tagnet_spark.workflows.settings import RunSettings, Settings


def add_arguments(parser: ArgumentParser) -> None:
    posts = parser.add_mutually_exclusive_group(required=True)
    posts.add_argument("--dumps", metavar="DIR", help="a folder of dated files of posts")
    posts.add_argument("--posts", metavar="PATH", help="one path or table that is kept up to date")
    parser.add_argument(
        "--linkouts", metavar="PATH", help="the legitimate documents, if they are not in --dumps"
    )
    flags.add_extra_inputs(parser)
    flags.add_out(parser)
    flags.add_settings(parser, NightlySettings, RunSettings, PublishSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    settings = flags.read_settings(Settings, arguments)

    from tagnet_spark.store.runs import Runs
    from tagnet_spark.workflows.nightly.dumps import newest_files, today
    from tagnet_spark.workflows.nightly.night import Night, run_nightly
    from tagnet_spark.workflows.sources import Inputs

    runs = Runs(terminal.locate(arguments.out, settings))
    night = Night(Inputs(*(getattr(arguments, name) for name in Inputs._fields)), today())
    if arguments.dumps is not None:
        found = newest_files(terminal.locate(arguments.dumps, settings), settings.max_linkout_days)
        if found.linkouts and arguments.linkouts:
            raise InputError(f"--linkouts: {arguments.dumps} has linkouts too; give only one")
        folder = arguments.dumps.rstrip("/")
        linkouts = f"{folder}/{found.linkouts}" if found.linkouts else arguments.linkouts
        inputs = night.inputs._replace(posts=f"{folder}/{found.posts}", linkouts=linkouts)
        night = Night(inputs, found.day, found.warnings)
    terminal.note(f"Dump: {night.inputs.posts}")
    terminal.note(f"Linkouts: {night.inputs.linkouts or 'none'}")
    if run := run_nightly(lambda: terminal.spark(settings), night, runs, settings, terminal):
        terminal.summarise(run)
        return
    for warning in night.warnings:
        terminal.note(f"Note: {warning}")
    terminal.note("Nothing to do: these inputs have been run with these settings.")

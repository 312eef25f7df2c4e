"""Publish from the newest dump in a folder, with guards for running unattended."""

from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.settings import PublishSettings
from tagnet_spark.workflows.nightly.settings import NightlySettings
from tagnet_spark.workflows.settings import RunSettings, Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dumps", required=True, metavar="DIR", help="the folder of daily dumps")
    flags.add_extra_inputs(parser)
    flags.add_out(parser)
    flags.add_settings(parser, NightlySettings, RunSettings, PublishSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    settings = flags.read_settings(Settings, arguments)

    from tagnet_spark.core.location import Location
    from tagnet_spark.store.runs import Runs
    from tagnet_spark.workflows.nightly.dumps import newest_files
    from tagnet_spark.workflows.nightly.night import run_nightly
    from tagnet_spark.workflows.sources import Inputs

    inputs = Inputs(*newest_files(Location.of(arguments.dumps)), arguments.titles, arguments.audit)
    terminal.note(f"Dump: {inputs.posts}")
    terminal.note(f"Linkouts: {inputs.linkouts or 'none'}")
    runs = Runs.at(arguments.out)
    if run := run_nightly(lambda: terminal.spark(settings), inputs, runs, settings, terminal):
        terminal.summarise(run)
    else:
        terminal.note("Nothing to do: these files have been run with these settings.")

"""Clean a dump, make the lists and publish them."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.settings import PublishSettings
from tagnet_spark.workflows.settings import RunSettings, Settings

if TYPE_CHECKING:
    from tagnet_spark.store.runs import Run
    from tagnet_spark.workflows.sources import Inputs


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_inputs(parser)
    flags.add_extra_inputs(parser)
    flags.add_out(parser)
    flags.add_settings(parser, RunSettings, PublishSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    settings = flags.read_settings(Settings, arguments)

    from tagnet_spark.workflows.sources import Inputs

    inputs = Inputs(*(getattr(arguments, name) for name in Inputs._fields))
    publish(inputs, arguments.out, settings, terminal)


def publish(inputs: "Inputs", out: str, settings: Settings, terminal: Terminal) -> "Run":
    from tagnet_spark.store.runs import Runs
    from tagnet_spark.workflows import run as pipeline

    runs = Runs(terminal.locate(out, settings))
    run = pipeline.run(lambda: terminal.spark(settings), inputs, runs, settings, terminal)
    terminal.summarise(run)
    return run

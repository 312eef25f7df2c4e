"""Run the whole product on a generated dump."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tagnet_spark.cli.run import publish
from tagnet_spark.cli.show import show
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.workflows.settings import Settings

ROWS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default="demo", metavar="DIR", help="where to write. Default: demo"
    )


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.report.samples import samples
    from tagnet_spark.workflows.generate.dump import write_dump
    from tagnet_spark.workflows.generate.shapes import SHAPES
    from tagnet_spark.workflows.sources import Inputs

    with terminal.stage("generate a dump"):
        posts, linkouts = write_dump(arguments.out / "dump", SHAPES["demo"], compress=True)
    run = publish(Inputs(str(posts), str(linkouts)), str(arguments.out), Settings(), terminal)
    [(user, tag, _)] = samples(run, 1)
    command = ["tagnet", "show", str(arguments.out), "--user", user, "--tag", str(tag)]
    terminal.note("")
    terminal.note(f"$ {shlex.join(command)}")
    show(run, user, tag, terminal, ROWS_SHOWN)

"""Reduce a wide labelled table to a few columns with ECA, or apply a saved model to one."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal, plain_table
from tagnet_spark.core.errors import InputError, printable
from tagnet_spark.core.settings import flag_of
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.workflows.reduce.settings import ReduceSettings
from tagnet_spark.workflows.settings import Settings

if TYPE_CHECKING:
    from tagnet_spark.workflows.reduce.job import Reduced

SHOWN_ATTRIBUTES = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--table",
        required=True,
        metavar="PATH",
        help="a wide table, (row, attribute, optional value) triples, or a LIBSVM file",
    )
    parser.add_argument(
        "--labels", metavar="PATH", help="(row, label) pairs, if the table has no labels"
    )
    parser.add_argument(
        "--model", metavar="PATH", help="apply this model file, or an earlier --out, and fit none"
    )
    flags.add_out(parser)
    flags.add_settings(parser, ReduceSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    settings = flags.read_settings(Settings, arguments)
    if arguments.model and (idle := sorted(vars(arguments).keys() & EcaSettings.model_fields)):
        raise InputError(f"{flag_of(idle[0])} sets up a fit, but --model applies a fitted model")

    from tagnet_spark.workflows.reduce.job import Paths, reduce

    paths = Paths(*(getattr(arguments, name) for name in Paths._fields))
    out = terminal.locate(paths.out, settings)
    _summarise(reduce(lambda: terminal.spark(settings), paths, out, settings, terminal), terminal)


def _summarise(reduced: "Reduced", terminal: Terminal) -> None:
    reduction, model, rows, warnings = reduced
    kept = model.attribute_table().take(model.kept).to_pylist()
    kept.sort(key=lambda row: -max(row["gain"], row["split_gain"]))
    table = plain_table("attribute", "reason", "gain", "split gain", "cluster")
    for row in kept[:SHOWN_ATTRIBUTES]:
        gains = (f"{row[name]:.4f}" for name in ("gain", "split_gain"))
        cluster = "" if row["cluster"] is None else str(row["cluster"])
        table.add_row(printable(row["attribute"]), row["reason"], *gains, cluster)
    terminal.console.print("", table, "")
    for warning in warnings:
        terminal.note(f"Note: {warning}")
    terminal.note(
        f"Reduced {rows:,} rows of {model.width:,} attributes to {len(model.output_cluster):,}"
        f" columns, made from {len(kept):,} of them."
    )
    terminal.note(f"Published {reduction.folder}")

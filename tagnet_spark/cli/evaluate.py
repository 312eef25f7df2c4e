"""Hide some posts, and compare how well the methods find them again."""

from argparse import ArgumentParser, Namespace
from itertools import groupby

from rich.table import Table

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal, plain_table
from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.summary import HEADLINE, Result, Summary
from tagnet_spark.workflows.evaluate.grid import expand
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tagnet_spark.workflows.settings import RunSettings, Settings

_WHOLE_LIST = ("recall", "precision", "accuracy", "map", "satisfaction")
_AT_CUTOFF = ("recall_at", "ndcg_at")


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_inputs(parser)
    parser.add_argument(
        "--test", metavar="PATH", help="a table of user, tag and doc to hide, instead of splits"
    )
    flags.add_out(parser)
    flags.add_settings(parser, EvaluateSettings, RunSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    if "top" in arguments:
        raise InputError("--top: an evaluation judges whole lists, and their start at --cutoff")
    if "method" in arguments:
        arguments.methods = [*getattr(arguments, "methods", ()), arguments.method]
    settings = flags.read_settings(Settings, arguments)
    expand(settings)  # Refuses a wrong grid before the slow imports.

    from tagnet_spark.workflows.evaluate.experiment import evaluate
    from tagnet_spark.workflows.sources import Inputs

    inputs, test, out = Inputs(arguments.posts, arguments.linkouts), arguments.test, arguments.out
    evaluation = evaluate(lambda: terminal.spark(settings), inputs, test, out, settings, terminal)
    _show(evaluation.summary(), terminal)
    terminal.note(f"Saved {evaluation.folder}")
    terminal.note(f"Report: {evaluation.report}")


def _show(summary: Summary, terminal: Terminal) -> None:
    terminal.show_counts(summary.counts)
    for targets, found in groupby(summary.results, lambda result: result.targets):
        results = list(found)
        terminal.note(f"{results[0].count:,} {targets} targets of {results[0].users:,} users")
        terminal.console.print("", _whole_lists(summary, results), "", sep="\n")
        terminal.console.print(_at_cutoff(summary, results), "")
    terminal.note("± is half a 95% interval; p is of a paired test against the best, after Holm.")
    for warning in summary.warnings:
        terminal.note(f"Note: {warning}")


def _whole_lists(summary: Summary, results: list[Result]) -> Table:
    table = _table("Whole lists", *map(summary.title, _WHOLE_LIST))
    for result in results:
        table.add_row(result.label, *(_mean(result, metric) for metric in _WHOLE_LIST))
    return table


def _at_cutoff(summary: Summary, results: list[Result]) -> Table:
    headings = summary.title(HEADLINE), "±", "p", *map(summary.title, _AT_CUTOFF), "Coverage"
    table = _table("", *headings)
    for result in results:
        table.add_row(
            result.label,
            _mean(result, HEADLINE),
            _number(result.metrics[HEADLINE].margin, ".4f"),
            "best" if result.best else _p_value(result.p_value),
            *(_mean(result, metric) for metric in _AT_CUTOFF),
            f"{result.coverage:.1%}",
        )
    return table


def _table(corner: str, *headings: str) -> Table:
    table = plain_table(corner)
    table.padding = (0, 1, 0, 0)
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _mean(result: Result, metric: str) -> str:
    return _number(result.metrics[metric].mean, ".1f" if metric == "accuracy" else ".4f")


def _p_value(p: float | None) -> str:
    return "<.001" if p is not None and p < 0.001 else _number(p, ".3f")


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)

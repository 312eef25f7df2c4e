"""Hide some posts, and compare how well the methods find them again."""

from argparse import ArgumentParser, Namespace

from rich.table import Table

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal, plain_table
from tagnet_spark.core.errors import InputError, printable
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.summary import HEADLINE, Result, Summary
from tagnet_spark.workflows.evaluate.grid import check_plan, settings_of
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tagnet_spark.workflows.settings import RunSettings, Settings

_WHOLE_LIST = ("recall", "precision", "accuracy", "map", "satisfaction")
_AT_CUTOFF = ("recall_at", "ndcg_at")


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_inputs(parser)
    flags.add_extra_inputs(parser)
    parser.add_argument("--test", metavar="PATH", help="a table of the posts to hide")
    parser.add_argument(
        "--lists",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="another program's lists, to judge beside the methods; may be repeated",
    )
    flags.add_out(parser)
    flags.add_settings(parser, EvaluateSettings, RunSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    given = {
        name: value for name, value in vars(arguments).items() if name in Settings.model_fields
    }
    settings, lists = settings_of(given, arguments.config), _named_files(arguments.lists)
    check_plan(settings, list(lists), arguments.test is not None)  # before the slow imports

    from tagnet_spark.workflows.evaluate.experiment import Experiment
    from tagnet_spark.workflows.sources import Inputs

    inputs = Inputs(*(getattr(arguments, name) for name in Inputs._fields))
    experiment = Experiment(inputs, arguments.test, lists, settings)
    out = terminal.locate(arguments.out, settings)
    evaluation = experiment.publish(lambda: terminal.spark(settings), out)
    _show(evaluation.summary(), terminal)
    terminal.note(f"Saved {evaluation.folder}")
    terminal.note(f"Report: {evaluation.report}")


def _named_files(entries: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, _, file in (entry.partition("=") for entry in entries):
        if not name or not file or name in files:
            raise InputError(f"--lists {name}: expected NAME=FILE, with a different name each time")
        files[name] = file
    return files


def _show(summary: Summary, terminal: Terminal) -> None:
    terminal.show_counts(summary.counts)
    for split in summary.splits:
        if split.start:
            end = f"{split.end:%Y-%m-%d %H:%M}" if split.end else "the end"
            terminal.note(f"Split {split.number}: from {split.start:%Y-%m-%d %H:%M} to {end}")
    shown = set()
    for results in summary.comparisons():
        first = results[0]
        if first.targets not in shown:
            shown.add(first.targets)
            title = summary.title(first.targets).capitalize()
            terminal.console.print()
            terminal.note(f"{title}: {first.count:,} targets of {first.users:,} users")
            terminal.console.print("", _whole_lists(results), sep="\n")
        terminal.console.print("", _at_cutoff(results), "", _reach(results), sep="\n")
    terminal.console.print()
    terminal.note("± is half a 95% interval; p is of a paired test against the best, after Holm.")
    for warning in summary.warnings:
        terminal.note(f"Note: {warning}")


def _whole_lists(results: list[Result]) -> Table:
    table = _table("Whole lists", *map(results[0].title, _WHOLE_LIST))
    for result in results:
        table.add_row(printable(result.label), *(_mean(result, metric) for metric in _WHOLE_LIST))
    return table


def _at_cutoff(results: list[Result]) -> Table:
    title = results[0].title
    table = _table("", title(HEADLINE), "±", "p", *map(title, _AT_CUTOFF))
    for result in results:
        table.add_row(
            printable(result.label),
            _mean(result, HEADLINE),
            _number(result.metrics[HEADLINE].margin, ".4f"),
            "best" if result.best else _p_value(result.p_value),
            *(_mean(result, metric) for metric in _AT_CUTOFF),
        )
    return table


def _reach(results: list[Result]) -> Table:
    table = _table(f"First {results[0].cutoff:,}", "Coverage", "Gini", "Top share", "Novelty")
    for result in results:
        values = result.coverage, result.gini, result.top_share, result.novelty
        table.add_row(printable(result.label), *map(_number, values, (".1%", ".3f", ".1%", ".1f")))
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

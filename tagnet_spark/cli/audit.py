"""Look up the documents that have no linkout, to find spammers and restore the rest."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal, plain_table
from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.store.settings import PublishSettings
from tagnet_spark.workflows.audit.settings import AuditSettings
from tagnet_spark.workflows.settings import Settings

if TYPE_CHECKING:
    from tagnet_spark.workflows.audit.folder import AuditSummary

_COUNTED = ("users", "documents", "groups")


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_inputs(parser)
    parser.add_argument(
        "--verdicts", metavar="PATH", help="a table with the columns doc and verdict (good or spam)"
    )
    flags.add_out(parser)
    flags.add_settings(parser, AuditSettings, InputSettings, PublishSettings, EngineSettings)


def main(arguments: Namespace, terminal: Terminal) -> None:
    settings = flags.read_settings(Settings, arguments)
    if arguments.linkouts is None:
        raise InputError("give --linkouts: the audit is of the documents that have none")

    from tagnet_spark.workflows.audit.folder import AuditFolder
    from tagnet_spark.workflows.audit.job import audit
    from tagnet_spark.workflows.sources import Inputs

    inputs = Inputs(arguments.posts, arguments.linkouts)
    out = AuditFolder(terminal.locate(arguments.out, settings))
    summary, problem, failure = audit(
        lambda: terminal.spark(settings), inputs, arguments.verdicts, out, settings, terminal
    )
    _summarise(summary, terminal)
    if summary.unanswered:
        terminal.note(f"Lookups with no verdict: {summary.unanswered:,}. The last: {problem}")
    terminal.note(f"Wrote {out.result()}; apply it with --audit {arguments.out}")
    if failure:
        raise ConnectionError(f"{failure}. Run this again to go on")


def _summarise(summary: "AuditSummary", terminal: Terminal) -> None:
    table = plain_table("")
    for name in _COUNTED:
        table.add_column(name, justify="right")
    titles = {"read": "As read", "questionable": "With no linkout", "good": "May be good"}
    counts = summary.model_dump()
    for stage, title in titles.items():
        table.add_row(title, *(f"{counts[stage][name]:,}" for name in _COUNTED))
    table.add_row("", *(f"{counts['good'][name] / counts['read'][name]:.1%}" for name in _COUNTED))
    terminal.console.print("", table, "")
    settled = summary.questionable.documents - summary.open_documents
    terminal.note(
        f"{summary.verdicts:,} verdicts, {summary.lookups:,} of them looked up now, "
        f"settle {settled:,} documents and find {summary.spammers:,} spammers."
    )
    if summary.open_documents:
        terminal.note(f"{summary.open_documents:,} documents are still open, and stay out of runs.")

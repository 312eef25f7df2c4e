"""The `tagnet` command: exit 0 when done, 2 for bad input or flags, 1 for anything else."""

import logging
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from typing import NoReturn

from tagnet_spark.core.errors import InputError, printable, redact

# Each is a module here, with `add_arguments(parser)` and `main(arguments, terminal)`.
COMMANDS = (
    "demo",
    "run",
    "nightly",
    "evaluate",
    "rollback",
    "show",
    "suggest",
    "suggest-tags",
    "export",
    "audit",
    "reduce",
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(redact(message))


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="tagnet", description="Recommendations from social-tagging data.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__package__}.{name.replace('-', '_')}")
        summary = module.__doc__
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.add_argument(
            "--verbose", action="store_true", help="show Spark's log and tracebacks"
        )
        command.set_defaults(main=module.main)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(build_parser().parse_args(argv))
    except KeyboardInterrupt:
        return _fail(1, "interrupted")


def _run(arguments: Namespace) -> int:
    from tagnet_spark.cli.terminal import Terminal

    # Otherwise py4j logs a traceback when Ctrl-C cuts one of its calls short.
    logging.basicConfig(handlers=None if arguments.verbose else [logging.NullHandler()])
    try:
        with closing(Terminal(verbose=arguments.verbose)) as terminal:
            arguments.main(arguments, terminal)
    except Exception as error:
        if _follows_interrupt(error):
            raise KeyboardInterrupt from error
        if isinstance(error, InputError):
            return _fail(2, str(error))
        if arguments.verbose:
            return _fail(1, traceback.format_exc().expandtabs())
        return _fail(1, f"{str(error) or type(error).__name__} (--verbose shows more)")
    return 0


def _follows_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C cancels Spark's job, and PySpark may then raise that failure in its place."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _fail(status: int, message: str) -> int:
    print("tagnet:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return status

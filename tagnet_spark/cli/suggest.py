"""Print a list for any set of documents, from a published run."""

import csv
from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.show import print_list
from tagnet_spark.cli.terminal import Terminal


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument(
        "--docs", type=_ids, metavar="A,B", help='the documents; put an id with a comma in "quotes"'
    )
    parser.add_argument("--tag", help="what they are about")
    parser.add_argument(
        "--user", help="who asks: their library is evidence, and stays out of the list"
    )
    parser.add_argument(
        "--top", type=int, default=20, metavar="N", help="The most documents. Default: 20"
    )


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.workflows.suggest import Suggester

    suggester = Suggester(arguments.folder)
    answer = suggester.suggest(
        arguments.docs, tag=arguments.tag, user=arguments.user, top=arguments.top
    )
    if answer.unknown_docs:
        terminal.note(f"Not in this run, so left out: {', '.join(answer.unknown_docs)}")
    if answer.unknown_tag:
        terminal.note(f"No one in this run has the tag {arguments.tag!r}, so it was left out.")
    if not answer.suggestions:
        terminal.note("The run has no other document to suggest.")
    print_list(suggester.run, answer.suggestions, terminal)


def _ids(text: str) -> list[str]:
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [doc for row in rows for doc in row if doc]

"""Print a list for any documents, user, tag or phrase, or for none, from a published run."""

import csv
from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.show import add_name_neighbours, print_list
from tagnet_spark.cli.terminal import Terminal

FALLBACKS = {
    "group": "the user's own documents under this tag",
    "library": "the user's whole library",
    "library_and_tag": "the user's library and what others file under this tag",
    "popular_in_tag": "what is recently popular under this tag",
    "tag_words": "the documents whose text has the words of this tag",
    "popular": "what is recently popular",
}


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument(
        "--docs", type=_ids, metavar="A,B", help='the documents; put an id with a comma in "quotes"'
    )
    parser.add_argument("--tag", help="what they are about")
    parser.add_argument("--text", help="a phrase to look for in the run's --titles")
    parser.add_argument(
        "--user", help="who asks: their library is evidence, and stays out of the list"
    )
    parser.add_argument(
        "--top", type=int, default=20, metavar="N", help="The most documents. Default: 20"
    )
    add_name_neighbours(parser)


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.workflows.suggest import Suggester

    suggester = Suggester(arguments.folder, name_neighbours=arguments.name_neighbours)
    answer = suggester.suggest(
        arguments.docs,
        tag=arguments.tag,
        user=arguments.user,
        text=arguments.text,
        top=arguments.top,
    )
    if answer.unknown_user:
        terminal.note(f"This run has no user {arguments.user!r}.")
    if answer.unknown_docs:
        terminal.note(f"Not in this run, so left out: {', '.join(answer.unknown_docs)}")
    if answer.unknown_tag:
        terminal.note(f"No one in this run has the tag {arguments.tag!r}.")
    if answer.fallback and arguments.text is not None:
        terminal.note(f"No document matches {arguments.text!r}.")
    if answer.fallback:
        terminal.note(f"Falling back on {FALLBACKS[answer.fallback]}.")
    if not answer.suggestions:
        terminal.note("The run has no other document to suggest.")
    print_list(suggester.run, answer.suggestions, terminal, arguments.name_neighbours)


def _ids(text: str) -> list[str]:
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [doc for row in rows for doc in row if doc]

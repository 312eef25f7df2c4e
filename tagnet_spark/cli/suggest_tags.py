"""Print the tags that a user is likely to give a document, from a published run."""

from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.terminal import Terminal


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument("--doc", required=True, help="the document that is being saved")
    parser.add_argument("--user", help="who saves it")
    parser.add_argument("--text", help="its title, in place of what the run's --titles said")
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="The most tags. Default: 10"
    )


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.workflows.suggest import Suggester

    answer = Suggester(arguments.folder).suggest_tags(
        arguments.doc, arguments.user, arguments.top, text=arguments.text
    )
    if answer.unknown_user:
        terminal.note(f"This run has no user {arguments.user!r}.")
    if answer.unknown_doc:
        terminal.note(f"This run has no document {arguments.doc!r}.")
    if not answer.suggestions:
        terminal.note(
            "There is no tag to offer: none is the user's own, or used by several people."
        )
    for row in answer.suggestions:
        terminal.note(f"{row['rank']:>4}. {row['score']:8.4g}  {row['tag']}")

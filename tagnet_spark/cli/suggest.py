"""Print a list for any documents, user, tag or phrase, or for none, from a published run."""

import csv
from argparse import SUPPRESS, ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.show import add_name_neighbours, print_list
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.core.settings import flag_of, load_settings
from tagnet_spark.core.spelling import normal_id
from tagnet_spark.ingest.settings import InputSettings, TableSettings
from tagnet_spark.workflows.settings import Settings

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
    parser.add_argument("--only", metavar="PATH", help="a table of the only documents to suggest")
    parser.add_argument(
        "--exclude", metavar="PATH", help="a table of documents not to suggest, to anyone or a user"
    )
    add_name_neighbours(parser)
    flags.add_settings(parser, TableSettings)
    for name in ("only_columns", "exclude_columns"):
        meaning = InputSettings.model_fields[name].description
        parser.add_argument(flag_of(name), default=SUPPRESS, metavar="TEXT", help=meaning)


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.workflows.suggest import Suggester

    given = {
        key: value for key, value in vars(arguments).items() if key in InputSettings.model_fields
    }
    settings = load_settings(Settings, arguments.config, given)
    suggester = Suggester(arguments.folder, name_neighbours=arguments.name_neighbours)
    answer = suggester.suggest(
        arguments.docs,
        tag=arguments.tag,
        user=arguments.user,
        text=arguments.text,
        top=arguments.top,
        only=_listed(arguments, "only", settings),
        exclude=_listed(arguments, "exclude", settings),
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
    rows = answer.suggestions
    if answer.fallback == "tag_words" or (arguments.text is not None and not answer.fallback):
        # A null reason would be printed as "popular", which is not why a match is listed.
        rows = [{key: value for key, value in row.items() if value is not None} for row in rows]
    print_list(suggester.run, rows, terminal, arguments.name_neighbours)


def _listed(arguments: Namespace, flag: str, settings: InputSettings) -> list[str] | None:
    """The documents in a flag's table, less those that it lists for other users."""
    if (path := getattr(arguments, flag)) is None:
        return None
    from tagnet_spark.ingest import kinds
    from tagnet_spark.ingest.check import load_table

    rows = load_table(path, getattr(kinds, flag)(settings)).to_pylist()
    users = {None, arguments.user and normal_id(arguments.user)}
    return [row["doc"] for row in rows if row.get("user") in users]


def _ids(text: str) -> list[str]:
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [doc for row in rows for doc in row if doc]

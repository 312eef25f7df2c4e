"""Write a published table to a CSV, JSON Lines or Parquet file, or into PostgreSQL."""

from argparse import ArgumentParser, Namespace

from tagnet_spark.cli import flags
from tagnet_spark.cli.show import add_name_neighbours
from tagnet_spark.cli.terminal import Terminal
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import normal_id
from tagnet_spark.store.settings import TABLES


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_published(parser)
    parser.add_argument(
        "--to",
        required=True,
        metavar="FILE|URL",
        help="ends in .csv, .jsonl or .parquet, or starts with postgresql://",
    )
    parser.add_argument(
        "--table",
        metavar="NAME",
        help="the name of the table in the database; that of one of the run's also chooses it",
    )
    parser.add_argument(
        "--from",
        dest="source",
        choices=TABLES,
        help="the run's table to export, if --table does not say. Default: recommendations",
    )
    parser.add_argument("--user", help="only this user's rows")
    add_name_neighbours(parser)


def main(arguments: Namespace, terminal: Terminal) -> None:
    from tagnet_spark.core.location import Location
    from tagnet_spark.store.export import export_file, select
    from tagnet_spark.store.lookup import names_neighbours
    from tagnet_spark.store.runs import published_run

    run, name, target = published_run(arguments.folder), arguments.table, arguments.to
    source = arguments.source or (name if name in TABLES else "recommendations")
    user = None if arguments.user is None else normal_id(arguments.user)
    rows = select(run, source, user, names_neighbours(run, arguments.name_neighbours))
    if target.startswith(("postgresql://", "postgres://")):
        from tagnet_spark.store.postgres import load_table

        name = source if name is None else name
        load_table(target, name, rows, run.id)
        target = f"the table {name!r} at {target}"
    elif name in (None, source):
        export_file(run, rows, Location.of(target))
    else:
        raise InputError(f"--table: for a file, give one of {', '.join(TABLES)}, not {name!r}")
    unit = "suggestions" if source == "recommendations" else f"rows of {source}"
    terminal.note(f"Wrote {rows.rows:,} {unit} to {target}")

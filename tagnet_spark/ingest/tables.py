"""Folders in which only a log can tell live files from dead ones. Delta's log is read."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import pyarrow as pa

from tagnet_spark.core.errors import InputError

TABLE_PREFIX = "table:"
DELTA_LOG = "_delta_log"
TABLE_MARKERS = {
    "Delta": f"{DELTA_LOG}/*",
    "Hudi": ".hoodie/*",
    "Iceberg": "metadata/*.metadata.json*",
    "Paimon": "snapshot/snapshot-*",
    "Lance": "_versions/*.manifest",
    "Hive ACID": "delta_[0-9]*_[0-9]*/bucket_*",
    "Structured Streaming": "_spark_metadata/*",
}
_BY_NAME = f"its name in Spark's catalog, as in {TABLE_PREFIX}NAME"

Partitions = tuple[tuple[str, str | None], ...]


def folders_above(paths: Iterable[str]) -> list[str]:
    """Where a table that owns these files would have its log: any folder above but a partition."""
    folders = {path[: cut.start()] for path in paths for cut in re.finditer("(?<=[^/:])/", path)}
    return sorted(folder for folder in folders if "=" not in folder.rpartition("/")[2])


def table_error(path: str, table_format: str) -> InputError:
    advice = f"its whole folder, or {_BY_NAME}" if table_format == "Delta" else _BY_NAME
    cause = f"belongs to a table in the {table_format} format, whose files may hold deleted rows"
    return InputError(f"{path} {cause}. Give {advice}")


def live_files(folder: str, where: str) -> dict[str, Partitions]:
    """The files that the Delta log in this folder lists, by their paths within the table."""
    from deltalake import DeltaTable  # slow to import
    from deltalake.exceptions import DeltaError

    try:
        log = DeltaTable(folder)
        renamed = log.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
        if renamed or pa.table(log.deletion_vectors()).num_rows:
            raise DeltaError("it has deletion vectors or column mapping")
        added = pa.table(log.get_add_actions()).to_pylist()
    except (DeltaError, OSError, pa.ArrowException) as error:
        cause = f"the Delta table cannot be read from its log ({error})"
        raise InputError(f"{where}: {cause}. Give {_BY_NAME}") from error
    return {
        unquote(entry["path"]): tuple(
            (name, None if value is None else str(value))
            for name, value in (entry.get("partition") or {}).items()
        )
        for entry in added
    }

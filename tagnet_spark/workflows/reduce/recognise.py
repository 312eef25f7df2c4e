"""Telling a wide table, triples and LIBSVM apart by their first lines."""

import re

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.check import first_lines, header_of
from tagnet_spark.ingest.columns import TIME, Columns, key
from tagnet_spark.ingest.files import is_local
from tagnet_spark.ingest.tables import TABLE_PREFIX
from tagnet_spark.workflows.reduce import formats, wide
from tagnet_spark.workflows.reduce.settings import ReduceSettings, TableFormat


def recognise(path: str, settings: ReduceSettings) -> tuple[TableFormat, list[str]]:
    """The table's format and, if it is wide, its header."""
    said = settings.table_format or ("triples" if settings.triple_columns else None)
    said = said or ("wide" if settings.wide_columns else None)
    if (lines := _peek(path, settings)) is None:
        return said or "triples", []
    if said == "libsvm" or (said is None and formats.is_libsvm(lines)):
        return "libsvm", []
    if said == "triples":
        header_of(path, formats.triples(settings))
    if said == "triples" or (said is None and _holds_triples(path, settings)):
        return "triples", []
    return "wide", _wide_header(path, settings)


def _peek(path: str, settings: ReduceSettings) -> list[str] | None:
    """None for a table that only Spark can open."""
    try:
        return None if path.startswith(TABLE_PREFIX) else first_lines(path, settings)
    except (InputError, OSError):
        if is_local(path):
            raise
        return None


def _holds_triples(path: str, settings: ReduceSettings) -> bool:
    spec = formats.triples(settings)
    try:
        header = header_of(path, spec)
    except InputError:
        return False
    places = spec.columns.locate(header, path)
    others = [name for at, name in enumerate(header) if at not in places.values()]
    others = [name for name in others if not re.fullmatch(f"{TIME}|", key(name))]
    attribute = header[places["attribute"]] if "attribute" in places else "attribute"
    if others and key(attribute) not in ("attribute", "feature"):
        raise InputError(
            f"{path}: column {attribute!r} could name the attributes of triples, or be one "
            f"attribute beside {others[0]!r}. Give --table-format triples or --table-format wide"
        )
    return True


def _wide_header(path: str, settings: ReduceSettings) -> list[str]:
    header = header_of(path, wide.spec(settings, Columns({}, rest=True), None))
    numbers = formats.to_numbers(pa.array(header, pa.string()), settings.decimal)
    # Columns may be numbered, as pandas numbers them.
    if np.isfinite(numbers).all() and not np.array_equal(numbers, np.arange(len(header))):
        raise InputError(
            f"{path}: there is no header. A wide table needs one, and triples without one need "
            "--triple-columns row,attribute,value"
        )
    if unknown := [n for n in settings.ignore_columns if key(n) not in map(key, header)]:
        raise InputError(f"{path}: --ignore-columns names {unknown[0]!r}, which is no column")
    return header

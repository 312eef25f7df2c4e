"""The tables that `reduce` reads."""

from typing import Literal

from pydantic import Field

from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.ingest.settings import TableSettings

TableFormat = Literal["wide", "triples", "libsvm"]


class ReduceSettings(EcaSettings, TableSettings):
    table_format: TableFormat | None = None
    """How the table is laid out (default: told from its first lines)."""
    wide_columns: str | None = Field(default=None, min_length=1)
    """Which of a wide table's columns are no attributes: row=NAME,label=NAME."""
    ignore_columns: tuple[str, ...] = ()
    """Columns of a wide table to leave out."""
    triple_columns: str | None = Field(default=None, min_length=1)
    """The triples' columns, in order (row,attribute,value) or by name (attribute=page)."""
    label_columns: str | None = Field(default=None, min_length=1)
    """The labels' columns, in order (row,label) or by name (label=churned)."""
    decimal: Literal["point", "comma"] = "point"
    """The decimal mark of values and labels."""
    first_index: int | None = Field(default=None, ge=0, le=1)
    """The number of the first attribute, where they are numbered (default: 0 if seen, else 1)."""

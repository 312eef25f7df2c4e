"""How input files are read."""

from typing import Literal

from pydantic import Field, field_validator

from tagnet_spark.core.settings import Section

_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " "}


class TableSettings(Section):
    """What applies to a table of any kind."""

    delimiter: str | None = Field(default=None, min_length=1)
    """What separates the main table's fields, such as ';', '::' or 'tab'. Found if not given."""

    encoding: str = "utf-8"
    """The encoding of text files that have no byte-order mark, such as cp1252."""

    max_malformed: float = Field(default=0.0, ge=0, lt=1)
    """The share of an input's rows that may be malformed. They are counted and saved."""

    @field_validator("delimiter")
    @classmethod
    def _usable_delimiter(cls, value: str | None) -> str | None:
        if value and set(value) & set('"\r\n'):
            raise ValueError("a quote or a line break cannot separate fields")
        return value and _SPELLED_OUT.get(value, value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            "".encode(value)
        except LookupError:
            raise ValueError(f"{value!r} is not a known text encoding") from None
        return value


class InputSettings(TableSettings):
    """What applies to posts, linkouts and titles."""

    columns: str | None = Field(default=None, min_length=1)
    """The posts' columns, in order (user,doc,tag,time; _ skips one) or by name (doc=ISBN)."""

    linkout_columns: str | None = Field(default=None, min_length=1)
    """Which column of a table of legitimate ids holds them: in order (_,doc) or by name."""

    title_columns: str | None = Field(default=None, min_length=1)
    """The titles' columns, in order (doc,title) or by name."""

    tag_separator: str | None = Field(default=None, min_length=1)
    """What separates the tags when one cell holds several, such as ','."""

    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first in a date such as 01/02/2024."""

"""How input files are read."""

from typing import Literal, Self

from pydantic import Field, field_validator

from tagnet_spark.core.settings import Section

_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class TableSettings(Section):
    """What applies to a table of any kind."""

    delimiter: str | None = Field(default=None, pattern='^[^"\r\n]+$')
    """What separates the main table's fields, such as ';', '::' or 'tab'. Found if not given."""

    quotes: Literal["doubled", "backslash", "none"] | None = None
    """How a quoted field holds a quote; 'none' if the main table's quotes are plain text."""

    encoding: str = "utf-8"
    """The encoding of text files that have no byte-order mark, such as cp1252."""

    decimal_ids: Literal["whole", "text"] | None = None
    """Whether an id such as 3.0 is the whole number 3, or stays as it is spelled."""

    max_malformed: float = Field(default=0.0, ge=0, lt=1)
    """The share of an input's rows that may be malformed. They are counted and saved."""

    def for_side_table(self) -> Self:
        """Without what describes the main table alone."""
        quotes = None if self.quotes == "none" else self.quotes
        return self.model_copy(update={"delimiter": None, "quotes": quotes})

    @field_validator("delimiter", "tag_separator", check_fields=False)
    @classmethod
    def _spell_out(cls, value: str | None) -> str | None:
        return value and {**_SPELLED_OUT, "newline": "\n", "\\n": "\n"}.get(value.lower(), value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            "".encode(value)
        except LookupError:
            raise ValueError(f"{value!r} is not a known text encoding") from None
        return value


class InputSettings(TableSettings):
    """What applies to posts and to the tables of documents."""

    columns: str | None = Field(default=None, min_length=1)
    """The posts' columns, in order (user,doc,tag,time; _ skips one) or by name (doc=ISBN)."""

    header: Literal["yes", "no"] | None = None
    """Whether the posts' first row is a header, where --columns lists the columns in order."""

    linkout_columns: str | None = Field(default=None, min_length=1)
    """Which column of a table of legitimate ids holds them: in order (_,doc) or by name."""

    title_columns: str | None = Field(default=None, min_length=1)
    """The titles' columns, in order (doc,title,text) or by name."""

    only_columns: str | None = Field(default=None, min_length=1)
    """Which column of --only holds the documents: in order (_,doc) or by name."""

    exclude_columns: str | None = Field(default=None, min_length=1)
    """The columns of --exclude, in order (doc,user) or by name."""

    tag_separator: str | None = Field(default=None, min_length=1)
    """What separates the tags in one cell, such as ',' or 'space'; 'none' if a cell is one tag."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in a date such as 01/02/2024."""

    time_format: str | None = Field(default=None, pattern="^(epoch|spreadsheet)$|%")
    """'epoch', 'spreadsheet' for day numbers, or a strptime pattern. Found if not given."""

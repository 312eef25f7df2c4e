"""Recognising CiteULike's files. They have no header, and nothing in them is quoted."""

import re
from dataclasses import dataclass

from tagnet_spark.ingest.delimited import Delimited
from tagnet_spark.ingest.dialect import Dialect


@dataclass(frozen=True)
class Dump:
    name: str
    roles: tuple[str, ...]
    row: bytes

    def fits(self, lines: list[bytes]) -> bool:
        """Whether most of the lines that have enough fields are such rows."""
        whole = [line for line in lines if line.count(b"|") >= len(self.roles) - 1]
        return 2 * sum(bool(re.match(self.row, line)) for line in whole) > len(whole)

    def parser(self) -> Delimited:
        places = {role: at for at, role in enumerate(self.roles) if role != "_"}
        width = len(self.roles)
        return Delimited(Dialect(b"|", (), width, spill=width - 1), places, is_dump=True)


# Of an article's number, a user's hash and a time as PostgreSQL writes it, a row must have two.
_NUMBER, _HASH = rb"\d+\|", rb"[0-9a-f]{32}\|"
_TIME = rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?[+-]\d\d(:\d\d)?\|"
_NAME = rb"(?!\d+\|)[^|/:]+\|"
_ROWS = (
    _NUMBER + _HASH + rb"(\d{4}-[^|]*)?\|",
    _NUMBER + _NAME + _TIME,
    rb"[^|]+\|" + _HASH + _TIME,
)
WHO_POSTED_WHAT = Dump("who-posted-what", ("doc", "user", "time", "tag"), b"|".join(_ROWS))
LINKOUTS = Dump(
    "linkout",
    ("doc", "type", "number", "key", "_", "_"),
    rb"[^|]+\|[A-Za-z][\w ]{0,11}\|-?\d*\|[^|]*\|-?\d*\|",
)

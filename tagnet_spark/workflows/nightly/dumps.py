"""Choosing tonight's files from a folder, by CiteULike's names."""

import re
from datetime import date
from typing import NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location

_DAY = r"(?P<day>\d{4}-\d\d-\d\d)"
_SUFFIX = r"(\.bz2|\.gz)?"
_DUMP = re.compile(rf"(current|{_DAY}){_SUFFIX}")
_LINKOUTS = re.compile(rf"linkouts(-{_DAY})?{_SUFFIX}")


class _File(NamedTuple):
    day: date
    undated: bool
    """Named `current` or `linkouts`, and so dated by when it was modified."""
    path: str


def newest_files(folder: Location) -> tuple[str, str | None]:
    """The newest dump, and the newest linkouts that are not later, if the folder has any."""
    if not folder.is_folder():
        raise InputError(f"{folder}: no such folder")
    dumps, linkouts = _named(folder, _DUMP), _named(folder, _LINKOUTS)
    if not dumps:
        raise InputError(f"{folder}: holds no dump named YYYY-MM-DD.bz2 or current.bz2")
    dump = max(dumps)
    usable = [file for file in linkouts if file.day <= dump.day]
    # An undated file's day only tells when it was copied, so it never counts as too late.
    undated = [file for file in linkouts if file.undated]
    chosen = max(usable + undated if dump.undated else usable or undated, default=None)
    if linkouts and chosen is None:
        raise InputError(f"{folder}: all the linkouts are later than the dump of {dump.day}")
    return dump.path, chosen.path if chosen else None


def _named(folder: Location, pattern: re.Pattern[str]) -> list[_File]:
    files = []
    for child in folder.children():
        if match := pattern.fullmatch(child.name):
            try:
                day = (
                    date.fromisoformat(match["day"]) if match["day"] else child.info().mtime.date()
                )
            except ValueError as error:
                raise InputError(f"{child}: the name is not a date: {error}") from None
            files.append(_File(day, match["day"] is None, str(child)))
    return files

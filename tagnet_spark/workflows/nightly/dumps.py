"""Choosing tonight's files from a folder, by the dates in their names."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.store.runs import Run

_DAY = r"(?P<day>\d{4}-\d\d-\d\d)"
_SUFFIX = r"(?P<format>\.(csv|tsv|txt|dat|json|jsonl|ndjson|parquet))?(\.(bz2|gz|xz|zst))?"
_DUMP = re.compile(rf"(current|(posts-)?{_DAY}){_SUFFIX}")
_LINKOUTS = re.compile(rf"linkouts(-{_DAY})?{_SUFFIX}")


class Delivery(NamedTuple):
    """Tonight's files, by their names in the folder."""

    day: date
    posts: str
    linkouts: str | None
    warnings: list[str]


class _File(NamedTuple):
    day: date
    undated: bool
    """Named `current` or `linkouts`, and so dated by when it was modified."""
    name: str
    format: str | None


def today() -> date:
    return datetime.now(UTC).date()


def day_of_run(run: Run) -> date:
    """Format 1 recorded no day, but the dump's name may have one, and the run's id always has."""
    manifest = run.intact_manifest()
    if manifest and manifest.day:
        return manifest.day
    if manifest and manifest.command == "nightly":
        named = _DUMP.fullmatch(manifest.inputs["posts"].path.rpartition("/")[2])
        if named and named["day"]:
            return date.fromisoformat(named["day"])
    return date.fromisoformat(run.id[:8])


def newest_files(folder: Location, max_linkout_days: int) -> Delivery:
    """The newest dump, and the newest linkouts that are not later, if the folder has any."""
    if not folder.is_folder():
        raise InputError(f"{folder}: no such folder")
    named = _named(folder, _DUMP)
    # A site to the east of Greenwich may be a day ahead.
    dumps = [file for file in named if file.day <= today() + timedelta(1)]
    warnings = [
        f"{folder / file.name} is dated in the future, so it was ignored. Rename or remove it."
        for file in named
        if file not in dumps
    ]
    if not dumps:
        raise InputError(
            warnings[0]
            if warnings
            else f"{folder}: holds no dump named YYYY-MM-DD or current, "
            "with or without a suffix such as .bz2, .csv or .parquet"
        )
    dump = _newest(folder, dumps)
    linkouts = _linkouts_for(dump, folder)
    if linkouts and (lag := (dump.day - linkouts.day).days) > 1:
        stale = (
            f"{folder / linkouts.name} is {lag:,} days older than the dump, "
            "so documents that were first saved since then count as spam"
        )
        if lag > max_linkout_days:
            raise InputError(f"{stale}; deliver newer linkouts, or raise --max-linkout-days")
        warnings.append(f"{stale}.")
    return Delivery(dump.day, dump.name, linkouts.name if linkouts else None, warnings)


def _linkouts_for(dump: _File, folder: Location) -> _File | None:
    if not (linkouts := _named(folder, _LINKOUTS)):
        return None
    usable = [file for file in linkouts if file.day <= dump.day]
    # An undated file's day only tells when it was copied, so it never counts as too late.
    undated = [file for file in linkouts if file.undated]
    if not (candidates := usable + undated if dump.undated else usable or undated):
        raise InputError(f"{folder}: all the linkouts are later than the dump of {dump.day}")
    return _newest(folder, candidates)


def _newest(folder: Location, files: list[_File]) -> _File:
    newest = max(files, key=lambda file: (file.day, file.undated, file.name))
    for file in files:
        if (file.day, file.undated) == (
            newest.day,
            newest.undated,
        ) and file.format != newest.format:
            raise InputError(f"{folder}: {file.name} and {newest.name} have one date; remove one")
    return newest


def _named(folder: Location, pattern: re.Pattern[str]) -> list[_File]:
    files = []
    for child in folder.children():
        if match := pattern.fullmatch(child.name):
            try:
                day = date.fromisoformat(match["day"]) if match["day"] else _modified(child)
            except ValueError as error:
                raise InputError(f"{child}: the name is not a date: {error}") from None
            files.append(_File(day, match["day"] is None, child.name, match["format"]))
    return files


def _modified(file: Location) -> date:
    """A folder in an object store has no time."""
    time = file.info().mtime
    return min(time.date(), today()) if time else today()

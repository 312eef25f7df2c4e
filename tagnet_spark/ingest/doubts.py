"""What no single row can show: a column whose values, taken together, have two readings."""

from collections import Counter
from collections.abc import Iterator

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns

_IDS = ("user", "doc", "row", "attribute")
_WITHOUT = {
    "tag": "so they count as untagged, and inform lists per user only",
    "time": "so their age is unknown",
    "private": "so they count as public",
    "user": "so they apply to every user",
}
_TAG_LISTS = (
    "one cell seems to hold several tags. Give what separates them, as in --tag-separator , or "
    "--tag-separator space, or else --tag-separator none"
)
_SMALL_TIMES = (
    "the time is too small for seconds since 1970. Give --time-format spreadsheet for day numbers, "
    "a pattern such as %Y%m, or --time-format epoch"
)


def questions(forms: Counter[str]) -> Iterator[tuple[str, str]]:
    """Each doubt, with the form whose first row shows it. `forms` counts rows."""
    if forms["dmy"] and forms["mdy"]:
        yield "mdy", "some dates have the day first, and others the month. Give --date-order"
    # Numbers that count up from the first few can only be meant as an order.
    if forms["small number"] and not forms["counter"]:
        yield "small number", _SMALL_TIMES
    if forms["compact date"] and forms["counter"]:
        yield "compact date", "the time is a date or a count. Give --time-format %Y%m%d or epoch"
    for role in _IDS:
        if forms[f"{role} 3.0"] and forms[f"{role} 3.1"]:
            advice = "Give --decimal-ids whole or --decimal-ids text"
            yield f"{role} 3.0", f"the {role} is a whole number, or is spelled so. {advice}"
    if forms["tags, punctuated"]:
        yield "tags, punctuated", _TAG_LISTS
    if 2 * forms["tags, spaced"] > forms["tags, plural"]:
        yield "tags, spaced", _TAG_LISTS


def remarks(
    forms: Counter[str], filled: Counter[str], rows: int, columns: Columns, path: str
) -> Iterator[str]:
    """What was assumed. `filled` counts the rows that had a column for each role."""
    # Writers leave out keys whose value is false, and here false would mean private.
    if 0 < filled["private.no"] + filled["private.level"] < rows:
        raise InputError(f"{path}: only some of the rows say whether they are public")
    for role in columns.optional:
        found = sum(filled[role + facet] for facet in ("", ".yes", ".no", ".level", ".year"))
        if role in _WITHOUT and found < rows and (found or role in ("tag", "time")):
            some = f"{rows - found:,} of {rows:,} rows have" if found else "the rows have"
            advice = f"If a column holds it, give {columns.flag} {role}=NAME"
            yield f"{some} no {role}, {_WITHOUT[role]}. {advice}"
    if forms["counter"]:
        yield "some times are small numbers, and were read as seconds since 1970"
    if 2 * forms["tag, punctuated"] > forms["tag"]:
        yield "most tags hold a comma, semicolon or pipe. If these are lists, give --tag-separator"
    for role in _IDS:
        if forms[f"{role} 3.0"]:
            yield f"{role} ids such as 3.0 were read as 3. To keep them, give --decimal-ids text"

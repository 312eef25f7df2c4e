"""Times as people write them, turned into microseconds in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.settings import InputSettings

TIME = pa.timestamp("us", "UTC")
UNITS = ("year", "month", "day", "hour", "minute", "second")
NO_TIME = re.compile(r"(?i)|n/?a|na[nt]|none|null|\\n|0+-00-00( 00:00:00)?")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH_DAY = 25569
_UNIT_BOUNDS = (1e11, 1e14, 1e17)  # an epoch counts seconds below these, then milli-, micro-, nano-
# From 1979 to 2033, in microseconds. No such epoch also spells a date, as 200602040936 does.
_PLAIN_EPOCHS = (3e14, 1.99e15)
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
_COMPACT = re.compile(r"(19|20)\d{6}((\d\d){2,3})?|(199|20\d)\d{7}")
_DATE = re.compile(r"(?<![\d:+-])(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)\.?")
_DOTTED_CLOCK = r"(?<=[ T])(\d\d?)[.h-](\d\d)(?:[.-](\d\d))?(?!\d)"
_RESPELLINGS = (
    (r"(?<=\d{4}-\d\d-\d\d)[-_]", " "),
    (_DOTTED_CLOCK, lambda clock: ":".join(filter(None, clock.groups()))),
    (r"(?i)(?:GMT|UTC?) ?(?=[+-]\d)", ""),  # dateutil would reverse the sign, as POSIX does
    (r"([+-]\d\d:?\d\d|Z) ?(\(.*\)|\[.*\]|[A-Z]{3,5})$", r"\1"),  # the offset says it all
)


def read_times(records: Records, settings: InputSettings) -> None:
    """Fill the role `time` with timestamps, rejecting the rows whose time cannot be read."""
    _join_units(records)
    values = records.columns.get("time", pa.nulls(len(records.lines), TIME))
    if (times := _all_at_once(values, settings)) is not None:
        records.columns["time"] = times
        return
    spellings = values.fill_null("").dictionary_encode()
    codes = spellings.indices.to_numpy()
    results = [_read_one(text, settings) for text in spellings.dictionary.to_pylist()]
    micros, forms = zip(*results, strict=True)
    records.columns["time"] = pa.array(micros, TIME).take(codes)
    for form in {form for form in forms if isinstance(form, str) and form}:
        records.note(form, np.array([one == form for one in forms])[codes])
    for kind in (InputError, ValueError):
        bad = np.array([isinstance(form, kind) for form in forms])[codes]
        causes = {row: str(forms[codes[row]]) for row in np.flatnonzero(bad).tolist()}
        records.reject(bad, causes.__getitem__, fatal=kind is InputError)
        codes = codes[~bad]


def _join_units(records: Records) -> None:
    """Make a time of year, month and day columns, where there is no better one."""
    cells = [records.columns.pop(f"time.{unit}", None) for unit in UNITS]
    if "time" in records.columns or any(column is None for column in cells[:3]):
        records.names = {r: name for r, name in records.names.items() if not r.startswith("time.")}
        return
    units = ["00" if column is None else pc.utf8_lpad(column, 2, "0") for column in cells]
    join = pc.binary_join_element_wise
    joined = join(join(*units[:3], "-"), join(*units[3:], ":"), " ")
    records.columns["time"] = pc.replace_substring(joined, ".0", "")  # as pandas writes them


def _all_at_once(values: pa.Array, settings: InputSettings) -> pa.Array | None:
    """The fast way, for timestamps, for ISO 8601 and for numbers that can only be epochs."""
    if not pa.types.is_string(values.type) or values.null_count == len(values):
        return values.cast(TIME, safe=False)
    if settings.time_format not in (None, "epoch"):
        return None
    if not pc.min(pc.binary_length(values)).as_py():
        values = pc.if_else(pc.equal(values, ""), None, values)
    for kind in (TIME, pa.timestamp("us"), pa.float64()):
        with suppress(pa.ArrowInvalid):
            values[:64].cast(kind)  # a cast that fails is slow, so a few values go first
            if kind != pa.float64():
                return values.cast(kind).cast(TIME)
            micros = _from_epoch(np.asarray(values.cast(kind)))
            if not ((micros < _PLAIN_EPOCHS[0]) | (micros >= _PLAIN_EPOCHS[1])).any():
                return pa.array(micros, from_pandas=True).cast(pa.int64()).cast(TIME)
    return None


def _from_epoch(numbers: Any) -> Any:
    scale = np.array([1e6, 1e3, 1, 1e-3])[np.searchsorted(_UNIT_BOUNDS, np.abs(numbers), "right")]
    return np.round(numbers * scale)


def _read_one(text: str, settings: InputSettings) -> tuple[int | None, str | ValueError]:
    """Microseconds since 1970, and the form if `doubts` must know it; or what is wrong."""
    try:
        if NO_TIME.fullmatch(text := text.strip()):
            return None, ""
        if "%" in (settings.time_format or ""):
            return _micros(datetime.strptime(text, str(settings.time_format))), ""
        if _NUMBER.fullmatch(text):
            return _number(float(text.replace(",", ".")), settings.time_format)
        return _written(text, settings.date_order)
    except InputError as question:
        return None, question
    except (ValueError, ArithmeticError):
        return None, ValueError(f"{text[:60]!r} is not a time (--time-format can describe one)")


def _number(number: float, time_format: str | None) -> tuple[int, str]:
    if time_format == "spreadsheet":
        seconds = round((number - _SPREADSHEET_EPOCH_DAY) * 86400)
        return _micros(_EPOCH + timedelta(seconds=seconds)), ""
    if not time_format and number.is_integer() and _COMPACT.fullmatch(digits := f"{number:.0f}"):
        with suppress(ValueError):
            day_and_clock = f"{digits[:8]}T{digits[8:]:0<6}"
            return _micros(datetime.fromisoformat(day_and_clock)), "compact date"
    if abs(micros := int(_from_epoch(number))) > _micros(datetime(2100, 1, 1)):
        raise ValueError("too far from today")
    if time_format or not 0 < number < 1e8:
        return micros, ""
    return micros, "counter" if number < 1900 else "small number"


def _written(text: str, order: str | None) -> tuple[int, str]:
    form = ""
    if not re.search("(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
        if date := _DATE.search(text):
            day, form = _iso_date(date, order)
            text = text.replace(date[0], day, 1)
        elif not re.match(r"\d{8}[T _]|\d{4}-W", text):
            raise ValueError("no whole date")
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text, count=1)
    with suppress(ValueError):
        return _micros(datetime.fromisoformat(text)), form
    # Whatever the text leaves out comes from the default, so two defaults expose it.
    one, other = (parser.parse(text, default=datetime(n, n, n), tzinfos=_offset) for n in (1, 3))
    if one != other:
        raise ValueError("no whole date")
    return _micros(one), form


def _iso_date(date: re.Match[str], order: str | None) -> tuple[str, str]:
    """A date such as 1/2/2024 in ISO order, and the form that it shows its column to have."""
    numbers, form = [int(date[at]) for at in (1, 3, 4)], ""
    if len(date[1]) == 4:
        order = "ymd"
    elif not order:
        first, second, _ = numbers
        if second <= 12 and (len(date[4]) < 4 or 12 >= first != second):
            cause = f"{date[0]!r} could be read in several orders"
            raise InputError(f"{cause}: give --date-order dmy, mdy or ymd")
        order = "dmy" if first > 12 else "mdy"
        form = "" if first == second else order
    year, month, day = (numbers[order.index(letter)] for letter in "ymd")
    year += 0 if year > 99 else 1900 if year >= 69 else 2000
    return f"{datetime(year, month, day):%Y-%m-%d}", form


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError("a zone's abbreviation does not settle its offset")
    return seconds or 0


def _micros(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)

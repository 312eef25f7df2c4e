"""Times as people write them, turned into microseconds in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from tagnet_spark.ingest.records import Records

TIME = pa.timestamp("us", "UTC")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"-?\d{1,19}([.,]\d+)?")
_DAY_NUMBER = re.compile(r"[34]\d{4}[.,]\d*[1-9]\d*")  # 1982 to 2036, with a time of day
_YEAR_LAST = re.compile(r"(?<![\d./:-])(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)(?!\d)")
_NO_TIME = {"", "na", "n/a", "nan", "nat", "none", "null", "\\n"}
# An epoch counts seconds below the first of these, then milli-, micro- and nanoseconds.
_UNIT_BOUNDS = np.array([10**11, 10**14, 10**17])


class AmbiguousDateError(ValueError):
    """A time with two readings, such as a date that could have its day or its month first."""


def convert_times(records: Records, date_order: str | None) -> None:
    """Replace the time column by timestamps, rejecting the rows whose time cannot be read."""
    values = records.columns.get("time", pa.nulls(len(records.lines), TIME))
    if (times := _convert_all(values)) is not None:
        records.columns["time"] = times
        return
    spellings = values.fill_null("").dictionary_encode()
    codes = spellings.indices.to_numpy()
    results = [_try_parse(text, date_order) for text in spellings.dictionary.to_pylist()]
    known = [None if isinstance(result, ValueError) else result for result in results]
    records.columns["time"] = pa.array(known, TIME).take(codes)
    for kind in (AmbiguousDateError, ValueError):
        bad = np.array([isinstance(result, kind) for result in results])[codes]
        causes = {row: str(results[codes[row]]) for row in np.flatnonzero(bad).tolist()}
        records.reject(bad, causes.__getitem__, fatal=kind is AmbiguousDateError)
        codes = codes[~bad]


def parse_time(text: str, date_order: str | None) -> int | None:
    """Microseconds since 1970, or None for an empty cell. A time without an offset is UTC."""
    text = text.strip()
    if text.lower() in _NO_TIME:
        return None
    if _DAY_NUMBER.fullmatch(text):
        raise AmbiguousDateError(
            f"{text!r} looks like a spreadsheet's day number: format the column as a date, "
            "or leave it out with --columns"
        )
    if _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        unit = sum(abs(number) >= bound for bound in _UNIT_BOUNDS.tolist())
        return int(number * 10**6 / 1000**unit)
    text = _YEAR_LAST.sub(lambda date: _year_first(date, date_order), text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_written(text)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def _convert_all(values: pa.Array) -> pa.Array | None:
    """The fast way, for a column in which every value has the same common form."""
    if not pa.types.is_string(values.type):
        return values.cast(TIME, safe=False)
    with suppress(pa.ArrowInvalid):
        if pc.all(pc.ascii_is_decimal(values[:1])).as_py():
            return _from_epochs(values.cast(pa.int64()))
        with suppress(pa.ArrowInvalid):
            values[:1].cast(TIME)  # a cast that fails is slow, so one value goes first
            return values.cast(TIME)
        return values.cast(pa.timestamp("us")).cast(TIME)
    return None


def _from_epochs(epochs: pa.Array) -> pa.Array:
    unit = np.searchsorted(_UNIT_BOUNDS, np.abs(epochs.fill_null(0).to_numpy()), side="right")
    scaled = pc.multiply(epochs, np.array([10**6, 10**3, 1, 1])[unit])
    return pc.divide(scaled, np.array([1, 1, 1, 10**3])[unit]).cast(TIME)


def _try_parse(text: str, date_order: str | None) -> int | ValueError | None:
    try:
        return parse_time(text, date_order)
    except AmbiguousDateError as error:
        return error
    except (ValueError, ArithmeticError):
        return ValueError(f"{text[:60]!r} is not a time")


def _year_first(date: re.Match[str], date_order: str | None) -> str:
    """A date such as 1/2/2024 in ISO order."""
    first, second, year = map(int, date.groups())
    if not date_order and first != second and max(first, second) <= 12:
        raise AmbiguousDateError(
            f"{date[0]!r} could have the day or the month first: give --date-order dmy or mdy"
        )
    day_first = date_order == "dmy" if date_order else first > 12
    day, month = (first, second) if day_first else (second, first)
    if month > 12:
        raise ValueError("no such month")
    century = 0 if year > 99 else 1900 if year >= 69 else 2000
    return f"{century + year}-{month:02}-{day:02}"


def _parse_written(text: str) -> datetime:
    """A time such as 'Feb 1, 2024 3:00 PM'."""
    moment: datetime = parser.parse(text, default=datetime.min, tzinfos=_offset)
    if moment.year == datetime.min.year:
        raise ValueError("no date")
    return moment


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError("a zone's abbreviation does not settle its offset")
    return seconds or 0


def is_heading(cell: str) -> bool:
    """Whether a cell of the time column is a word, and so the column's name."""
    return cell.strip().lower() not in _NO_TIME and not any(map(str.isdigit, cell))

"""Formats with one row on each line and no delimiter to find: JSON Lines, and plain lines."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.columns import Columns
from tagnet_spark.ingest.records import Fault, Records, line_fault, printable
from tagnet_spark.ingest.typed import LIST_ROLES, TEXT_LIST

Names = tuple[tuple[str, str], ...]  # roles, and the keys that fill them

# Numbers stay as they are spelled, so a 20-digit id keeps every digit.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class Lines:
    """Text of any kind: each line that is not blank is one cell, of the column `line`."""

    row_start = b""
    header: Sequence[str] = ()

    def parse(self, pieces: Iterable[bytes], first: bool) -> Iterator[Records]:
        above = 0
        for piece in pieces:
            texts = dict(enumerate(piece[:-1].split(b"\n"), above + 1))
            above += len(texts)
            yield from self._batches(texts)

    def _batches(self, texts: dict[int, bytes]) -> Iterator[Records]:
        """The faults, and then a batch for each way in which these lines name their columns."""
        groups: dict[Names, dict[int, list[Any]]] = defaultdict(dict)
        faults = []
        for line, raw in texts.items():
            if fault := line_fault(line, raw):
                faults.append(fault)
            elif text := raw.decode().strip().lstrip("\ufeff"):
                try:
                    names, cells = self._row(text)
                    groups[names][line] = cells
                except ValueError as error:
                    is_question = isinstance(error, InputError)
                    faults.append(Fault(line, str(error), printable(raw), is_question))

        def quote(line: int) -> str:
            return printable(texts[line])

        yield Records({}, {}, np.arange(0), max(texts), quote, faults)
        for names, rows in groups.items():
            arrays = map(_column, zip(*rows.values(), strict=True))
            columns = dict(zip(dict(names), arrays, strict=True))
            yield Records(columns, dict(names), np.array(list(rows)), max(texts), quote)

    def _row(self, text: str) -> tuple[Names, list[Any]]:
        return (("line", "line"),), [text]


class JsonLines(Lines):
    """One object per line. Each names its own columns, since keys may come, go or be renamed."""

    def __init__(self, head: list[bytes], columns: Columns, where: str) -> None:
        self._columns, self._keys = columns, dict[str, Any]()
        self._names: dict[tuple[str, ...], Names] = {}
        for raw in head:
            with suppress(ValueError):
                self._keys |= dict.fromkeys(_object(raw.decode()))
        if not self._keys:
            raise InputError(f"{where}, line 1: JSON must have one whole object on each line")
        self.header = list(self._keys)
        columns.require(self.header, where)

    def _row(self, text: str) -> tuple[Names, list[Any]]:
        found = _object(text)
        if (names := self._names.get(keys := tuple(found))) is None:
            header = list(self._keys | found if self._columns.order else found)
            places = self._columns.locate(header, "in this object")
            if lacking := [role for role in self._columns.required if role not in places]:
                raise ValueError(f"the {lacking[0]} is empty")
            names = self._names[keys] = tuple((role, header[at]) for role, at in places.items())
        return names, [_cell(found.get(name), role, name) for role, name in names]


def _object(text: str) -> dict[str, Any]:
    try:
        found = _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON at column {error.colno} ({error.msg})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(found, dict):
        raise ValueError("not a JSON object")
    return found


def _cell(value: Any, role: str, name: str) -> str | list[Any] | None:
    if isinstance(value, str):
        value.encode()  # refuses an escape that is half of a surrogate pair
        return value
    if isinstance(value, bool) and role not in ("user", "doc"):
        return str(value).lower()
    if isinstance(value, list) and role.startswith(LIST_ROLES):
        return [_cell(item, "", name) for item in value]
    if value is None or role.startswith("private.maybe"):
        return None
    raise ValueError(f"{name!r} holds neither text nor a number")


def _column(values: Sequence[Any]) -> pa.Array:
    if list not in map(type, values):
        return pa.array(values, pa.string())
    return pa.array([value if isinstance(value, list) else [value] for value in values], TEXT_LIST)

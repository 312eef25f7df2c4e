"""Which column each attribute of a file goes to: by its name, or by its number."""

import re
from typing import NamedTuple, Self

import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.model import EcaModel

_INDEX = re.compile(r"0|[1-9][0-9]{0,17}")
GAP_FACTOR, GAP_ALLOWANCE = 16, 1 << 16
"""Numbers so far apart that most columns would be empty are ids, and so are taken as names."""


class Attributes(NamedTuple):
    spelled: pa.Array
    """Each column's attribute, as the file spells it."""
    first_index: int | None
    """None if they go by name."""

    @classmethod
    def to_fit(cls, seen: list[str], first_index: int | None, where: str) -> Self:
        """Numbered attributes keep their places, so that the model suits the same matrix."""
        numbers = _numbers(seen)
        if not numbers or max(numbers) > GAP_FACTOR * len(numbers) + GAP_ALLOWANCE:
            return cls(pa.array(sorted(seen), pa.string()), None)
        first = min(1, *numbers) if first_index is None else first_index
        if min(numbers) < first:
            raise InputError(f"{where}: there is an attribute 0, but --first-index is {first}")
        return cls._numbered(first, max(numbers) + 1 - first)

    @classmethod
    def to_apply(
        cls, seen: list[str], first_index: int | None, where: str, model: EcaModel
    ) -> Self:
        if model.names is not None:
            return cls(pa.array(model.names, pa.string()), None)
        numbers = _numbers(seen)
        if seen and not numbers:
            raise InputError(
                f"{where}: the attributes have names, but the model knows them only by number. "
                "Fit it on a table with named columns"
            )
        first = model.first_index if first_index is None else first_index
        if first is None and (0 in numbers or model.width in numbers):
            first = min(1, *numbers)
        if first is None:
            raise InputError(
                f"{where}: the attributes could be numbered from 0 or from 1. "
                "Say which with --first-index"
            )
        return cls._numbered(first, model.width)

    @classmethod
    def of_header(cls, seen: list[str], where: str, model: EcaModel | None) -> Self:
        """A wide table's columns go by name or, for a model that knows no names, by position."""
        if model is None or model.names is None:
            if model is not None and len(seen) != model.width:
                raise InputError(
                    f"{where}: it has {len(seen):,} attributes, and the model {model.width:,}"
                )
            return cls(pa.array(seen, pa.string()), None)
        if missing := set(model.names).difference(seen):
            raise InputError(f"{where}: there is no column {min(missing)!r}, which the model needs")
        return cls(pa.array(model.names, pa.string()), None)

    @classmethod
    def _numbered(cls, first: int, width: int) -> Self:
        return cls(pa.array(range(first, first + width)).cast(pa.string()), first)


def _numbers(seen: list[str]) -> list[int]:
    """Empty unless every attribute is a whole number."""
    return list(map(int, seen)) if all(map(_INDEX.fullmatch, seen)) else []

"""Settings from a TOML file and flags, or a message that says which one is wrong."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from keyword import iskeyword
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, SecretStr, ValidationError

from tagnet_spark.core.errors import InputError


class Section(BaseModel):
    """Each field is a TOML key and a flag, and its docstring is the help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


Model = TypeVar("Model", bound=Section)


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return value.split(",")
    return [value] if isinstance(value, int) else value


ONE_OR_MORE = BeforeValidator(_as_list)
"""Lets a setting that is a list be given as one value, or as text with commas."""


def flag_of(setting: str) -> str:
    return "--" + setting.removesuffix("_").replace("_", "-")


def load_settings(model: type[Model], file: Path | None, flags: Mapping[str, Any]) -> Model:
    """Flags override the file."""
    given = [*(_read_toml(file) if file else {}).items(), *flags.items()]
    try:
        # A field cannot have the name of a Python keyword, so `with` is `with_`.
        return model.model_validate({key + "_" * iskeyword(key): value for key, value in given})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if not problem["loc"]:
            raise InputError(cause) from None
        name = str(problem["loc"][0])
        place = flag_of(name) if name in flags else f"{file}: {name}"
        if problem["type"] == "extra_forbidden":
            hints = [
                f"; did you mean {near}?" for near in get_close_matches(name, model.model_fields, 1)
            ]
            raise InputError(f"{place}: no such setting{''.join(hints)}") from None
        if SecretStr in get_args(model.model_fields[name].annotation):
            raise InputError(f"{place}: {cause}") from None
        raise InputError(f"{place}: {cause} (got {problem['input']!r})") from None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: not UTF-8 at byte {error.start}; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: not valid TOML: {error}") from None

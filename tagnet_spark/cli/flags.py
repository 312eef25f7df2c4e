"""Flags, made from the settings so that each is declared once."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from tagnet_spark.core.settings import Model, Section, flag_of, load_settings


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--posts", required=True, metavar="PATH", help="a CiteULike dump, or a table of posts"
    )
    parser.add_argument(
        "--linkouts",
        metavar="PATH",
        help="the legitimate documents; without it, no spam is removed",
    )


def add_extra_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("--titles", metavar="PATH", help="a table of the documents' titles")
    parser.add_argument("--audit", metavar="DIR", help="the result of `tagnet audit`, to apply")
    parser.add_argument("--only", metavar="PATH", help="a table of the only documents to suggest")
    parser.add_argument(
        "--exclude",
        metavar="PATH",
        help="a table of documents never to suggest: to anyone, or to the user in the same row",
    )


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to publish in")


def add_published(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of a run")


def add_settings(parser: ArgumentParser, *sections: type[Section]) -> None:
    """A flag for each field of the sections, and `--config`."""
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--config", type=Path, metavar="FILE", help="TOML settings; flags override it"
    )
    fields = {name: field for section in sections for name, field in section.model_fields.items()}
    for name, field in fields.items():
        group.add_argument(
            flag_of(name), dest=name, default=SUPPRESS, help=_help(field), **_form(field)
        )


def read_settings(model: type[Model], arguments: Namespace) -> Model:
    flags = {name: value for name, value in vars(arguments).items() if name in model.model_fields}
    return load_settings(model, arguments.config, flags)


def _help(field: FieldInfo) -> str:
    default = field.default
    if isinstance(default, tuple):
        default = ",".join(map(str, default))
    shown = "" if default is None or default is False or default == "" else f" Default: {default}"
    return f"{field.description}{shown}".replace("%", "%%")


def _form(field: FieldInfo) -> dict[str, Any]:
    kinds = (field.annotation, *get_args(field.annotation))
    if bool in kinds:
        return {"action": BooleanOptionalAction}
    if any(get_origin(kind) is tuple for kind in kinds):
        return {"type": lambda text: text.split(","), "metavar": "A,B"}
    for kind in kinds:
        if get_origin(kind) is Literal:
            return {"metavar": "{" + ",".join(map(str, get_args(kind))) + "}"}
    return {"metavar": "N" if int in kinds else "X" if float in kinds else "TEXT"}

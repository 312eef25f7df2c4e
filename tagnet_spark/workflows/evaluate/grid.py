"""From entries such as `walk k=5/8 steps=2/3` to the settings of each row of the results."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.settings import load_settings
from tagnet_spark.methods.neighbours.settings import NeighbourSettings
from tagnet_spark.methods.registry import METHODS
from tagnet_spark.store.summary import Targets
from tagnet_spark.workflows.settings import Settings

WHOLE_LIST = 1 << 30
MAX_CELLS = 1000

# An evaluation itself decides which lists are made, and how long they are.
_FIXED = {"top", "min_group"}


class Cell(NamedTuple):
    """One method with one choice of settings, on one kind of target."""

    targets: Targets
    label: str
    settings: Settings


def expand(settings: Settings) -> list[Cell]:
    variants: dict[str, Settings] = {}
    for entry in settings.methods:
        try:
            for label, variant in _variants(entry, settings):
                variants[label] = variant
                if len(variants) > MAX_CELLS:
                    raise InputError(f"the grid has more than {MAX_CELLS:,} cells")
        except InputError as error:
            raise InputError(f"--methods {entry!r}: {str(error).removeprefix('--')}") from None
    cells = [
        Cell(targets, label, variant)
        for targets in dict.fromkeys(settings.targets)
        for label, variant in variants.items()
        if targets == "group" or METHODS[variant.method].per_user
    ]
    if {cell.targets for cell in cells} != set(settings.targets):
        able = " or ".join(name for name, entry in METHODS.items() if entry.per_user)
        raise InputError(f"--targets library needs a method that makes a list per user: {able}")
    return cells


def _variants(entry: str, settings: Settings) -> Iterator[tuple[str, Settings]]:
    method, *assignments = entry.split() or [""]
    common = dict(load_settings(Settings, None, {**dict(settings), "method": method}))
    own = METHODS[method].settings
    variable = [name for name in own.model_fields if name not in _FIXED]
    axes: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, values = assignment.partition("=")
        name = name.replace("-", "_")
        if not equals or name not in variable:
            cause = f"`{method}` ignores {name} here" if equals else "expected NAME=A/B/C"
            raise InputError(f"{cause}; its grid can vary {', '.join(variable) or 'nothing'}")
        axes.setdefault(name, []).extend(values.split("/"))
    # A list from k neighbours ends by itself. The others would go on through the whole corpus.
    top = WHOLE_LIST if issubclass(own, NeighbourSettings) else settings.cutoff
    for choice in product(*axes.values()):
        chosen = dict(zip(axes, choice, strict=True))
        variant = load_settings(Settings, None, common | chosen)
        label = " ".join([method, *(f"{name}={value}" for name, value in chosen.items())])
        yield label, variant.model_copy(update={"top": top})

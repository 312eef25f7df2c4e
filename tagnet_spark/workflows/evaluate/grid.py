"""From entries such as `walk k=5/8 steps=2/3` to the rows of the results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.settings import load_settings
from tagnet_spark.methods.neighbours.settings import NeighbourSettings
from tagnet_spark.methods.registry import METHODS
from tagnet_spark.store.summary import NEWCOMERS, TargetKind
from tagnet_spark.workflows.settings import Settings

WHOLE_LIST = 1 << 30
MAX_VARIANTS = 1000
OUTSIDE = "outside"
"""The method of lists that tagnet did not make."""

# An evaluation itself decides which lists are made, and how long they are.
_FIXED = {"top", "min_group"}


class Cell(NamedTuple):
    """A row of the results: one method and its settings, on one kind of target, at one cut-off."""

    targets: TargetKind
    cutoff: int
    label: str
    method: str


def settings_of(given: Mapping[str, Any], file: Path | None = None) -> Settings:
    """An evaluation's settings, in which `method` is one more of `methods`."""
    if "top" in given:
        raise InputError("--top: an evaluation judges whole lists, and their start at --cutoff")
    if given.keys() & {"with", "with_"}:
        raise InputError("--with: an evaluation judges lists, and makes no further tables")
    settings = load_settings(Settings, file, given)
    if "method" not in given:
        return settings
    others = settings.methods if "methods" in given else ()
    return settings.model_copy(update={"methods": (*others, settings.method)})


def expand(settings: Settings) -> dict[str, Settings]:
    """The settings of each variant of each method, by its label."""
    variants: dict[str, Settings] = {}
    for entry in settings.methods:
        try:
            for label, variant in _variants(entry, settings):
                variants[label] = variant
                if len(variants) > MAX_VARIANTS:
                    raise InputError(f"the grid has more than {MAX_VARIANTS:,} cells")
        except InputError as error:
            raise InputError(f"--methods {entry!r}: {str(error).removeprefix('--')}") from None
    return variants


def cells_of(
    methods: Mapping[str, str], kinds: Iterable[TargetKind], cutoffs: Iterable[int]
) -> list[Cell]:
    """`methods` has the method of each label. Some make lists for groups alone."""
    return [
        Cell(kind, cutoff, label, method)
        for kind, cutoff in product(kinds, sorted(set(cutoffs)))
        for label, method in methods.items()
        if kind == "group" or method not in METHODS or METHODS[method].per_user
    ]


def check_plan(settings: Settings, outside: Sequence[str], has_test: bool) -> None:
    """Refuse settings that contradict each other, before any input is read."""
    variants, kinds = expand(settings), settings.targets or ()
    if has_test and settings.hide != "random":
        raise InputError("--test and --hide both say which posts to hide: give only one")
    has_choices = outside or kinds or settings.cuts_time or settings.methods != tuple(METHODS)
    if settings.task == "tags" and has_choices:
        raise InputError(
            "--task tags compares its own methods on each user's newest post, or on --test;"
            " it takes no --methods, --lists, --targets or cut in time"
        )
    if taken := variants.keys() & outside:
        raise InputError(f"--lists {min(taken)}: a method has that name; choose another")
    if not settings.cuts_time and (late := set(kinds) & set(NEWCOMERS)):
        raise InputError(f"--targets {min(late)} needs a cut in time: --hide DATE or --hide future")
    per_user = outside or any(METHODS[variant.method].per_user for variant in variants.values())
    if not per_user and (unmet := set(kinds) - {"group"}):
        able = ", ".join(name for name, entry in METHODS.items() if entry.per_user)
        raise InputError(
            f"--targets {min(unmet)} needs a method that makes a list per user: {able}"
        )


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
    top = WHOLE_LIST if issubclass(own, NeighbourSettings) else max(settings.cutoff)
    for choice in product(*axes.values()):
        chosen = dict(zip(axes, choice, strict=True))
        variant = load_settings(Settings, None, common | chosen)
        label = " ".join([method, *(f"{name}={value}" for name, value in chosen.items())])
        yield label, variant.model_copy(update={"top": top})

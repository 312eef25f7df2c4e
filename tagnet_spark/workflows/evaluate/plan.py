"""Which targets an evaluation has, and which splits."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from tagnet_spark.ingest.read import Source
from tagnet_spark.methods.registry import METHODS, load_method
from tagnet_spark.store.summary import Targets
from tagnet_spark.workflows.evaluate.grid import expand
from tagnet_spark.workflows.evaluate.periods import periods
from tagnet_spark.workflows.evaluate.splits import Split, Splitter
from tagnet_spark.workflows.settings import Settings


def without_tag_methods(settings: Settings, warn: Callable[[str], None]) -> Settings:
    """For data with no tags, where the methods that read the pruned groups would find nothing."""
    methods = {entry: entry.split()[0] for entry in settings.methods}
    unable = {method for method in methods.values() if load_method(method).reads_pruned}
    if unable:
        warn(f"These methods need tags, and were left out: {', '.join(sorted(unable))}.")
    able = tuple(entry for entry, method in methods.items() if method not in unable)
    return settings.model_copy(update={"methods": able})


def target_kinds(
    settings: Settings, *, has_groups: bool, has_outside: bool, has_test: bool
) -> list[Targets]:
    """Those that were asked for, or else those that the data and the methods suit."""
    if settings.task == "tags":
        return []
    if settings.targets:
        return list(dict.fromkeys(settings.targets))
    if not has_outside and not any(METHODS[v.method].per_user for v in expand(settings).values()):
        return ["group"]
    if settings.cuts_time:
        return list(get_args(Targets))
    if has_test:
        return ["group", "library"]
    return ["group" if has_groups else "library"]


def plan_splits(
    splitter: Splitter, kinds: list[Targets], test: Source | None, warn: Callable[[str], None]
) -> list[Callable[[], Split]]:
    """Each split has one training set. It is made only when its turn comes."""
    settings = splitter.settings
    if settings.task == "tags":
        return [partial(splitter.given, test.tables, ["post"]) if test else splitter.newest_posts]
    if test is not None:
        return [partial(splitter.given, test.tables, kinds)]
    if not settings.cuts_time:
        seeds = range(settings.split_seed, settings.split_seed + settings.splits)
        return [partial(splitter.halves, kind, seed) for kind in kinds for seed in seeds]
    found, undated = periods(splitter.corpora.unpruned.rows, settings.hide)
    if undated:
        warn(f"{undated:,} posts have no time, and count as made before every cut.")
    return [partial(splitter.cut, period, kinds) for period in found]

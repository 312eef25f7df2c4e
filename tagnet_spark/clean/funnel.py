"""Cleaning from start to finish, with a count after each step."""

from typing import NamedTuple

import numpy as np
from pyspark import RDD

from tagnet_spark.clean.prune import prune
from tagnet_spark.clean.spam import Marked
from tagnet_spark.clean.survey import survey
from tagnet_spark.core.arrays import run_bounds
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.progress import Progress
from tagnet_spark.corpus.corpus import Corpora, Corpus
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.methods.registry import load_method
from tagnet_spark.store.manifest import CleaningStage, Survey
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Sources


class Cleaned(NamedTuple):
    corpora: Corpora
    surveys: dict[CleaningStage, Survey]
    pruning_rounds: list[int]


def clean(sources: Sources, settings: Settings, progress: Progress) -> Cleaned:
    """Refuses posts of which nothing is left for the chosen method."""
    with progress.stage("remove spam"):
        marked = sources.mark_spam(settings)
        unpruned = marked.unpruned()
        _refuse_large_groups(unpruned, settings.max_group, sources.inputs.posts)
    with progress.stage("prune singlets"):
        pruned, rounds = prune(unpruned, settings.block_rows)
    stages: dict[CleaningStage, RDD[Rows]] = {
        "read": marked.shards.map(lambda shard: shard.rows),
        "spam_removed": marked.shards.map(Marked.without_spam),
        "automatic_tags_removed": unpruned.rows.map(Rows.tagged),
        "pruned": pruned.rows.map(Rows.tagged),
    }
    with progress.stage("count"):
        surveys = {stage: survey(rows, marked.bounds) for stage, rows in stages.items()}
    marked.shards.unpersist()
    if cause := _why_nothing_is_left(surveys, load_method(settings.method).reads_pruned):
        raise InputError(f"{sources.inputs.posts}: nothing is left after cleaning: {cause}")
    return Cleaned(Corpora(unpruned, pruned), surveys, rounds)


def _refuse_large_groups(corpus: Corpus, limit: int, where: str) -> None:
    def largest(rows: Rows) -> Rows:
        tagged = rows.tagged()
        bounds = run_bounds(tagged.group)
        if not len(tagged):
            return tagged
        at = np.diff(bounds).argmax()
        return tagged[bounds[at] : bounds[at + 1]]

    if corpus.rows.map(lambda rows: len(largest(rows))).max() > limit:
        named = corpus.name(corpus.rows, largest).values()
        size, user, tag = named.map(
            lambda group: (len(group.rows), group.names.user.tolist(), group.names.tag.tolist())
        ).max()
        raise InputError(
            f"{where}: user {user[0]!r} has {size:,} documents under the tag {tag[0]!r},"
            f" over the limit of {limit:,} (--max-group)"
        )


def _why_nothing_is_left(surveys: dict[CleaningStage, Survey], reads_pruned: bool) -> str | None:
    read, linked, tagged, pruned = (survey.counts for survey in surveys.values())
    if not linked.rows:
        return f"spam removal dropped all {read.documents:,} documents; do the linkouts match them?"
    if linked.posts == linked.documents:
        return "no document is held by two users, so singlet pruning drops them all"
    if reads_pruned and not tagged.rows:
        return "every tag is empty or automatic (see --automatic-tags)"
    if reads_pruned and not pruned.rows:
        return "singlet pruning found no groups of two documents that other users hold too"
    return None

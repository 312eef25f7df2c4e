"""Cleaning from start to finish, with a count after each step."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tagnet_spark.clean.prune import Outline, Outlines, prune
from tagnet_spark.clean.settings import CleaningSettings
from tagnet_spark.clean.spam import Marked, RawCorpus, Role, mark_spam
from tagnet_spark.clean.survey import add_up, cut_pieces, survey
from tagnet_spark.core.arrays import run_bounds
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.progress import Progress
from tagnet_spark.corpus.corpus import Bounds, Corpora, Corpus
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.manifest import STAGE_TITLES, CleaningStage, Survey


class Cleaned(NamedTuple):
    corpora: Corpora
    surveys: dict[CleaningStage, Survey]
    """Of the public posts."""
    pruning_rounds: list[int]
    rows_received: int
    """The rows of posts that reached the shards, with repeats and private ones."""
    private_rows: int
    titled_docs: int
    """How many of the posts' documents have a title."""


def clean(
    raw: RawCorpus,
    settings: CleaningSettings,
    block_rows: int,
    progress: Progress,
    *,
    needs_groups: bool,
    needs_tags: bool,
) -> Cleaned:
    """Refuses posts of which nothing is left for the method.

    With `needs_groups`, tagged posts must outlive pruning. With `needs_tags`, there must be some.
    """
    with progress.stage("remove spam"):
        marked = mark_spam(raw, settings.automatic_tags, block_rows)
        bounds, received = marked.numbering.bounds, marked.rows_by_role
        parts, summaries = marked.shards.map(partial(_digest, bounds)).persist_parts(6)
        marked.scratch.unpersist()
        rows, private, excluded, pieces, posts, holdings = parts
        sizes, largest_groups = zip(*summaries, strict=True)
        unpruned = marked.corpus(rows)
        _refuse_large_group(max(largest_groups), unpruned, settings.max_group, raw.name)
    with progress.stage("prune singlets"):
        pruned, rounds = prune(
            unpruned, block_rows, Outlines(posts, holdings, [*sizes]), recut=True
        )
    with progress.stage("count"):
        counted = [*add_up(pieces, bounds), survey(pruned.rows.map(Rows.tagged), bounds)]
    surveys = dict(zip(STAGE_TITLES, counted, strict=True))
    if cause := _why_nothing_is_left(surveys, needs_groups, needs_tags):
        raise InputError(f"{raw.name}: nothing is left after cleaning: {cause}")
    corpora = Corpora(
        unpruned,
        pruned,
        private if received[Role.PRIVATE] else None,
        excluded if received[Role.EXCLUDED] else None,
        marked.numbering.catalogue,
    )
    public, hidden = int(received[Role.PUBLIC]), int(received[Role.PRIVATE])
    return Cleaned(corpora, surveys, rounds, public + hidden, hidden, marked.numbering.titled)


def _digest(bounds: Bounds, shard: Marked) -> tuple[Any, ...]:
    """All that the later steps need of a shard, so that its rows make this one journey."""
    depth = np.where(shard.spam, 0, np.where(shard.automatic, 1, 2).astype(np.uint8))
    rows = shard.unpruned()
    posts, holdings, sizes = Outline.of(rows)
    pieces = cut_pieces(shard.rows, depth, 3, bounds)
    return (
        rows,
        shard.private,
        shard.excluded,
        pieces,
        posts,
        holdings,
        (sizes, _largest_group(rows)),
    )


def _largest_group(rows: Rows) -> tuple[int, int, int]:
    """Its size, user and tag."""
    bounds = run_bounds(rows.group)
    sizes = np.diff(bounds) * (rows.tag[bounds[:-1]] >= 0)
    if not len(sizes):
        return 0, 0, 0
    start = bounds[sizes.argmax()]
    return int(sizes.max()), int(rows.user[start]), int(rows.tag[start])


def _refuse_large_group(
    group: tuple[int, int, int], corpus: Corpus, limit: int, where: str
) -> None:
    size, *codes = group
    if size > limit:
        user, tag, doc = (np.array([code], np.int32) for code in (*codes, 0))
        row = Blocks.of(corpus.rows.cluster, [Rows(user, tag, doc, np.zeros(1, np.int64))])
        [(_, (_, names))] = corpus.name(row, lambda rows: rows).collect()
        raise InputError(
            f"{where}: user {names.user[0].as_py()!r} has {size:,} documents under the tag"
            f" {names.tag[0].as_py()!r}, over the limit of {limit:,} (--max-group)"
        )


def _why_nothing_is_left(
    surveys: dict[CleaningStage, Survey], needs_groups: bool, needs_tags: bool
) -> str | None:
    read, linked, tagged, pruned = (survey.counts for survey in surveys.values())
    if not read.rows:
        return "every post is private (--columns private=_ ignores the column that says so)"
    if not linked.rows:
        return f"spam removal dropped all {read.documents:,} documents; do the linkouts match them?"
    if linked.posts == linked.documents:
        return "no document is held by two users, so singlet pruning drops them all"
    if needs_tags and not tagged.rows:
        return (
            "every tag is empty or automatic (see --automatic-tags), and this method makes lists "
            "only for tags; the default method makes one for each user"
        )
    if needs_groups and tagged.rows and not pruned.rows:
        return "singlet pruning found no groups of two documents that other users hold too"
    return None

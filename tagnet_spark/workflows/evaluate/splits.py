"""Splits of a corpus into what the methods see and what they should find."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.clean.prune import prune
from tagnet_spark.core.arrays import Longs, distinct
from tagnet_spark.core.errors import InputError
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.vocabulary import Ranges
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.summary import TargetKind, Targets
from tagnet_spark.workflows.evaluate.division import (
    Answers,
    Division,
    Period,
    Shard,
    hide_period,
    hide_posts,
)
from tagnet_spark.workflows.evaluate.hiding import choose, from_table, newest_posts
from tagnet_spark.workflows.settings import Settings

_IDS = pa.schema(dict.fromkeys(Names._fields, pa.string()))


class Split(NamedTuple):
    """All its blocks are sharded as the corpus is."""

    corpora: Corpora
    """What the methods see. A newcomer's first post is private, so it informs their list alone."""
    wanted: Blocks[Longs]
    newcomers: Blocks[Longs]
    answers: Blocks[Answers]
    targets: dict[TargetKind, int]
    """How many there are of each kind that has any."""
    period: Period | None = None


@dataclass(frozen=True)
class Splitter:
    corpora: Corpora
    shards: Blocks[Shard]
    users: Ranges
    """The ids of each shard's users."""
    settings: Settings
    prunes: bool
    """Whether any of the methods reads the pruned corpus."""

    @classmethod
    def of(cls, corpora: Corpora, settings: Settings, *, prunes: bool) -> Self:
        corpus = corpora.unpruned
        merged = corpus.rows.zip_optional(corpora.private).map(_merge)
        named = corpus.name(merged, lambda pair: pair[0])
        shards, firsts = named.map(lambda got: Shard(got[0][0], got[1], got[0][1])).persist_with(
            lambda shard: shard.named.names.user[:1].to_pylist()
        )
        # A shard without users starts where the next one does, and so gets nothing.
        later = ([name for first in firsts[at:] for name in first] for at in range(1, len(firsts)))
        cuts = pa.array([names[0] for names in later if names], pa.string())
        return cls(corpora, shards, Ranges(cuts, corpus.shards), settings, prunes)

    def halves(self, kind: Targets, seed: int) -> Split:
        settings = self.settings
        timed = ", each with a time" if settings.hide == "newest" else ""
        return self._split(
            self.shards.map(
                lambda shard: hide_posts(
                    shard, {kind: choose(shard.public(), kind, seed, settings)}
                )
            ),
            f"nothing to evaluate on: no {kind} has {settings.min_target} documents{timed}"
            " after spam removal (see --min-target and --targets)",
        )

    def newest_posts(self) -> Split:
        seed = self.settings.split_seed
        return self._split(
            self.shards.map(
                lambda own: hide_posts(own, {"post": newest_posts(own.public(), seed)})
            ),
            "nothing to evaluate on: no user has a tagged post and another to learn from",
        )

    def cut(self, period: Period, kinds: Sequence[TargetKind]) -> Split:
        fewest = self.settings.min_target // 2
        divided = self.shards.map(lambda shard: hide_period(shard, period, kinds, fewest))
        refusal = f"nothing to evaluate on: no {' or '.join(kinds)} target has a post after the cut"
        return self._split(divided, refusal)._replace(period=period)

    def given(self, test: Blocks[pa.Table], kinds: Sequence[TargetKind]) -> Split:
        def divide(pair: tuple[Shard, list[pa.Table]]) -> Division:
            table, has_tag = pa.concat_tables([_IDS.empty_table(), *pair[1]]), pc.field("tag") != ""
            rows = {
                kind: table.filter(~has_tag if kind == "library" else has_tag) for kind in kinds
            }
            return hide_posts(pair[0], {kind: from_table(own) for kind, own in rows.items()})

        tables = self.by_user(test.map(lambda table: table.select(_IDS.names).cast(_IDS)))
        split = self._split(
            self.shards.zip(tables).map(divide),
            f"--test: no {' or '.join(kinds)} targets: only a row without a tag is a library's"
            " (see --targets and --methods)",
        )
        if not split.wanted.map(len).sum():
            raise InputError("--test: none of its users has a post left to learn from")
        return split

    def by_user(self, tables: Blocks[pa.Table]) -> Blocks[list[pa.Table]]:
        """Send rows to their users' shards, in order."""
        users = self.users

        def scatter(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
            for shard, rows in enumerate(users.positions(table["user"].cast(pa.string()))):
                if len(rows):
                    yield shard, table.take(rows)

        return tables.flat_map(scatter).exchange(users.shards)

    def _split(self, divided: Blocks[Division], refusal: str) -> Split:
        """Hiding comes before pruning, so that what is pruned cannot depend on the answers."""
        parts, sizes = divided.map(lambda own: (*own, _sizes(own))).persist_parts(5)
        public, private, wanted, newcomers, answers = parts
        totals = sum(sizes, Counter[Any]())
        if not totals.pop("public", 0):
            raise InputError("nothing to learn from: every public post is hidden")
        has_private = totals.pop("private", 0)
        if not totals:
            raise InputError(refusal)
        unpruned = replace(self.corpora.unpruned, rows=public)
        corpora = self.corpora._replace(
            unpruned=unpruned,
            pruned=prune(unpruned, self.settings.block_rows)[0] if self.prunes else unpruned,
            private=private if has_private else None,
        )
        return Split(corpora, wanted, newcomers, answers, dict(totals))


def _merge(pair: tuple[Rows, Rows | None]) -> tuple[Rows, Longs]:
    """All of a shard's rows, and the keys of its private posts."""
    public, private = pair
    if private is None:
        return public, np.empty(0, np.int64)
    return Rows.concat([public, private]).canonical(), distinct(private.post)


def _sizes(division: Division) -> Counter[str]:
    targets = {
        kind: len(distinct(rows.post if kind == "post" else rows.group))
        for kind, (rows, _) in division.answers.hidden.items()
    }
    return Counter(public=len(division.public), private=len(division.private), **targets)

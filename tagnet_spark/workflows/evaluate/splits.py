"""Splits of a corpus into what the methods see and what they should find."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.clean.prune import prune
from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.errors import InputError
from tagnet_spark.corpus.corpus import Corpora, Corpus
from tagnet_spark.corpus.names import Named, Names
from tagnet_spark.corpus.vocabulary import Ranges
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.summary import Targets
from tagnet_spark.workflows.evaluate.hiding import choose, from_table, withhold
from tagnet_spark.workflows.settings import Settings

_IDS = pa.schema(dict.fromkeys(Names._fields, pa.string()))


class Split(NamedTuple):
    """All three are sharded alike."""

    corpora: Corpora
    wanted: Blocks[Longs]
    hidden: Blocks[Named]


@dataclass(frozen=True)
class Splitter:
    corpus: Corpus
    """Without spam, and not yet pruned."""
    named: Blocks[Named]
    users: Ranges
    """The ids of each shard's users."""
    settings: Settings

    @classmethod
    def of(cls, corpus: Corpus, settings: Settings) -> Self:
        firsts = corpus.vocabulary.map(lambda names: names.user[:1].to_pylist()).collect()
        # A shard without users starts where the next one does, and so gets nothing.
        later = ([name for first in firsts[at:] for name in first] for at in range(1, len(firsts)))
        cuts = pa.array([names[0] for names in later if names], pa.string())
        return cls(corpus, corpus.named().persist(), Ranges(cuts, corpus.shards), settings)

    def seeded(self, targets: Targets, seed: int) -> Split:
        settings = self.settings
        timed = ", each with a time" if settings.hide == "newest" else ""
        return self._split(
            self.named.map(lambda shard: choose(shard, targets, seed, settings)),
            f"nothing to evaluate on: no {targets} has {settings.min_target} documents{timed}"
            " after spam removal (see --min-target)",
        )

    def given(self, targets: Targets, test: Blocks[pa.Table], path: str) -> Split:
        is_group = targets == "group"

        def gather(tables: list[pa.Table]) -> Named:
            table = pa.concat_tables([_IDS.empty_table(), *tables])
            return from_table(table.filter((pc.field("tag") != "") == is_group))

        tables = test.map(lambda table: table.select(_IDS.names).cast(_IDS))
        split = self._split(
            self.by_shard(tables).map(gather),
            f"{path}: no {targets} targets: a row with a tag is a group's, and one with an empty"
            " tag is a library's (see --targets)",
        )
        if not split.wanted.map(len).sum():
            raise InputError(f"{path}: none of its users has a post left to learn from")
        return split

    def by_shard(self, tables: Blocks[pa.Table]) -> Blocks[list[pa.Table]]:
        """Send rows to their users' shards, in order."""
        users = self.users

        def scatter(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
            for shard, rows in enumerate(users.positions(table["user"].cast(pa.string()))):
                if len(rows):
                    yield shard, table.take(rows)

        return tables.flat_map(scatter).exchange(users.shards)

    def _split(self, hidden: Blocks[Named], refusal: str) -> Split:
        """Hiding comes before pruning, so that what is pruned cannot depend on the answers."""
        hidden = hidden.persist()
        if not hidden.map(lambda named: len(named.rows)).sum():
            raise InputError(refusal)
        shards = self.corpus.rows.zip(self.named).zip(hidden)
        training = shards.map(lambda pair: withhold(*pair[0], pair[1])).persist()
        unpruned = replace(self.corpus, rows=training.map(lambda kept: kept.rows).persist())
        pruned, _ = prune(unpruned, self.settings.block_rows)
        return Split(
            Corpora(unpruned, pruned), training.map(lambda kept: kept.wanted).persist(), hidden
        )

"""How some lists spread over the documents: coverage, concentration and familiarity."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import split_positions
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.store.manifest import CleaningStage, Counts, Exposure, Manifest
from tagnet_spark.store.runs import Run
from tagnet_spark.store.tables import ParquetPart

FIRST_PAGE = 10

Key = TypeVar("Key", bound=Hashable)


class Spread(NamedTuple):
    """Sums over documents, so that those of several shards add up."""

    docs: Counter[int]
    """How many documents are in each number of lists."""
    commonest: tuple[int, str]
    """The most lists that one document is in, negated, and the first such document."""
    familiarity: float
    """The sum over the suggestions of log2 of one more than the document's holders."""

    def plus(self, other: "Spread") -> "Spread":
        commonest = min(self.commonest, other.commonest)
        return Spread(self.docs + other.docs, commonest, self.familiarity + other.familiarity)

    @property
    def suggestions(self) -> int:
        return sum(lists * count for lists, count in self.docs.items())

    def coverage(self, documents: int) -> float:
        return self.docs.total() / max(documents, self.docs.total())

    def gini(self, documents: int) -> float:
        """0 if all the documents are suggested equally often, and near 1 if only a few are."""
        total = max(documents, self.docs.total())
        before, weighted = total - self.docs.total(), 0
        for lists, count in sorted(self.docs.items()):
            weighted += lists * count * (2 * before + count - total)
            before += count
        return weighted / (total * self.suggestions)

    def top_share(self, lists: int) -> float:
        return max(self.docs) / lists

    def novelty(self, users: int) -> float:
        """The mean self-information of a suggestion, in bits."""
        return float(np.log2(users + 1)) - self.familiarity / self.suggestions


def run_exposure(run: Run, manifest: Manifest, corpora: Corpora) -> Exposure | None:
    """Of the start of a run's lists, read back from their files."""
    if not manifest.output.lists:
        return None
    length = min(manifest.settings["top"], FIRST_PAGE)

    def count(part: ParquetPart) -> Iterator[tuple[str | None, pa.Table]]:
        tables = part.read(columns=["rank", "doc"])
        shown = (table["doc"].filter(pc.less_equal(table["rank"], length)) for table in tables)
        yield "lists", _total(list(map(count_docs, shown)))

    parts = Blocks.of(corpora.unpruned.rows.cluster, run.table("recommendations").parts)
    [spread] = spreads(parts.flat_map(count), corpora.unpruned.shards).values()
    documents = max(count_suggestible(corpora, manifest.counts), spread.docs.total())
    return Exposure(
        length=length,
        documents=documents,
        suggested=spread.docs.total(),
        gini=spread.gini(documents),
        commonest=spread.commonest[1],
        top_share=spread.top_share(manifest.output.lists),
    )


def count_suggestible(corpora: Corpora, counts: Mapping[CleaningStage, Counts]) -> int:
    if corpora.catalogue is None:
        return counts["spam_removed"].documents
    return corpora.catalogue.map(lambda catalogue: int(catalogue.allowed.sum())).sum()


def count_docs(docs: pa.Array | pa.ChunkedArray) -> pa.Table:
    counted = pc.value_counts(docs)
    return pa.table({"doc": counted.field(0).cast(pa.string()), "count": counted.field(1)})


def spreads(counted: Blocks[tuple[Key | None, pa.Table]], shards: int) -> dict[Key, Spread]:
    """From tables of `doc` and `count`: in the lists of each key or, under None, of holders."""

    def scatter(
        piece: tuple[Key | None, pa.Table],
    ) -> Iterator[tuple[int, tuple[Key | None, pa.Table]]]:
        key, table = piece
        ids = table["doc"].cast(pa.binary()).to_pylist()
        homes = np.fromiter(map(zlib.crc32, ids), np.int64, len(ids)) % shards
        for shard, rows in enumerate(split_positions(homes, shards)):
            if len(rows):
                yield shard, (key, table.take(rows))

    def measure(pieces: list[tuple[Key | None, pa.Table]]) -> dict[Key, Spread]:
        tables = defaultdict(list)
        for key, table in pieces:
            tables[key].append(table)
        holders = _total(tables.pop(None, []))
        return {
            key: _spread(_total(own), holders) for key, own in tables.items() if key is not None
        }

    def merge(some: dict[Key, Spread], more: dict[Key, Spread]) -> dict[Key, Spread]:
        return some | more | {key: some[key].plus(more[key]) for key in some.keys() & more}

    return counted.flat_map(scatter).exchange(shards).map(measure).reduce(merge)


def _total(tables: list[pa.Table]) -> pa.Table:
    whole = pa.concat_tables([count_docs(pa.array([], pa.string())), *tables])
    summed = whole.group_by("doc").aggregate([("count", "sum")])
    return pa.table({"doc": summed["doc"], "count": summed["count_sum"]})


def _spread(listed: pa.Table, holders: pa.Table) -> Spread:
    lists = listed["count"].to_numpy()
    held = holders["count"].take(pc.index_in(listed["doc"], holders["doc"])).fill_null(0)
    commonest = pc.min(listed["doc"].filter(lists == lists.max())).as_py()
    familiarity = float(lists @ np.log2(held.to_numpy() + 1))
    return Spread(Counter(lists.tolist()), (-int(lists.max()), commonest), familiarity)

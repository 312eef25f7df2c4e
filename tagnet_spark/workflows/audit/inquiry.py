"""The questionable documents on the executors, and the lookups that settle them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa

from tagnet_spark.clean.spam import Marked, MarkedCorpus
from tagnet_spark.core.arrays import Codes, Longs, distinct, find, pack, unpack
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.vocabulary import Ranges
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.workflows.audit import order
from tagnet_spark.workflows.audit.order import Suspects
from tagnet_spark.workflows.audit.site import CheckedSite
from tagnet_spark.workflows.audit.verdicts import Journal, Verdict, verdicts_on

BATCH_POSTS = 20_000


@dataclass
class Inquiry:
    """The driver holds a few numbers for each user, its own lookups, and one batch."""

    rows: Blocks[Rows]
    """Those with no linkout, sharded by document as the vocabulary is."""
    unlinked: Blocks[pa.Table]
    suspects: Suspects
    asked: dict[int, Verdict] = field(default_factory=dict)

    @classmethod
    def open(cls, marked: MarkedCorpus, docs: Ranges, known: dict[str, Blocks[pa.Table]]) -> Self:
        """Apply tables of verdicts, by their sources' names. A later one overrides an earlier."""
        starts, shards = marked.numbering.bounds.doc, docs.shards
        pieces = marked.shards.flat_map(lambda shard: _questionable_by_doc(shard, starts))
        rows = pieces.exchange(shards).map(Rows.concat).persist()
        unlinked = rows.zip(marked.numbering.vocabulary).map_shards(
            lambda shard, pairs: [_unlinked_docs(*pair, starts[shard]) for pair in pairs]
        )
        for source, tables in known.items():
            unlinked = _judged(unlinked, tables, docs, source)
        unlinked, users = unlinked.persist(), marked.numbering.bounds.user[-1]
        sizes = marked.shards.map(lambda shard: _library_sizes(shard, users))
        questionable, library = sizes.reduce(np.add)
        good, spam = (_per_user(unlinked, kind, users) for kind in (Verdict.GOOD, Verdict.SPAM))
        return cls(rows, unlinked, Suspects(questionable**2 / library.clip(min=1), good, spam > 0))

    def current(self) -> Blocks[pa.Table]:
        """The unlinked documents with the lookups' verdicts, and whether each was `asked`."""
        codes, verdicts = np.array(sorted(self.asked.items()), dtype=np.int32).reshape(-1, 2).T

        def update(unlinked_docs: pa.Table) -> pa.Table:
            at = find(codes, unlinked_docs["code"].to_numpy())
            verdict = unlinked_docs["verdict"].to_numpy().copy()
            verdict[at >= 0] = verdicts[at[at >= 0]]
            return _with(unlinked_docs, verdict=verdict, asked=at >= 0)

        return self.unlinked.map(update)

    def look_up(self, site: CheckedSite, journal: Journal, limit: int | None) -> None:
        """Go on until every document is settled, the limit is reached or the site fails."""
        for code, doc, holders in islice(self._queue(), limit):
            verdict = self.asked[code] = site.look_up(doc)
            if verdict:
                journal.add(doc, verdict)
                self.suspects.learn(holders, verdict)

    def _queue(self) -> Iterator[tuple[int, str, Codes]]:
        suspects, posts = self.suspects, BATCH_POSTS

        def best_open(unlinked_docs: pa.Table) -> pa.Table:
            asked, verdict = (unlinked_docs[name].to_numpy() for name in ("asked", "verdict"))
            waiting = (verdict == Verdict.NONE) & ~asked
            return order.best(unlinked_docs.filter(waiting), suspects, posts)

        def merge(first: pa.Table, second: pa.Table) -> pa.Table:
            return order.best(pa.concat_tables([first, second]), suspects, posts)

        while len(batch := self.current().map(best_open).reduce(merge)):
            yield from order.in_turn(batch, suspects, posts)


def _per_user(unlinked: Blocks[pa.Table], verdict: Verdict, users: int) -> Longs:
    """How many documents with this verdict each user holds."""
    holders = unlinked.map(
        lambda unlinked_docs: order.holders_of(order.with_verdict(unlinked_docs, verdict))
    )
    return holders.map(lambda codes: np.bincount(codes, minlength=users)).reduce(np.add)


def _questionable_by_doc(shard: Marked, starts: Longs) -> Iterator[tuple[int, Rows]]:
    rows = shard.rows[shard.spam]
    places = np.searchsorted(starts[1:-1], rows.doc, side="right")
    return enumerate(rows.split(places, len(starts) - 1))


def _library_sizes(shard: Marked, users: int) -> Longs:
    """Each user's documents with no linkout, and all their documents."""
    posts, first = np.unique(shard.rows.post, return_index=True)
    owners = posts >> 32
    return np.array(
        [np.bincount(own, minlength=users) for own in (owners[shard.spam[first]], owners)]
    )


def _unlinked_docs(rows: Rows, names: Names, first_code: int) -> pa.Table:
    docs, users = unpack(distinct(pack(rows.doc, rows.user)))
    unlinked_docs = order.unlinked_docs_of(docs, users, names.doc, first_code)
    return _with(unlinked_docs, verdict=np.zeros(len(unlinked_docs), dtype=np.int8))


def _judged(
    unlinked: Blocks[pa.Table], tables: Blocks[pa.Table], docs: Ranges, source: str
) -> Blocks[pa.Table]:
    def by_doc(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        return enumerate(map(table.take, docs.positions(table["doc"].combine_chunks())))

    def judge(pair: tuple[pa.Table, list[pa.Table]]) -> pa.Table:
        unlinked_docs, given = pair
        verdict = verdicts_on(unlinked_docs["doc"], given, source)
        return _with(unlinked_docs, verdict=np.where(verdict, verdict, unlinked_docs["verdict"]))

    return unlinked.zip(tables.flat_map(by_doc).exchange(docs.shards)).map(judge)


def _with(table: pa.Table, **columns: object) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)

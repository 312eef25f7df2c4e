"""The most popular documents of late, overall and under each common tag."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Codes, Longs, run_bounds, spans, split_sorted
from tagnet_spark.corpus.corpus import Catalogue, Corpora, Corpus
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.methods.baselines.kernels.popularity import Decay, Sums, count_days
from tagnet_spark.methods.baselines.kernels.votes import DOC_SHIFT, cast_votes, leaders

COMMON_TAGS = 1000
"""With the overall chart, their numbers must fit the bits that a vote has for them."""
FEWEST_USERS = 3
"""A tag that fewer people use is their own business, and gets no chart."""
CHART_LENGTH = 100
"""Long enough to stay full once a reader has dropped what its user already holds."""

_Shard = tuple[tuple[list[Longs], Names], Catalogue | None]


class _Usage(NamedTuple):
    days: Counter[int]
    """The number of rows on each day."""
    tags: Sums
    """The number of users of each tag."""

    @staticmethod
    def total(pieces: Iterable["_Usage"]) -> "_Usage":
        days, tags = zip(*pieces, strict=True)
        return _Usage(sum(days, Counter()), Sums.total(tags).highest(COMMON_TAGS))


class _Charts(NamedTuple):
    """What one or more shards of the vocabulary have to add to the charts."""

    entries: pa.Table
    """`tag` and `code` as codes, `doc` and `score`. Sorted by tag, and then best first."""
    tag_names: dict[int, str]


def overall_chart(corpora: Corpora, half_life: float, length: int) -> pa.Table:
    """The `code`, `doc` and `score` of the most popular documents, best first."""
    decay = Decay.of(_usage(corpora.unpruned).days, half_life)
    return _charts(corpora, np.empty(0, np.int32), decay, length).entries


def popular_table(corpora: Corpora, half_life: float) -> pa.Table:
    """The charts as a run publishes them. Their size does not depend on the corpus's."""
    days, users = _usage(corpora.unpruned)
    common = users.keys[users.values >= FEWEST_USERS].astype(np.int32)
    entries, names = _charts(corpora, common, Decay.of(days, half_life), CHART_LENGTH)
    tags = entries["tag"].to_numpy()
    sizes = np.diff(run_bounds(tags))
    return pa.table(
        {
            "tag": pa.array(map(names.get, tags.tolist()), pa.string()),
            "rank": spans(np.ones_like(sizes), sizes + 1).astype(np.int32),
            "doc": entries["doc"],
            "score": entries["score"],
        }
    )


def _usage(corpus: Corpus) -> _Usage:
    bounds = corpus.bounds.tag

    def scatter(rows: Rows) -> Iterator[tuple[int, _Usage]]:
        tags = rows.tag[run_bounds(rows.group)[:-1]]
        days = count_days(rows.time)
        for shard, users in enumerate(Sums.of(tags[tags != UNTAGGED]).split(bounds)):
            yield shard, _Usage(days if shard == 0 else Counter(), users)

    shards = corpus.rows.flat_map(scatter).exchange(len(bounds) - 1).map(_Usage.total)
    return shards.reduce(lambda *both: _Usage.total(both))


def _charts(corpora: Corpora, tags: Codes, decay: Decay, length: int) -> _Charts:
    """Votes meet in their documents' shards, which have the names and know what is allowed."""
    corpus, bounds = corpora.unpruned, corpora.unpruned.bounds

    def scatter(rows: Rows) -> Iterator[tuple[int, Longs]]:
        return enumerate(split_sorted(cast_votes(rows, tags, decay), bounds.doc << DOC_SHIFT))

    def chart(shard: int, own: Iterator[_Shard]) -> list[_Charts]:
        [((pieces, names), catalogue)] = own
        allowed = np.ones(len(names.doc), np.bool_) if catalogue is None else catalogue.allowed
        charts, codes, scores = leaders(np.concatenate(pieces), allowed, bounds.doc[shard], length)
        columns = {"tag": np.append(UNTAGGED, tags)[charts], "code": codes, "score": scores}
        entries = _best(pa.table(columns), length)
        docs = names.doc.take(entries["code"].to_numpy() - bounds.doc[shard])
        first, end = bounds.tag[shard : shard + 2]
        named = {int(code): names.tag[code - first].as_py() for code in tags if first <= code < end}
        return [_Charts(entries.append_column("doc", docs), named)]

    def merge(some: _Charts, more: _Charts) -> _Charts:
        entries = pa.concat_tables([some.entries, more.entries])
        return _Charts(_best(entries, length), some.tag_names | more.tag_names)

    votes = corpus.rows.flat_map(scatter).exchange(corpus.vocabulary.shards)
    shards = votes.zip(corpus.vocabulary).zip_optional(corpora.catalogue)
    return shards.map_shards(chart).reduce(merge)


def _best(entries: pa.Table, length: int) -> pa.Table:
    entries = entries.sort_by(
        [("tag", "ascending"), ("score", "descending"), ("code", "ascending")]
    )
    bounds = run_bounds(entries["tag"].to_numpy())
    return entries.take(spans(bounds[:-1], np.minimum(bounds[1:], bounds[:-1] + length)))

"""`ranker`: retrieve candidates from the unpruned corpus, and rank them as the corpus teaches.

Two tasks each read the whole corpus in compact form: one indexes it, and one trains. Then one task
per core receives the result, and streams its share of the lists.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Longs, find, pack, unpack
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.method import Recommendations
from tagnet_spark.methods.ranker.kernels.corpus import Numbering, compact
from tagnet_spark.methods.ranker.kernels.effort import effort_for
from tagnet_spark.methods.ranker.kernels.flat import flatten, unflatten
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.queries import group_keys, library_keys, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, rank
from tagnet_spark.methods.ranker.kernels.table import suggestions_table
from tagnet_spark.methods.ranker.kernels.training import train
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tagnet_spark.methods.ranker.pieces import Assembly, Piece, cut
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.ranker.storage import RankerModel, save_model

TABLE_ROWS = 1 << 19
LONGEST_EVALUATED = 100


class _Page(NamedTuple):
    shard: int
    names: Names


_Parcel = Piece | _Page | Longs
"""Some of the model, of the vocabulary, or of the wanted keys."""


class RankerMethod:
    reads_pruned = False

    def recommend(
        self, corpora: Corpora, settings: RankerSettings, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        corpus, cluster = corpora.unpruned, corpora.unpruned.rows.cluster
        jobs = [True, False]
        pieces = (
            Blocks.of(cluster, jobs, len(jobs)).stream_cross_join(corpus.rows, _prepare).persist()
        )
        pages = corpus.vocabulary.map_shards(_pages).persist()
        parcels: Blocks[_Parcel] = Blocks.union(
            [pieces, pages, *([] if wanted is None else [wanted])]
        )

        def save(folder: Location) -> None:
            def write(_: None, arrived: Iterator[_Parcel]) -> list[None]:
                save_model(_receive(arrived)[0], folder)
                return []

            Blocks.of(cluster, [None], 1).stream_cross_join(parcels, write).collect()

        tasks = cluster.cores
        shares = Blocks.of(cluster, [slice(task, None, tasks) for task in range(tasks)], tasks)
        return Recommendations(shares.stream_cross_join(parcels, partial(_tables, settings)), save)


def _prepare(trains: bool, blocks: Iterator[Rows]) -> Iterator[Piece]:
    """The networks, or else the index."""
    corpus, numbering = compact(blocks)
    effort = effort_for(corpus)
    if trains:
        return cut(flatten(train(corpus, effort), "ranker.networks"))
    index = build_index(corpus, effort)
    return cut([*flatten(index, "ranker.indexed"), *flatten(numbering, "numbering")])


def _pages(shard: int, blocks: Iterable[Names]) -> list[_Page]:
    return [_Page(shard, names) for names in blocks]


def _receive(parcels: Iterator[_Parcel]) -> tuple[RankerModel, Longs | None]:
    """The model, and the wanted keys in its own codes if any were sent."""
    assembly, pages, wanted = Assembly(), {}, []
    for parcel in parcels:
        if isinstance(parcel, Piece):
            assembly.add(parcel)
        elif isinstance(parcel, _Page):
            pages[parcel.shard] = parcel.names
        else:
            wanted.append(parcel)
    numbering = unflatten(Numbering, assembly.arrays, "numbering")
    names = Names.concat(pages[shard] for shard in sorted(pages)).take(numbering)
    model = RankerModel(unflatten(Ranker, assembly.arrays, "ranker"), names)
    if not wanted:
        return model, None
    user, tag = unpack(np.sort(np.concatenate(wanted)))
    return model, pack(find(numbering.users, user), find(numbering.tags, tag))


def _tables(
    settings: RankerSettings, share: slice, parcels: Iterator[_Parcel]
) -> Iterator[pa.Table]:
    (ranker, names), keys = _receive(parcels)
    corpus, top = ranker.indexed.corpus, settings.top
    if keys is None:
        keys = np.sort(np.append(group_keys(corpus, settings.min_group), library_keys(corpus, 1)))
    else:
        # An evaluation asks for whole lists, which popular documents would pad out without end.
        top = min(top, max(ranker.indexed.effort.candidates, LONGEST_EVALUATED))
    work = new_workspace(ranker.indexed)
    # Many small batches, dealt out in turn, give every task about the same work.
    size = max(1, min(TABLE_ROWS // top, len(keys) // (4 * share.step)))
    for start in range(0, len(keys), size)[share]:
        batch = keys[start : start + size]
        found = rank(ranker, work, queries_for(corpus, batch), top)
        if len(found.docs):
            yield suggestions_table(batch, found, names)


METHOD = RankerMethod()

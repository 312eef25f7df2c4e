"""`rp3beta`: a walk from a list's documents to their holders and on, with popular ends held back.

After Paudel et al. (2016), "Updatable, accurate, diverse, and scalable recommendations for
interactive applications". Groups' lists walk through groups, and users' lists through libraries.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Codes, Floats, Longs, find, run_bounds, split_positions, unpack
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import Named
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.corpus.sets import Holdings, Sets
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.baselines.kernels.lists import Links, Requests, follow_links
from tagnet_spark.methods.baselines.owners import Owners, owners
from tagnet_spark.methods.baselines.settings import Rp3betaSettings
from tagnet_spark.methods.batches import in_batches, table_ranges
from tagnet_spark.methods.lists import Lists, lists_table
from tagnet_spark.methods.method import Recommendations
from tagnet_spark.methods.related.join import NearDocuments, Similarity, near_documents
from tagnet_spark.methods.related.kernels.cooccurrence import groups_and_libraries

_Entries = tuple[Codes, Codes, Floats]
"""The rows, columns and values of part of a sparse matrix."""


class Rp3beta:
    reads_pruned = False

    def recommend(
        self, corpora: Corpora, settings: Rp3betaSettings, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        top = settings.top
        requests, kinds = owners(corpora, wanted).map(_requests).persist_with(_kinds)
        needed = sorted(set[bool]().union(*kinds)) or [False]
        links = Blocks.union([_links(corpora, settings, for_groups) for for_groups in needed])
        batches = in_batches(requests, lambda own: len(own.seeds.keys), Requests.take, top)
        lists = batches.stream_cross_join(
            links, lambda own, blocks: [Lists(own.seeds.keys, follow_links(own, blocks, top))]
        )
        return Recommendations(corpora.unpruned.name(lists, _rows).flat_map(_tables))


def _requests(own: Owners) -> Requests:
    rows = groups_and_libraries(own.rows)
    if own.wanted is not None:
        rows = rows[find(own.wanted, rows.group) >= 0]
    bounds = run_bounds(rows.group)
    return Requests(Holdings(rows.group[bounds[:-1]], Sets(bounds, rows.doc)), own.barred)


def _kinds(requests: Requests) -> set[bool]:
    """Whether each kind of list that is asked for is a group's."""
    return set(np.unique(unpack(requests.seeds.keys)[1] != UNTAGGED).tolist())


def _links(corpora: Corpora, settings: Rp3betaSettings, for_groups: bool) -> Blocks[Links]:
    """The walk's probabilities, sharded by where it ends, so that a shard gives whole scores."""
    walk = Similarity(
        Rows.tagged if for_groups else Rows.posts,
        settings.alpha,
        lambda docs: np.float_power(docs.held_in.sizes(), -settings.alpha),
        lambda docs: np.float_power(docs.held_in.sizes(), -settings.beta),
    )
    by_source = near_documents(corpora, walk, settings.doc_neighbours)
    shards = by_source.shards

    def scatter(block: NearDocuments) -> Iterator[tuple[int, _Entries]]:
        near = block.near
        sources, ends = np.repeat(block.docs, near.sizes()), near.ids.astype(np.int32)
        for shard, own in enumerate(split_positions(ends % shards, shards)):
            yield shard, (sources[own], ends[own], near.scores[own])

    def gather(pieces: list[_Entries]) -> Links:
        sources, ends, weights = map(np.concatenate, zip(*pieces, strict=True))
        bounds = run_bounds(sources)
        docs, positions = np.unique_inverse(ends)
        reached = Ranked(bounds, positions, weights)
        return Links(sources[bounds[:-1]], reached, docs.astype(np.int64), for_groups)

    return by_source.flat_map(scatter).exchange(shards).map(gather)


def _rows(lists: Lists) -> Rows:
    return Rows.of(*unpack(np.repeat(lists.keys, lists.docs.sizes())), lists.docs.ids)


def _tables(pair: tuple[Lists, Named]) -> Iterator[pa.Table]:
    lists, (rows, names) = pair
    bounds = run_bounds(rows.group)
    docs = Ranked(bounds, rows.doc.astype(np.int64), lists.docs.scores)
    for keys in table_ranges(bounds):
        yield lists_table(Lists(rows.group[bounds[keys]], docs.take(keys)), names)


METHOD = Rp3beta()

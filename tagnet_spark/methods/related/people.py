"""`people/`: whom to follow for each interest, by the cosine between two users' groups."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import pack, unpack
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import Named, decode_ids
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.sets import Holdings, by_group, libraries
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.batches import in_batches, table_ranges
from tagnet_spark.methods.neighbours.similarity import Neighbours, cosine_join

GROUPS_PER_PERSON = 8
"""Several of the nearest groups are often one person's, so more groups are sought than people."""


def people_tables(corpora: Corpora, top: int) -> Blocks[pa.Table]:
    """From public posts alone. Where nobody uses tags, whole libraries are compared."""
    corpus, k = corpora.pruned, top * GROUPS_PER_PERSON
    holdings, sizes = corpus.rows.map(by_group).persist_with(lambda groups: len(groups.keys))
    if not any(sizes):
        holdings, k = corpus.rows.map(libraries).persist(), top
    batches = in_batches(holdings, lambda own: len(own.keys), Holdings.take, k)
    found = cosine_join(batches, holdings, k).map(lambda block: _one_group_each(block, top))
    return corpus.name(found, _groups).flat_map(_tables)


def _one_group_each(block: Neighbours, top: int) -> Neighbours:
    """Each person stays with their nearest group."""
    near, targets = block.near, np.arange(len(block.targets))
    people = pack(np.repeat(targets, near.sizes()), near.ids >> 32)
    kept = np.sort(np.unique(people, return_index=True)[1])
    distinct = Ranked(np.searchsorted(kept, near.indptr), near.ids[kept], near.scores[kept])
    return block._replace(near=distinct.take(targets, top))


def _groups(block: Neighbours) -> Rows:
    return Rows.of(*unpack(np.append(block.targets, block.near.ids)))


def _tables(pair: tuple[Neighbours, Named]) -> Iterator[pa.Table]:
    block, (rows, names) = pair
    targets, others = np.split(rows.group, [len(block.targets)])
    for batch in table_ranges(block.near.indptr):
        near = block.near._replace(ids=others).take(batch)
        (user, tag), (other_user, other_tag) = unpack(targets[batch]), unpack(near.ids)
        if len(near.ids):
            yield pa.table(
                {
                    "user": decode_ids(names.user, user, near.sizes()),
                    "tag": decode_ids(names.tag, tag, near.sizes()),
                    "rank": near.ranks(),
                    "other_user": decode_ids(names.user, other_user),
                    "other_tag": decode_ids(names.tag, other_tag),
                    "score": near.scores,
                }
            )

"""`related/`: the nearest documents to each one, for its own page.

Documents are compared by the cosine of the groups and libraries that hold them. A small basket says
more than a large one, so each weighs one over the square root of its size.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Floats
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import Named, decode_ids
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.batches import table_ranges
from tagnet_spark.methods.related.join import NearDocuments, Similarity, near_documents
from tagnet_spark.methods.related.kernels.cooccurrence import Profiles, groups_and_libraries

SHRINKAGE = 5
"""Added to each squared norm, so that a rare document is not near by one chance meeting."""


def related_tables(corpora: Corpora, top: int) -> Blocks[pa.Table]:
    """`doc`, `rank`, `related_doc` and `score`, from public posts alone."""
    cosine = Similarity(groups_and_libraries, 0.5, _inverse_norms, _inverse_norms)
    found = near_documents(corpora, cosine, top)
    return corpora.unpruned.name(found, _documents).flat_map(_tables)


def _inverse_norms(docs: Profiles) -> Floats:
    return (docs.total_weights() + SHRINKAGE) ** -0.5


def _documents(block: NearDocuments) -> Rows:
    return Rows.of(doc=np.append(block.docs, block.near.ids))


def _tables(pair: tuple[NearDocuments, Named]) -> Iterator[pa.Table]:
    block, (rows, names) = pair
    docs, related = np.split(rows.doc, [len(block.docs)])
    near = block.near._replace(ids=related.astype(np.int64))
    for batch in table_ranges(near.indptr):
        own = near.take(batch)
        if len(own.ids):
            yield pa.table(
                {
                    "doc": decode_ids(names.doc, docs[batch], own.sizes()),
                    "rank": own.ranks(),
                    "related_doc": decode_ids(names.doc, own.ids),
                    "score": own.scores,
                }
            )

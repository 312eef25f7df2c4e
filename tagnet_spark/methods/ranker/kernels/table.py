"""Lists with their reasons, as users read them."""

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.top import Ranked
from tagnet_spark.corpus.names import Names, decode_ids
from tagnet_spark.methods.lists import Lists, lists_table
from tagnet_spark.methods.ranker.kernels.corpus import offsets
from tagnet_spark.methods.ranker.kernels.ranking import Suggestions


def suggestions_table(keys: Longs, found: Suggestions, names: Names) -> pa.Table:
    docs = Ranked(offsets(found.sizes), found.docs.astype(np.int64), found.scores.astype(float))
    seed, user, tag = found.reasons.T
    return (
        lists_table(Lists(keys, docs), names)
        .append_column("because_doc", decode_ids(names.doc, seed))
        .append_column("via_user", decode_ids(names.user, user))
        .append_column("via_tag", decode_ids(names.tag, tag))
    )

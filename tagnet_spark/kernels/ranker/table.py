"""Lists with their reasons, as users read them."""

import numpy as np
import pyarrow as pa

from tagnet_spark.kernels.arrays import Longs
from tagnet_spark.kernels.lists import Lists
from tagnet_spark.kernels.names import Names, lists_table, spell
from tagnet_spark.kernels.ranker.corpus import offsets
from tagnet_spark.kernels.ranker.ranking import Suggestions
from tagnet_spark.kernels.top import Ranked


def suggestions_table(keys: Longs, found: Suggestions, names: Names) -> pa.Table:
    docs = Ranked(offsets(found.sizes), found.docs.astype(np.int64), found.scores.astype(float))
    seed, user, tag = found.reasons.T
    return (
        lists_table(Lists(keys, docs), names)
        .append_column("because_doc", spell(names.doc, seed))
        .append_column("via_user", spell(names.user, user))
        .append_column("via_tag", spell(names.tag, tag))
    )

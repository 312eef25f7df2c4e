"""Marking the suggestions that an earlier run did not make."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, distinct, find, pack
from tagnet_spark.core.location import Location
from tagnet_spark.store.lookup import between_users

_KEY = ("user", "tag", "doc")


def mark_new(table: pa.Table, earlier: Location) -> pa.Table:
    """Both runs are stored by ranges of users, so only a few row groups are read, with no join."""
    new = np.ones(table.num_rows, dtype=np.bool_)
    if table.num_rows:
        ids = [table[name].combine_chunks().dictionary for name in _KEY]
        user, tag, doc = (_codes(table[name], known) for name, known in zip(_KEY, ids, strict=True))
        groups = distinct(pack(user, tag))
        suggestions = pack(find(groups, pack(user, tag)), doc)
        users = pc.min_max(ids[0]).as_py()
        for old in between_users(earlier, users["min"], users["max"], _KEY):
            user, tag, doc = (
                _codes(old[name], known) for name, known in zip(_KEY, ids, strict=True)
            )
            group = find(groups, pack(user, tag))
            known = (group >= 0) & (doc >= 0)
            new &= find(np.sort(pack(group[known], doc[known])), suggestions) < 0
    return table.append_column("new", pa.array(new))


def _codes(column: pa.ChunkedArray, known: pa.Array) -> Codes:
    """Positions in `known`. A null comes after all of them, and an unknown id is -1."""
    coded = column.combine_chunks()
    positions = pc.index_in(coded.dictionary, known).fill_null(-1)
    return np.asarray(positions.take(coded.indices).fill_null(len(known)))

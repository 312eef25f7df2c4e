"""Ranges of ids. Each shard of a vocabulary numbers one range, so codes are ordered as ids are."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Longs, split_positions
from tagnet_spark.corpus.names import Names


class Ranges(NamedTuple):
    """Ranges of ids, one per shard: shard `i + 1` starts at `cuts[i]`."""

    cuts: pa.Array
    shards: int

    def shard_of(self, ids: pa.Array) -> Longs:
        """A binary search for all the ids at once. Only the newest pyarrow has its own."""
        shard, last = np.zeros(len(ids), np.int64), len(self.cuts)
        for bit in reversed(range(last.bit_length())):
            probe = np.minimum(shard + (1 << bit), last)
            reached = np.asarray(pc.greater_equal(ids, self.cuts.take(probe - 1)))
            shard += (probe - shard) * reached
        return shard

    def positions(self, ids: pa.Array) -> list[Longs]:
        return split_positions(self.shard_of(ids), self.shards)


def cut_ranges(sample: Mapping[str, Sequence[str]], shards: int) -> list[Ranges]:
    """For each column of `Names`, ranges that hold equal parts of the sample."""
    columns = (sorted(sample.get(column, ())) or [""] for column in Names._fields)
    return [
        Ranges(pa.array([ids[len(ids) * cut // shards] for cut in range(1, shards)], "str"), shards)
        for ids in columns
    ]

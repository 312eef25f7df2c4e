import random
from bisect import bisect_right

import pyarrow as pa
import pytest

from tagnet_spark.corpus.vocabulary import Ranges


@pytest.mark.parametrize("shards", [1, 2, 3, 8, 13])
def test_an_id_goes_to_the_last_range_that_starts_at_or_before_it(shards):
    rng = random.Random(shards)
    ids = ["".join(rng.choices("aZé語", k=rng.randrange(3))) for _ in range(200)]
    cuts = sorted(ids[: shards - 1])
    found = Ranges(pa.array(cuts, pa.string()), shards).shard_of(pa.array(ids))
    assert found.tolist() == [bisect_right(cuts, one) for one in ids]

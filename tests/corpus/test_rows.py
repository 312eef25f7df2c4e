import numpy as np
import pytest

from tagnet_spark.clean.singlets import prune_whole
from tagnet_spark.core.arrays import find, pack, renumber, spans, split_positions, unpack
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tests import oracle
from tests.corpora import coded_rows, triples_of


@pytest.mark.parametrize("seed", range(5))
def test_canonical_rows_are_sorted_and_keep_the_earliest_time(seed):
    rng = np.random.default_rng(seed)
    user, tag, doc = rng.choice([0, 1, 7, 2**31 - 1], (3, 200)).astype(np.int32)
    tag[rng.random(200) < 0.2] = -1
    time = np.where(rng.random(200) < 0.5, NO_TIME, rng.integers(-99, 99, 200))
    earliest = {}
    for *key, moment in zip(user, tag, doc, time, strict=True):
        earliest[*key] = min(moment, earliest.get((*key,), moment))

    rows = Rows(user, tag, doc, time).canonical()

    found = zip(zip(rows.user, rows.tag, rows.doc, strict=True), rows.time, strict=True)
    assert list(found) == sorted(earliest.items())


def test_packed_keys_come_apart_again():
    high, low = np.array([[0, 5, 2**31 - 1], [-1, 0, 2**31 - 1]], dtype=np.int32)
    assert np.array_equal(unpack(pack(high, low)), (high, low))


def test_array_helpers_on_small_and_empty_input():
    none = np.array([], dtype=np.int32)
    assert [part.tolist() for part in renumber(np.array([9, -1, 4, 9]))] == [[4, 9], [1, -1, 0, 1]]
    assert find(np.array([2, 5]), np.array([5, 3, 9, 2])).tolist() == [1, -1, -1, 0]
    assert find(none, np.array([1])).tolist() == [-1]
    assert spans(np.array([4, 1, 0]), np.array([6, 1, 2])).tolist() == [4, 5, 0, 1]
    assert [part.tolist() for part in split_positions(np.array([2, 0, 2]), 3)] == [[1], [], [0, 2]]
    assert len(coded_rows([]).renumbered().untag(none > 0)) == 0


@pytest.mark.parametrize("seed", range(30))
def test_pruning_equals_the_oracle(seed):
    rng = np.random.default_rng(seed)
    rows = coded_rows(rng.integers(0, [20, 60, 3], (rng.integers(20, 200), 3)))

    pruned, left = prune_whole(rows)

    assert triples_of(pruned) == oracle.prune(triples_of(rows))
    assert left[-1] == len(pruned)

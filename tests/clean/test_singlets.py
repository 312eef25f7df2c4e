import numpy as np
import pytest

from tagnet_spark.clean.singlets import holdings_by_doc, prune_round, prune_whole, shared_docs
from tests import oracle
from tests.corpora import coded_rows, triples_of


@pytest.mark.parametrize("seed", range(20))
def test_peeling_equals_whole_rounds_and_the_oracle(seed):
    rng = np.random.default_rng(seed)
    rows = coded_rows(rng.integers([0, 0, 0], [30, 70, 3], (rng.integers(300), 3)))
    by_rounds, expected = rows, []
    while len(less := prune_round(by_rounds, shared_docs(holdings_by_doc(by_rounds)))) < len(
        by_rounds
    ):
        by_rounds = less
        expected.append(len(less))
    pruned, left = prune_whole(rows)
    assert left == expected
    assert triples_of(pruned) == oracle.prune(triples_of(rows))

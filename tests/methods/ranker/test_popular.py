from collections import Counter

import numpy as np
import pytest

from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.baselines.kernels.popularity import DAY
from tagnet_spark.methods.ranker.kernels import popular
from tagnet_spark.methods.ranker.kernels.index import build_index, narrowed
from tests.methods.ranker.worlds import TIGHT, corpus_of, rows_of


@pytest.mark.parametrize("few", [0, 99])
def test_posts_count_half_for_each_half_life_of_their_age(few, monkeypatch):
    monkeypatch.setattr(popular, "FEW", few)
    rng = np.random.default_rng(0)
    posts = [
        (user, rng.integers(3), doc, rng.integers(1, 6) * DAY)
        for user in range(12)
        for doc in range(60)
        if doc % 12 == user or rng.random() < 0.3
    ]
    corpus, only = corpus_of(rows_of(posts)), np.arange(0, 60, 5, dtype=np.int32)
    index, popularity = narrowed(build_index(corpus, TIGHT), only), popular.Popularity(corpus, 1)
    for tag in (UNTAGGED, 0, 2):
        counts = Counter()
        for _, filed_under, doc, time in posts:
            if tag in (UNTAGGED, filed_under) and doc in only[2:]:
                counts[doc] += 2.0 ** (time // DAY - 5)
        expected = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:4]
        assert list(zip(*popularity.top(tag, index, only[:2], 4), strict=True)) == expected

import pytest

import tagnet_spark
from tests import oracle
from tests.corpora import dump_text, random_posts


def test_frames_in_and_out_equal_the_oracle(spark):
    posts = random_posts(5)
    linked = sorted({doc for _, doc, _ in posts})[5:]
    frame = spark.createDataFrame([*posts, (None, "1", "x")], ["User ID", "movieId", "tag"])

    result = tagnet_spark.run(
        frame, spark.createDataFrame(zip(linked), ["doc"]), method="tag", top=5, max_malformed=0.01
    )

    kept = oracle.without_spam(oracle.read_dump(dump_text(posts)), set(linked))
    pruned = oracle.prune(oracle.own_tags(kept))
    assert set(map(tuple, result.clean.collect())) == {(*row, None) for row in pruned}
    assert result.counts["pruned"].rows == len(pruned)
    assert {row[:4] for row in result.recommendations.collect()} == {
        (*key, rank, doc)
        for key, entries in oracle.lists(pruned, kept, "tag", 12, 5).items()
        for rank, (doc, _) in enumerate(entries, 1)
    }
    assert [row.cause for row in result.malformed.collect()] == ["the user is empty"]


def test_an_unknown_setting_is_refused(spark):
    with pytest.raises(tagnet_spark.InputError, match="did you mean top"):
        tagnet_spark.run(spark.range(1), tops=3)

import pandas as pd
import pytest

import tagnet_spark
from tests import oracle
from tests.corpora import dump_text, latest, published, random_posts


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
    assert result.popular.count() > 0
    result.unpersist()


def test_an_unknown_setting_is_refused(spark):
    with pytest.raises(tagnet_spark.InputError, match="did you mean top"):
        tagnet_spark.run(spark.range(1), tops=3)


def test_pandas_in_and_out_and_a_published_run(spark, tmp_path):
    posts = pd.DataFrame(random_posts(5), columns=["user", "doc", "tag"])
    posts = posts.assign(doc=posts.doc.astype("uint16"), tag=posts.tag.astype("category"))
    posts["time"] = pd.Timestamp("2008-03-01 12:00")
    titles = pd.DataFrame({"title": ["Dune"]}, index=pd.Index([1], name="doc"))
    options = {"titles": titles, "method": "user", "top": 5}

    made = tagnet_spark.run(posts, **options)
    result = tagnet_spark.run(posts, out=tmp_path, **options)

    assert result.folder == str(latest(tmp_path))
    assert result.recommendations.to_dict("records") == published(tmp_path) != []
    assert published(tmp_path, "titles") == [{"doc": "1", "title": "Dune"}]
    assert set(result.clean.time) == {pd.Timestamp("2008-03-01 12:00", tz="UTC")}
    for name in ("recommendations", "clean", "popular", "malformed"):
        pd.testing.assert_frame_equal(getattr(made, name), getattr(result, name))
    with pytest.raises(tagnet_spark.InputError, match="allow-shrink"):
        tagnet_spark.run(posts[:400], out=tmp_path, **options)
    assert result.folder == str(latest(tmp_path))

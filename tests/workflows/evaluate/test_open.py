"""Cuts in time, other people's methods, plain data and the Python call."""

import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import tagnet_spark
from tagnet_spark import InputError

DAY = pd.Timedelta(days=1)
EPOCH = pd.Timestamp("2008-01-01", tz="UTC")


def growing_site():
    rng, rows = random.Random(0), []
    for user in range(60):
        docs = {int(50 * rng.random() ** 2) for _ in range(14)}
        start = 0 if user < 25 else rng.uniform(60, 100)
        for doc in docs:
            time = EPOCH + DAY * round(rng.uniform(start, 100 if user < 25 else start + 5), 2)
            rows.append((f"u{user}", f"d{doc}", "ab"[doc % 2], time.floor("s")))
    return pd.DataFrame(rows, columns=["user", "doc", "tag", "time"])


POSTS = growing_site()


def by_count(train, targets):
    """Plain popularity, with held documents left in and every row given twice."""
    counts = train.drop_duplicates(["user", "doc"]).groupby("doc").size()
    lists = targets.merge(counts.rename("score").reset_index(), how="cross")
    return pd.concat([lists, lists])


def newest(out):
    folder = out / "evaluations"
    return folder / json.loads((folder / "latest.json").read_text())["evaluation"]


@pytest.fixture(scope="module")
def future(spark, tmp_path_factory):
    out = tmp_path_factory.mktemp("future")
    results = tagnet_spark.evaluate(
        POSTS,
        hide="future",
        methods="popular",
        half_life=1e12,
        cutoff=[5, 2],
        lists={"counts": by_count},
        out=out,
    )
    return results, newest(out), pd.read_parquet(newest(out) / "targets")


def test_each_training_set_is_the_past_and_each_answer_is_in_the_next_tenth(future):
    _, folder, judged = future
    times = POSTS.time.sort_values().tolist()
    cuts = [times[len(times) * tenth // 10] for tenth in (7, 8, 9)] + [times[-1] + DAY]
    for number in (1, 2, 3):
        past = POSTS[POSTS.time < cuts[number - 1]]
        period = POSTS[POSTS.time.between(*cuts[number - 1 : number + 1], inclusive="left")]
        saved = pd.read_parquet(folder / "splits" / str(number) / "train")
        assert sorted(saved.itertuples(index=False)) == sorted(past.itertuples(index=False))
        own = judged.query("split == @number and label == 'popular' and cutoff == 5")
        for kind, is_known in (("library", True), ("newcomer", False)):
            expected = period[period.user.isin(past.user) == is_known].groupby("user").doc.agg(set)
            found = own[own.targets == kind].set_index("user").hidden.map(set)
            assert found.to_dict() == expected.to_dict() != {}


def test_a_function_that_counts_posts_scores_exactly_as_popular_does(future):
    results, _, _ = future
    ours, theirs = (results[results.label == label] for label in ("popular", "counts"))

    assert ours[["targets", "cutoff"]].to_numpy().tolist() == [
        [kind, cutoff]
        for kind in ("group", "library", "newcomer", "first-post")
        for cutoff in (2, 5)
    ]
    columns = [
        "count",
        "map_at",
        "recall_at",
        "ndcg_at",
        "coverage",
        "gini",
        "top_share",
        "novelty",
    ]
    assert (ours.map_at > 0).all()
    np.testing.assert_array_equal(ours[columns], theirs[columns])


def test_concentration_and_novelty_equal_their_definitions(future):
    results, folder, judged = future
    measures = []
    for number in (1, 2, 3):
        train = pd.read_parquet(folder / "splits" / str(number) / "train")
        own = judged.query("split == @number and label == 'popular' and cutoff == 5")
        lists = own[own.targets == "library"].suggested
        shown, holders = Counter(np.concatenate(lists.tolist())), Counter(train.doc)
        counts = np.array([shown[doc] for doc in set(POSTS.doc)])
        gini = np.abs(counts[:, None] - counts).mean() / (2 * counts.mean())
        bits = [np.log2((train.user.nunique() + 1) / (holders[d] + 1)) for d in shown.elements()]
        measures.append([(counts > 0).mean(), gini, counts.max() / len(lists), np.mean(bits)])

    row = results.query("label == 'popular' and cutoff == 5 and targets == 'library'").iloc[0]
    found = row[["coverage", "gini", "top_share", "novelty"]].tolist()
    assert found == pytest.approx(np.mean(measures, axis=0))


@pytest.fixture
def plain(tagnet, tmp_path):
    """Evaluate (user, item) pairs on a test file, beside some lists."""
    pairs = POSTS[["user", "doc"]].rename(columns={"doc": "item"})
    pairs[pairs.index % 4 > 0].to_csv(tmp_path / "train.csv", index=False)
    pairs[::4].to_csv(tmp_path / "test.csv", index=False)

    def call(lists, *flags):
        lists.to_csv(tmp_path / "lists.csv", index=False)
        return tagnet(
            *("evaluate", "--posts", tmp_path / "train.csv", "--out", tmp_path),
            *("--lists", f"mine={tmp_path / 'lists.csv'}", *flags),
        )

    return call


def test_plain_pairs_are_judged_by_user_and_only_and_exclude_apply(plain, tmp_path):
    (tmp_path / "only.csv").write_text("doc\n" + "".join(f"d{doc}\n" for doc in range(20)))
    (tmp_path / "exclude.csv").write_text("user,doc\n,d1\nu0,d2\n")
    answers = POSTS[::4].assign(rank=1)[["user", "doc", "rank"]]

    outcome = plain(
        answers,
        *("--test", tmp_path / "test.csv", "--methods", "popular,user k=3/5", "--cutoff", 20),
        *("--only", tmp_path / "only.csv", "--exclude", tmp_path / "exclude.csv"),
    )

    assert outcome.status == 0, outcome.err
    assert "need tags, and were left out: user." in outcome.out
    results = pd.read_csv(newest(tmp_path) / "results.csv").set_index("label")
    assert results.targets.to_dict() == {"popular": "library", "mine": "library"}
    assert results.loc["mine", ["recall_at", "ndcg_at", "best"]].tolist() == [1, 1, True]
    judged = pd.read_parquet(newest(tmp_path) / "targets").query("label == 'popular'")
    shown = judged.set_index("user").suggested.map(set)
    assert set().union(*shown) == {f"d{doc}" for doc in range(20)} - {"d1"}
    assert "d2" not in shown["u0"]


@pytest.mark.parametrize(
    ("columns", "flags", "message"),
    [
        ({}, [], "needs a column `rank` or `score`"),
        ({"rank": "first"}, [], "the rank is not a number"),
        ({"rank": 1}, [], "there are 3 splits, so it needs a column `split`"),
        ({"rank": 1, "user": "stranger"}, ["--splits", 1], "nothing new to any target of split 1"),
        ({"rank": 1}, ["--hide", "future"], "no post has one"),
    ],
)
def test_lists_or_cuts_that_cannot_be_judged_are_refused(plain, tmp_path, columns, flags, message):
    outcome = plain(POSTS[["user", "doc"]].assign(**columns), "--methods", "popular", *flags)

    assert outcome.status == 2
    assert message in outcome.err
    assert not list(tmp_path.glob("evaluations/*"))


def test_spark_frames_reach_a_function_and_private_posts_do_not(spark):
    posts = POSTS.assign(private=POSTS.index % 5 == 0)
    seen = []

    def echo(train, targets):
        seen.extend((row.user, row.doc) for row in train.collect())
        return targets.selectExpr("user", "tag", "'d49' as doc", "1 as rank")

    results = tagnet_spark.evaluate(
        spark.createDataFrame(posts),
        hide="2008-03-20",
        method="rp3beta",
        targets="first-post",
        lists={"echo": echo},
    )

    public = posts[~posts.private & (posts.time < "2008-03-20")]
    assert sorted(seen) == sorted(zip(public.user, public.doc, strict=True))
    assert {row.label: row.best for row in results.collect()} == {"rp3beta": True, "echo": False}


def test_a_cut_outside_the_posts_is_refused_with_their_dates(spark):
    with pytest.raises(InputError, match="from 2008-01-01 to 2008-04-"):
        tagnet_spark.evaluate(POSTS, hide="2020-01-01", method="popular")


def test_tags_are_judged_on_each_users_newest_post(spark, tmp_path):
    results = tagnet_spark.evaluate(POSTS, task="tags", cutoff=1, out=tmp_path)

    judged = pd.read_parquet(newest(tmp_path) / "targets").query("label == 'most-popular'")
    hidden = judged.merge(POSTS, on=["user", "doc"])
    assert hidden.set_index("user").time.to_dict() == POSTS.groupby("user").time.max().to_dict()
    assert hidden.hidden.map(list).tolist() == [[tag] for tag in hidden.tag]
    scores = results.set_index("label").map_at
    assert scores["most-popular"] == pytest.approx((hidden.tag == POSTS.tag.mode()[0]).mean())
    assert min(scores["tagnet"], scores["bll-mp"]) > scores["most-popular"]

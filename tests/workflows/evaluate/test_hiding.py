from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

from tagnet_spark.core.arrays import unpack
from tagnet_spark.corpus.names import rows_table
from tagnet_spark.corpus.rows import NO_TIME
from tagnet_spark.workflows.evaluate.hiding import choose, from_table, withhold
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tests.workflows.evaluate.tables import table_of

SETTINGS = EvaluateSettings()


def random_groups(users=40):
    rng = np.random.default_rng(0)
    return {
        (f"u{user}", tag): {f"d{doc}" for doc in rng.permutation(30)[: rng.integers(1, 10)]}
        for user in range(users)
        for tag in ("", "a", "b")
    }


def groups_of(named):
    groups = defaultdict(set)
    for row in rows_table(*named).to_pylist():
        groups[row["user"], row["tag"] or ""].add(row["doc"])
    return dict(groups)


def hide(groups, targets="group", seed=0):
    return groups_of(choose(from_table(table_of(groups)), targets, seed, SETTINGS))


def test_half_of_one_large_enough_group_per_user_is_hidden():
    groups = random_groups()

    hidden = hide(groups)

    eligible = {user for (user, tag), docs in groups.items() if tag and len(docs) >= 6}
    assert sorted(user for user, _ in hidden) == sorted(eligible)
    for key, docs in hidden.items():
        assert key[1]
        assert docs < groups[key]
        assert 3 <= len(docs) == len(groups[key]) // 2


def test_half_of_a_library_is_hidden_whether_tagged_or_not():
    groups = {("u", ""): "abc", ("u", "x"): "cde", ("u", "y"): "efg", ("v", "x"): "abcde"}

    seen = [hide(groups, "library", seed) for seed in range(20)]

    assert {(*hidden, len(hidden["u", ""])) for hidden in seen} == {(("u", ""), 3)}
    assert set().union(*(hidden["u", ""] for hidden in seen)) == set("abcdefg")


def test_a_users_split_depends_on_the_seed_and_not_on_other_users():
    groups = random_groups()
    whole = hide(groups)

    few = hide({key: docs for key, docs in groups.items() if key[0].endswith("3")})

    assert few
    assert few.items() <= whole.items()
    assert not hide(groups, seed=1).items() <= whole.items()


def test_groups_and_documents_are_drawn_evenly():
    hidden = hide({(f"u{user}", tag): "abcdef" for user in range(2000) for tag in "ab"})

    draws = Counter((tag, doc) for (_, tag), docs in hidden.items() for doc in docs)

    assert list(draws.values()) == pytest.approx([500] * 12, rel=0.15)


def test_the_newest_half_is_hidden_and_a_group_with_an_undated_post_is_no_target():
    shard = from_table(table_of({("u", "x"): "abcdef", ("v", "x"): "abcdef"}))
    times = np.array([5, 1, 6, 2, 3, 4, 1, 2, 3, 4, 5, NO_TIME])
    shard = shard._replace(rows=replace(shard.rows, time=times))

    hidden = choose(shard, "group", 0, EvaluateSettings(hide="newest"))

    assert groups_of(hidden) == {("u", "x"): {"a", "c", "f"}}


@pytest.mark.parametrize("hide", ["random", "newest"])
def test_an_empty_shard_has_no_target(hide):
    assert not len(choose(from_table(table_of({})), "group", 0, EvaluateSettings(hide=hide)).rows)


def test_a_hidden_post_leaves_all_its_owners_groups_and_nobody_elses():
    groups = {
        ("u", "x"): "abc",
        ("u", "y"): "ad",
        ("u", ""): "a",
        ("v", "x"): "a",
        ("w", "x"): "ab",
    }
    shard = from_table(table_of(groups))
    hidden = {("u", "x"): ["a", "unknown"], ("w", "unknown"): "b", ("unknown", "x"): "c"}

    rows, wanted = withhold(shard.rows, shard, from_table(table_of(hidden)))

    left = {("u", "x"): {"b", "c"}, ("u", "y"): {"d"}, ("v", "x"): {"a"}, ("w", "x"): {"a"}}
    assert groups_of((rows, shard.names)) == left
    assert np.array(unpack(wanted)).T.tolist() == [[0, 0], [2, -1]]

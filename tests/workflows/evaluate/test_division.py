import random
from collections import defaultdict
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from tagnet_spark.core.arrays import distinct, unpack
from tagnet_spark.corpus.names import Named, rows_table
from tagnet_spark.corpus.rows import NO_TIME
from tagnet_spark.store.summary import Targets
from tagnet_spark.workflows.evaluate.division import Period, Shard, hide_period
from tagnet_spark.workflows.evaluate.hiding import from_table, newest_posts
from tests.workflows.evaluate.tables import table_of

START, END = 50, 80


def shard_of(times, private=()):
    """From the time of each (user, tag, doc), and the private (user, doc) posts."""
    groups = defaultdict(list)
    for user, tag, doc in times:
        groups[user, tag].append(doc)
    named = from_table(table_of(groups))
    spelled = [(r["user"], r["tag"] or "", r["doc"]) for r in rows_table(*named).to_pylist()]
    rows = replace(named.rows, time=np.array([times[row] for row in spelled], np.int64))
    is_private = np.array([(user, doc) in private for user, _, doc in spelled], bool)
    return Shard(rows, Named(rows, named.names), distinct(rows.post[is_private]))


def triples(rows, names):
    return {(r["user"], r["tag"] or "", r["doc"]) for r in rows_table(rows, names).to_pylist()}


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_in_time_equals_its_plain_definition(seed):
    rng, times = random.Random(seed), {}
    for user in range(30):
        joined = rng.choice([0, 0, START, END])
        for _ in range(rng.randint(1, 25)):
            row = f"u{user}", rng.choice(["", "a", "b"]), f"d{rng.randrange(20)}"
            times[row] = joined + rng.random() * (100 - joined) // 1
    private = {(user, doc) for user, _, doc in times if rng.random() < 0.1}
    shard = shard_of(times, private)

    division = hide_period(shard, Period(START, END), get_args(Targets), 2)

    past = {row for row, time in times.items() if time < START}
    held, users = {(user, doc) for user, _, doc in past}, {user for user, _, _ in past}
    later = {row for row, time in times.items() if time < END and row[::2] not in held | private}
    hidden = {kind: triples(*named) for kind, named in division.answers.hidden.items()}
    assert triples(division.public, shard.named.names) == {r for r in past if r[::2] not in private}
    assert hidden["group"] == {
        row for row in later if row[1] and sum(old[:2] == row[:2] for old in past) >= 2
    }
    assert hidden["library"] == {(user, "", doc) for user, _, doc in later if user in users}
    assert hidden["newcomer"] == {(user, "", doc) for user, _, doc in later if user not in users}
    assert all(hidden.values())

    firsts = triples(*division.answers.first_posts)
    served = {user for user, _, _ in firsts}
    assert len(firsts) == len(served)
    assert hidden["first-post"] == {row for row in hidden["newcomer"] if row[0] in served} - firsts
    for user, _, doc in firsts:
        earliest = min(times[row] for row in later if row[0] == user)
        assert earliest == min(times[row] for row in later if row[::2] == (user, doc))
    kept_private = {row for row in past if row[::2] in private}
    assert triples(division.private, shard.named.names) == kept_private | firsts
    wanted = {row[:2] for kind in ("group", "library", "first-post") for row in hidden[kind]}
    user, tag = unpack(division.wanted)
    asked = triples(shard.rows.of(user, tag, np.zeros_like(user)), shard.named.names)
    assert {row[:2] for row in asked} == wanted


def test_an_undated_row_follows_its_post_and_an_undated_post_is_old():
    times = {("u", "a", "old"): NO_TIME, ("u", "a", "new"): NO_TIME, ("u", "b", "new"): 60}
    shard = shard_of(times)

    division = hide_period(shard, Period(START), ["group"], 1)

    assert triples(division.public, shard.named.names) == {("u", "a", "old")}
    assert triples(*division.answers.hidden["group"]) == {("u", "a", "new")}


def test_the_post_to_tag_is_the_newest_tagged_one_of_a_user_who_has_another():
    times = {("u", "a", "1"): 1, ("u", "a", "2"): 2, ("u", "b", "2"): 9, ("u", "", "3"): 3}
    times |= {("u", "a", "undated"): NO_TIME, ("v", "a", "1"): 1}

    assert triples(*newest_posts(shard_of(times).named, 0)) == {("u", "a", "2"), ("u", "b", "2")}

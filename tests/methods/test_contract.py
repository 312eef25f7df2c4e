"""What every method in the registry has to do. Each is run on the same few cleaned corpora."""

import csv
import random
from collections import defaultdict

import pytest

from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.methods.registry import METHODS, load_method
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs

TOP = 4
rng = random.Random(0)
DOCS, TAGS = [f"d{n}" for n in range(60)], ["ml", "bio", "art"]
PUBLIC = [(f"u{rng.randrange(24)}", rng.choice(DOCS), rng.choice(TAGS)) for _ in range(400)]
SECRETIVE = ["u3", "u11", "hermit"]
BANNED, ONLY = set(DOCS[:5]), set(DOCS[:50])
EXCLUDED = {(f"u{n}", doc) for n in range(0, 24, 3) for doc in rng.sample(DOCS, 15)}


def private_posts(seed):
    """Some of their documents and tags are known to nobody else."""
    rng = random.Random(seed)
    return [
        (user, doc, rng.choice(["ml", "ml", f"a-secret-{seed}"]))
        for user in SECRETIVE
        for doc in [*rng.sample(DOCS, 8), f"c-secret-{seed}"]
    ]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


@pytest.fixture(scope="module")
def corpora(spark, tmp_path_factory):
    """The same public posts, with other private ones, in another order and in more shards."""

    def cleaned(cluster, seed, block_rows):
        folder = tmp_path_factory.mktemp("contract")
        posts = [(*post, "false") for post in PUBLIC] + [(*p, "true") for p in private_posts(seed)]
        random.Random(seed).shuffle(posts)
        excluded = [*EXCLUDED, *(("", doc) for doc in BANNED)]
        inputs = Inputs(
            write(folder / "posts.csv", ["user", "doc", "tag", "private"], posts),
            only=write(folder / "only.csv", ["doc"], zip(ONLY)),
            exclude=write(folder / "exclude.csv", ["user", "doc"], excluded),
        )
        settings = Settings(block_rows=block_rows)
        return inputs.read(cluster, settings).clean(settings, cluster.progress).corpora

    with Cluster(spark) as cluster:
        yield cleaned(cluster, 0, 10**6), cleaned(cluster, 1, 150)


@pytest.fixture(scope="module", params=METHODS)
def made(request, corpora):
    def lists(corpus):
        settings = Settings(method=request.param, top=TOP, k=5)
        found = defaultdict(list)
        for table in load_method(request.param).recommend(corpus, settings).tables.collect():
            for row in table.to_pylist():
                found[row.pop("user"), row.pop("tag")].append(row)
        return found

    return [lists(corpus) for corpus in corpora]


def test_lists_are_ranked_from_one_and_mostly_full(made):
    for rows in made[0].values():
        assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
        assert len({row["doc"] for row in rows}) == len(rows) <= TOP
        scores = [row["score"] for row in rows]
        assert scores == sorted(scores, reverse=True)
    assert sum(len(rows) == TOP for rows in made[0].values()) > 0.8 * len(made[0]) > 15


def test_nothing_held_or_ruled_out_is_suggested(made):
    suggested = {(user, row["doc"]) for (user, _), rows in made[0].items() for row in rows}
    assert not suggested & {post[:2] for post in PUBLIC + private_posts(0)}
    assert not suggested & EXCLUDED
    assert {doc for _, doc in suggested} <= ONLY - BANNED


def test_private_posts_row_order_and_shards_change_no_other_users_list(made):
    first, second = ({k: v for k, v in lists.items() if k[0] not in SECRETIVE} for lists in made)
    assert first == second


def test_private_posts_inform_their_owners_lists(made):
    first, second = ({k: v for k, v in lists.items() if k[0] == "hermit"} for lists in made)
    assert first
    assert first != second


def test_no_other_user_is_named(made):
    rows = [row for rows in made[0].values() for row in rows]
    assert {(row.get("via_user"), row.get("via_tag")) for row in rows} == {(None, None)}

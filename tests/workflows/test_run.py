import bz2
import random
from collections import Counter

import pyarrow.parquet as pq
import pytest

from tests import oracle
from tests.corpora import (
    assert_same_lists,
    dump_text,
    latest,
    manifest_of,
    published,
    published_lists,
    random_posts,
    write_linkouts,
    write_posts,
)

SHARED_PAIR = [(user, doc, "x") for user in "ab" for doc in "12"]


def assert_run_equals_oracle(out, text, linked, method, k, top):
    read = oracle.read_dump(text)
    kept = oracle.without_spam(read, linked)
    stages = [read, kept, oracle.own_tags(kept), oracle.prune(oracle.own_tags(kept))]
    manifest = manifest_of(out)
    assert list(manifest["counts"].values()) == list(map(oracle.counts, stages))
    per_tag = Counter(Counter(tag for _, tag in {row[1:] for row in kept}).values())
    assert manifest["papers_per"]["spam_removed"]["tag"] == {str(n): c for n, c in per_tag.items()}
    clean = [(row["user"], row["doc"], row["tag"]) for row in published(out, "clean")]
    assert sorted(clean) == sorted(stages[-1])
    assert_same_lists(published_lists(out), oracle.lists(stages[-1], kept, method, k, top))


@pytest.mark.parametrize(("method", "block_rows"), [("tag", 10**6), ("tag", 250), ("user", 400)])
def test_a_random_corpus_equals_the_oracle(tagnet, tmp_path, method, block_rows):
    posts = random_posts(seed=block_rows)
    linked = {doc for _, doc, _ in posts if int(doc) % 7}
    random.Random(1).shuffle(posts)

    outcome = tagnet(
        *("run", "--posts", write_posts(tmp_path / "current", posts), "--out", tmp_path / "out"),
        *("--linkouts", write_linkouts(tmp_path / "linkouts", [*linked, *linked, "unposted"])),
        *("--method", method, "--k", 4, "--top", 7, "--block-rows", block_rows),
    )

    assert outcome.status == 0, outcome.err
    assert_run_equals_oracle(tmp_path / "out", dump_text(posts), linked, method, 4, 7)
    schema = pq.read_table(latest(tmp_path / "out") / "recommendations").schema
    assert [(field.name, str(field.type)) for field in schema] == [
        *[("user", "string"), ("tag", "string"), ("rank", "int32")],
        *[("doc", "string"), ("score", "double")],
    ]


@pytest.mark.parametrize("method", ["tag", "user"])
def test_a_real_corpus_equals_the_oracle(tagnet, tmp_path, shared_data, method):
    posts, linkouts = (
        shared_data / "splits/movielens" / name for name in ("current.bz2", "linkouts.bz2")
    )

    tagnet("run", "--posts", posts, "--linkouts", linkouts, "--out", tmp_path, "--method", method)

    text, links = (bz2.decompress(path.read_bytes()).decode() for path in (posts, linkouts))
    linked = {line.partition("|")[0] for line in links.splitlines()}
    assert_run_equals_oracle(tmp_path, text, linked, method, 12, 20)


@pytest.mark.parametrize(("links", "block_rows"), [(400, 10**6), (30, 40)])
def test_a_chain_is_pruned_to_its_end(tagnet, tmp_path, links, block_rows):
    chain = [(f"u{link}", 10 + link + step, "x") for link in range(links) for step in (0, 1)]
    posts = write_posts(tmp_path / "current", chain + SHARED_PAIR)

    outcome = tagnet(
        "run", "--posts", posts, "--out", tmp_path, "--method", "tag", "--block-rows", block_rows
    )

    assert manifest_of(tmp_path)["pruning_rounds"] == list(range(2 * links + 4, 3, -4))
    assert {row["user"] for row in published(tmp_path, "clean")} == {"a", "b"}
    assert published(tmp_path) == []
    assert "Spam removal was skipped" in outcome.out
    assert "No list has a suggestion" in outcome.out


def test_bad_input_leaves_the_published_run_alone(tagnet, tmp_path):
    out, posts = tmp_path / "out", random_posts(0)
    good = write_posts(tmp_path / "good", posts)
    linkouts = write_linkouts(tmp_path / "linkouts", ["other"])
    (tmp_path / "ragged").write_text(dump_text(posts) + "7|someone\n")
    write_posts(tmp_path / "singlets", [("a", "1", "x"), ("a", "2", "x"), ("b", "3", "x")])
    assert tagnet("run", "--posts", good, "--out", out, "--method", "user").status == 0
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    for flags, cause in [
        (["--posts", tmp_path / "missing"], "missing: no such file"),
        (["--posts", linkouts, "--linkouts", good], "swapped"),
        (["--posts", tmp_path / "ragged"], "line 901"),
        (["--posts", tmp_path / "singlets"], "singlets: nothing is left after cleaning"),
        (["--posts", good, "--linkouts", linkouts], "spam removal dropped all"),
        (["--posts", good, "--automatic-tags", "("], "--automatic-tags"),
        (["--posts", tmp_path / "singlets", "--max-group", 1], "'a' has 2 documents under"),
    ]:
        outcome = tagnet("run", *flags, "--out", out)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err

    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert len(list((out / "runs").iterdir())) == 1


def test_a_settings_file_with_decomposed_accents_still_matches_tags(tagnet, tmp_path):
    posts = write_posts(tmp_path / "current", [*SHARED_PAIR, ("a", "1", "import\u00e9")])
    config = tmp_path / "settings.toml"
    config.write_text('method = "tag"\r\nautomatic_tags = "importe\u0301"', encoding="utf-8-sig")

    tagnet("run", "--posts", posts, "--out", tmp_path, "--config", config)

    assert manifest_of(tmp_path)["counts"]["automatic_tags_removed"]["tags"] == 1


def test_tolerated_rows_are_counted_and_saved(tagnet, tmp_path):
    posts = tmp_path / "current"
    posts.write_text(dump_text(random_posts(0)) + "7|someone\n")

    outcome = tagnet(
        "run", "--posts", posts, "--out", tmp_path, "--method", "user", "--max-malformed", 0.01
    )

    assert "malformed rows skipped: 1" in outcome.out
    assert manifest_of(tmp_path)["inputs"]["posts"]["malformed"] == 1
    [saved] = published(tmp_path, "malformed/posts")
    assert (saved["line"], saved["text"]) == (901, "7|someone")


def test_only_and_exclude_apply_before_the_cut_and_are_not_spam(tagnet, tmp_path):
    def lists(*flags):
        outcome = tagnet("run", "--posts", posts, "--out", tmp_path, "--method", "user", *flags)
        assert outcome.status == 0, outcome.err
        return published_lists(tmp_path), manifest_of(tmp_path)["counts"]

    posts = write_posts(tmp_path / "current", random_posts(0))
    whole, counts = lists("--top", 1000)
    (user, _), [(first, _), (second, _), *_] = min(whole.items())
    allowed = {first, second, *map(str, range(0, 120, 2))}
    (tmp_path / "only.csv").write_text("\n".join(["doc", *allowed]))
    (tmp_path / "exclude.csv").write_text(f"doc,user\n{first},\n{second},{user}\n", "utf-8")

    found = lists(
        "--top", 3, "--only", tmp_path / "only.csv", "--exclude", tmp_path / "exclude.csv"
    )

    def offered(owner):
        return allowed - {first} - ({second} if owner == user else set())

    expected = {key: [e for e in whole[key] if e[0] in offered(key[0])][:3] for key in whole}
    assert found == (expected, counts)


def test_plain_pairs_get_the_lists_of_whole_libraries(tagnet, tmp_path):
    pairs = {(user, doc) for user, doc, _ in random_posts(2)}
    posts = tmp_path / "pairs.csv"
    posts.write_text("user,item\n" + "".join(f"{user},{doc}\n" for user, doc in pairs), "utf-8")
    outcome = tagnet("run", "--posts", posts, "--out", tmp_path, "--method", "user")
    assert outcome.status == 0, outcome.err
    rows = {(*pair, "") for pair in pairs}
    assert_same_lists(published_lists(tmp_path), oracle.lists(rows, rows, "user", 12, 20))


def test_the_title_of_a_private_post_is_suggested_to_nobody(tagnet, tmp_path):
    posts, titles = tmp_path / "posts.csv", tmp_path / "titles.csv"
    rows = ["a,1,t,no", "a,2,t,no", "b,1,t,no", "b,3,t,no", "b,diary,t,yes"]
    posts.write_text("\n".join(["user,doc,tag,private", *rows]))
    titles.write_text("doc,title\n" + "".join(f"{doc},jazz {doc}\n" for doc in [*"123", "diary"]))
    outcome = tagnet("run", "--posts", posts, "--titles", titles, "--out", tmp_path)
    assert "since they may be private" in outcome.out
    assert {row["doc"] for row in published(tmp_path) if row["user"] == "a"} == {"3"}

import random

from tests.corpora import published, published_lists, random_posts, write_posts


def run(tagnet, folder, posts, *flags):
    folder.mkdir()
    dump = write_posts(folder / "current", posts)
    outcome = tagnet("run", "--posts", dump, "--out", folder / "out", *flags)
    assert outcome.status == 0, outcome.err
    return folder / "out"


def test_lists_are_the_same_for_any_row_order_and_block_size(tagnet, tmp_path):
    posts = random_posts(0, users=35, rows=1200)
    shuffled = random.Random(0).sample(posts, len(posts))
    first = published(run(tagnet, tmp_path / "a", posts))
    second = published(run(tagnet, tmp_path / "b", shuffled, "--block-rows", 400))
    assert first
    assert sorted(first, key=str) == sorted(second, key=str)


def test_groups_that_pruning_drops_get_lists_and_so_does_every_user(tagnet, tmp_path):
    posts = [("ann", doc, "x") for doc in "abc"] + [("bob", doc, "x") for doc in "ad"]
    posts, columns = [*posts, ("cy", "f", "no-tag")], ("--columns", "doc,user,time,tag")
    lists = published_lists(run(tagnet, tmp_path / "a", posts, *columns))
    assert lists.keys() == {("ann", "x"), ("ann", None), ("bob", None), ("cy", None)}
    assert [doc for doc, _ in lists["ann", "x"]] == ["d", "f"]
    assert ("bob", "x") in published_lists(
        run(tagnet, tmp_path / "b", posts, "--min-group", 2, *columns)
    )

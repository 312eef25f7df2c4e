"""Whatever a private post's document or tag is, nothing that anyone else is given changes."""

import random

import pandas as pd

from tagnet_spark import Suggester
from tests.corpora import published, random_posts

PUBLIC = [(*post, False) for post in random_posts(5, users=20, rows=500)]
OWNERS = ("ü1", "hermit")
DOCS = [*map(str, range(0, 120, 7)), "!first", "5secret", "~last"]
TAGS = ["ml", "bio", "", "a secret", "zz secret"]


def test_no_other_users_output_changes(tagnet, tmp_path):
    seen = []
    for seed in range(2):
        rng, out = random.Random(seed), tmp_path / str(seed)
        private = [(user, rng.choice(DOCS), rng.choice(TAGS), True) for user in OWNERS * 15]
        private += [("hermit", doc, f"secret {seed}", True) for doc in ("1", "2", f"secret {seed}")]
        posts = pd.DataFrame(PUBLIC + private, columns=["user", "doc", "tag", "private"])
        posts.to_csv(file := tmp_path / f"{seed}.csv", index=False)
        flags = "--with", "related,people", "--name-neighbours"
        assert tagnet("run", "--posts", file, "--out", out, *flags).status == 0

        suggester, lists = Suggester(out), published(out)
        tables = [published(out, name) for name in ("popular", "related", "people", "clean")]
        others = [
            [row for row in rows if row.get("user") not in OWNERS] for rows in (lists, *tables)
        ]
        questions = [{"tag": "secret 0"}, {"docs": ["secret 0", "3"]}, {"only": ["secret 0", "3"]}]
        answers = [suggester.suggest(user=user, **q) for user in (None, "ü2") for q in questions]
        assert all(others)
        seen.append(([sorted(rows, key=str) for rows in others], answers))

        own = [row for row in lists if (row["user"], row["tag"]) == ("hermit", f"secret {seed}")]
        answer = suggester.suggest(user="hermit", tag=f"secret {seed}")
        assert [row["doc"] for row in answer.suggestions] == [row["doc"] for row in own] != []
        assert not {(row["user"], row["doc"]) for row in lists} & {post[:2] for post in private}
    assert seen[0] == seen[1]

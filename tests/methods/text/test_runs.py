"""Two nights of a small site with titles and the real encoder."""

import csv

import pyarrow.parquet as pq

from tagnet_spark import Suggester

TITLES = {
    "ml1": "Machine learning for protein folding",
    "ml2": "A tutorial on machine learning",
    "ml3": "Kernel methods in machine learning",
    "jazz1": "A history of jazz piano",
    "jazz2": "Jazz guitar chords",
    "jazz3": "Listening to jazz",
    "new-ml": "Scaling up machine learning",
    "new-jazz": "Early jazz in New Orleans",
    "new-zh": "中国古代历史",
    "new-dog": "How to train your puppy",
    "spam": "Cheap machine learning pills",
}


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def docs(answer):
    return [row["doc"] for row in answer.suggestions]


def test_unsaved_documents_are_found_and_only_new_text_is_encoded(tagnet, encoder, tmp_path):
    posts = [
        (f"{topic}-{user}", f"{topic}{doc}", tag)
        for topic, tag in (("ml", "machine-learning"), ("jazz", "jazz"))
        for user in range(3)
        for doc in (1, 2, 3)
    ]
    out, titles = tmp_path / "out", tmp_path / "titles.csv"
    spam = write(tmp_path / "exclude.csv", ["doc"], [["spam"]])

    def night(rows, texts):
        done = tagnet(
            *("nightly", "--posts", write(tmp_path / "posts.csv", ["user", "doc", "tag"], rows)),
            *("--titles", write(titles, ["doc", "title"], texts.items()), "--exclude", spam),
            *("--text-model", encoder.address, "--out", out),
        )
        assert done.status == 0, done.err
        return done.out + done.err

    assert "Encoded 10 texts" in night(posts, TITLES)
    changed = TITLES | {"a-new-one": "Baking sourdough bread"}
    said = night([*posts, ("ml-0", "ml1", "mine")], changed)
    assert "Encoded 1 texts, and kept the vectors of 10" in said

    suggester = Suggester(out)
    lists = pq.read_table(suggester.run.recommendations.path).to_pylist()
    firsts = {(row["user"], row["tag"]): row for row in lists if row["rank"] == 1}
    assert firsts["jazz-1", "jazz"]["doc"] == "new-jazz"
    assert firsts["jazz-1", "jazz"]["because_doc"].startswith("jazz")
    assert "new-ml" in docs(suggester.suggest(user="ml-1", top=2))
    assert "spam" not in {row["doc"] for row in lists}

    assert docs(suggester.suggest(text="dog obedience", top=1)) == ["new-dog"]
    assert docs(suggester.suggest(text="历史", top=1)) == ["new-zh"]
    assert docs(suggester.suggest(text="jazz", user="jazz-0", top=1)) == ["new-jazz"]
    assert docs(suggester.suggest(tag="machine-learning", top=4))[3] == "new-ml"
    by_words = suggester.suggest(tag="sourdough-bread", top=2)
    assert (docs(by_words)[0], by_words.fallback) == ("a-new-one", "tag_words")

    assert suggester.suggest_tags("new-jazz").suggestions[0]["tag"] == "jazz"
    assert suggester.suggest_tags("?", text="More jazz").suggestions[0]["tag"] == "jazz"
    assert "mine" in tagnet("suggest-tags", out, "--doc", "ml1", "--user", "ml-0").out
    assert "mine" not in tagnet("suggest-tags", out, "--doc", "ml1", "--user", "ml-1").out

import json
import random
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

from tagnet_spark import InputError, Suggester
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.store.runs import Runs
from tagnet_spark.workflows import run as pipeline
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs
from tests.corpora import latest, published, random_posts, write_posts

POSTS = [*random_posts(1, users=40, docs=400, rows=1500), ("ü1", "a,b", "bio")]
POSTS += [(user, doc, "rare") for user in ("ü2", "ü3") for doc in ("300", "301")]


@pytest.fixture(scope="module")
def out(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suggest")
    inputs, out = Inputs(str(write_posts(folder / "current", POSTS))), folder / "out"
    pipeline.run(lambda: Cluster(spark), inputs, Runs.at(str(out)), Settings(), Progress())
    return out


def test_an_existing_group_and_owner_get_exactly_the_published_list(out):
    assert list((latest(out) / "model").glob("ranker.networks.*"))
    lists, suggester = defaultdict(list), Suggester(out)
    for row in published(out):
        lists[row.pop("user"), row.pop("tag")].append(row)
    assert {tag is None for _, tag in lists} == {True, False}
    for (user, tag), rows in lists.items():
        docs = [
            doc
            for owner, doc, name in POSTS
            if owner == user and tag in (None, name.strip().casefold())
        ]
        assert suggester.suggest(docs, tag=tag, user=user) == (rows, [], False, False, None)
        assert suggester.suggest(tag=tag, user=user).suggestions == rows


def test_what_is_unknown_is_named_and_changes_nothing(out):
    suggester = Suggester(out)
    plain = suggester.suggest(["1", "2"])
    assert len({row["doc"] for row in plain.suggestions} - {"1", "2"}) == 20
    odd = suggester.suggest(["2", "nil", "1", "1", "~"], tag="unheard of")
    assert odd == (plain.suggestions, ["nil", "~"], True, False, None)
    assert suggester.suggest(["1", "2"], tag=" BIO").suggestions != plain.suggestions


def docs_of(answer):
    return [row["doc"] for row in answer.suggestions]


def most_saved(tag=None):
    """All posts have one time, so recent popularity is a plain count."""
    posts = {(user, doc) for user, doc, name in POSTS if tag in (None, name)}
    counts = Counter(doc for _, doc in posts)
    return sorted(counts, key=lambda doc: (-counts[doc], doc))


@pytest.mark.parametrize(
    "question", [{}, {"docs": []}, {"docs": ["nil"]}, {"user": "eve"}, {"user": 7, "tag": "nil"}]
)
def test_with_nothing_to_go_on_the_answer_is_what_is_popular(out, question):
    answer = Suggester(out).suggest(**question)
    assert (docs_of(answer), answer.fallback) == (most_saved()[:20], "popular")
    assert (answer.unknown_user, answer.unknown_tag) == ("user" in question, "tag" in question)


def test_a_tag_alone_gets_its_popular_documents_and_then_the_others(out):
    answer, tagged = Suggester(out).suggest(["nil"], tag="bio", top=9999), most_saved("bio")
    assert answer.fallback == "popular_in_tag"
    assert docs_of(answer) == tagged + [doc for doc in most_saved() if doc not in tagged]
    scores = [row["score"] for row in answer.suggestions]
    assert scores == sorted(scores, reverse=True)


def test_a_known_user_is_answered_from_their_library_whatever_else_is_unknown(out):
    suggester, library = Suggester(out), {doc for user, doc, _ in POSTS if user == "ü1"}
    overall, group = suggester.suggest(user="ü1"), suggester.suggest(user="ü1", tag="bio")
    for question, fallback, same in (
        ({"tag": "nil"}, "library", overall),
        ({"docs": ["nil"]}, "library", overall),
        ({"docs": ["nil"], "tag": "bio"}, "group", group),
    ):
        answer = suggester.suggest(user="ü1", **question)
        assert (answer.fallback, answer.suggestions) == (fallback, same.suggestions)
    answer = suggester.suggest(user="ü1", tag="rare")
    assert answer.fallback == "library_and_tag"
    assert set(docs_of(answer)[:5]) >= set(most_saved("rare")) - library != set()
    assert len(set(docs_of(answer)) - library) == 20


@pytest.mark.parametrize("question", [{}, {"tag": "bio"}, {"docs": [1, 2.0]}, {"user": "ü2"}])
def test_only_and_exclude_apply_before_the_cut_and_to_that_call_alone(out, question):
    suggester = Suggester(out)
    plain, whole = suggester.suggest(**question), docs_of(suggester.suggest(**question, top=999))
    assert docs_of(suggester.suggest(**question, exclude=whole[:7])) == whole[7:27]
    narrow = suggester.suggest(**question, only=[*whole[-25:], "nil"], exclude=whole[-5:])
    assert sorted(docs_of(narrow)) == sorted(whole[-25:-5])
    assert not suggester.suggest(**question, only=[]).suggestions
    assert suggester.suggest(**question) == plain
    assert not plain.unknown_docs


def test_neighbours_are_named_only_on_request(out):
    for asked in (None, True):
        rows = Suggester(out, name_neighbours=asked).suggest(["1", "2"]).suggestions
        assert any(row["via_user"] or row["via_tag"] for row in rows) == bool(asked)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"docs": "12"}, "docs must be a list of ids"),
        ({"exclude": 12}, "exclude must be a list of ids"),
        ({"top": 0}, "at least 1"),
    ],
)
def test_a_bad_question_gets_its_cause(out, arguments, message):
    with pytest.raises(InputError, match=message):
        Suggester(out).suggest(**arguments)


def test_any_overwritten_or_missing_file_of_the_model_is_named(out, tmp_path):
    copy, rng = shutil.copytree(out, tmp_path / "out"), random.Random(0)
    for file in [*(latest(copy) / "model").iterdir(), latest(copy) / "_checksums/model.json"]:
        content = file.read_bytes()
        at = rng.randrange(len(content))
        file.write_bytes(content[:at] + bytes([content[at] ^ 0x80]) + content[at + 1 :])
        for _ in ("overwritten", "missing"):
            with pytest.raises(InputError, match=f"{file.name}: missing or damaged"):
                Suggester(copy)
            file.unlink(missing_ok=True)
        file.write_bytes(content)


def test_an_open_model_notices_a_write_and_outlives_its_run(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "out")
    suggester, file = Suggester(copy), latest(copy) / "model/ranker.indexed.holders.user.npy"
    answer, content = suggester.suggest(["1"]), file.read_bytes()
    file.write_bytes(content[:200])
    with pytest.raises(InputError, match=file.name):
        suggester.suggest(["1"])
    file.write_bytes(content)
    assert suggester.suggest(["1"]) == answer
    shutil.rmtree(copy)
    assert suggester.suggest(["1"]) == answer


def test_another_methods_run_is_refused(out, tmp_path):
    file = latest(shutil.copytree(out, tmp_path / "out")) / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"settings": {"method": "tag"}}))
    with pytest.raises(InputError, match="needs --method ranker"):
        Suggester(tmp_path / "out")


def test_the_command_prints_a_list_with_reasons_and_never_loads_spark(out):
    script = (
        "import sys; from tagnet_spark.cli.main import main; "
        "sys.exit(main(sys.argv[1:]) or 'pyspark' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "suggest", out, "--docs", '1, "a,b",nil', "--top", "2"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "left out: nil\n" in printed
    assert printed.count("because of") == 2
    for row in Suggester(out).suggest(["1", "a,b"], top=2).suggestions:
        assert f"  {row['doc']}\n" in printed


def test_the_command_reads_only_and_exclude_from_tables(out, tagnet, tmp_path):
    first, second, third, *_ = docs_of(Suggester(out).suggest(user="ü2"))
    (tmp_path / "only.csv").write_text(f"doc\n{first}\n{second}\n{third}\n")
    rows = f"doc,user\n{first},\n{second},ü2\n{third},ü3\n"
    (tmp_path / "exclude.csv").write_text(rows, encoding="utf-8")
    flags = "--only", tmp_path / "only.csv", "--exclude", tmp_path / "exclude.csv"
    printed = tagnet("suggest", out, "--user", "ü2", "--tag", "nil", *flags).out
    assert "Falling back on the user's whole library" in printed
    assert re.findall(r"(?m)^ +\d+\. +\S+ +(\S+)", printed) == [third]

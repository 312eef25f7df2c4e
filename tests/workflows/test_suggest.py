import json
import shutil
import subprocess
import sys
from collections import defaultdict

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


@pytest.fixture(scope="module")
def out(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suggest")
    inputs, out = Inputs(str(write_posts(folder / "current", POSTS))), folder / "out"
    pipeline.run(lambda: Cluster(spark), inputs, Runs.at(str(out)), Settings(), Progress())
    return out


def test_an_existing_group_and_owner_get_exactly_the_published_list(out):
    assert list((latest(out) / "model").glob("ranker.for_groups.*"))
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
        assert suggester.suggest(docs, tag=tag, user=user) == (rows, [], False)
        assert suggester.suggest(tag=tag, user=user).suggestions == rows


def test_what_is_unknown_is_named_and_changes_nothing(out):
    suggester = Suggester(out)
    plain = suggester.suggest(["1", "2"])
    assert len({row["doc"] for row in plain.suggestions} - {"1", "2"}) == 20
    odd = suggester.suggest(["2", "nil", "1", "1", "~"], tag="unheard of")
    assert odd == (plain.suggestions, ["nil", "~"], True)
    assert suggester.suggest(["1", "2"], tag=" BIO").suggestions != plain.suggestions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give some documents"),
        ({"docs": []}, "no documents"),
        ({"docs": "12"}, "a list of ids"),
        ({"docs": ["x", "y"]}, "none of these documents: x, y"),
        ({"docs": ["1"], "user": "eve"}, "no user 'eve'"),
        ({"user": "ü1", "tag": "nil"}, "no group with tag 'nil'"),
        ({"docs": ["1"], "top": 0}, "at least 1"),
    ],
)
def test_a_bad_question_gets_its_cause(out, arguments, message):
    with pytest.raises(InputError, match=message):
        Suggester(out).suggest(**arguments)


def rewrite(file, change):
    file.write_text(json.dumps(json.loads(file.read_text()) | change))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: (run / "model/doc.arrow").unlink(), "missing or damaged"),
        (lambda run: (run / "model/ranker.indexed.popular.npy").write_bytes(b""), "damaged"),
        (lambda run: rewrite(run / "model/model.json", {"format_version": 0}), "another version"),
        (
            lambda run: rewrite(run / "manifest.json", {"settings": {"method": "tag"}}),
            "needs --method ranker",
        ),
    ],
)
def test_a_run_without_a_sound_model_is_refused(out, tmp_path, damage, message):
    copy = shutil.copytree(out, tmp_path / "out")
    damage(latest(copy))
    with pytest.raises(InputError, match=message):
        Suggester(copy)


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

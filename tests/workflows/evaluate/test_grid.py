from pathlib import Path

import pytest

from tagnet_spark.cli.main import main
from tagnet_spark.core.settings import load_settings
from tagnet_spark.workflows.evaluate.grid import cells_of, expand
from tagnet_spark.workflows.settings import Settings

MANY = "/".join(map(str, range(1, 40)))


def test_an_entry_expands_to_every_combination_over_the_common_settings():
    variants = expand(Settings(methods=["tag", "walk k=5/8 steps=2/3", " tag "], k=7, z=4))

    assert [(label, one.k, one.steps) for label, one in variants.items()] == [
        ("tag", 7, 2),
        ("walk k=5 steps=2", 5, 2),
        ("walk k=5 steps=3", 5, 3),
        ("walk k=8 steps=2", 8, 2),
        ("walk k=8 steps=3", 8, 3),
    ]
    assert {one.z for one in variants.values()} == {4}


def test_a_method_whose_lists_have_no_end_is_asked_for_the_largest_cutoff():
    assert expand(Settings(methods=["popular"], cutoff=[10, 300, 20]))["popular"].top == 300


def test_the_preset_has_the_papers_experiments():
    settings = load_settings(Settings, Path(__file__).parents[3] / "conf/paper.toml", {})
    variants = expand(settings)
    cells = cells_of({label: one.method for label, one in variants.items()}, settings.targets, [9])

    found = {(cell.targets, cell.method, variants[cell.label].k) for cell in cells}
    methods = [("library", "user"), *(("group", m) for m in ("tag", "hybrid", "mutual", "walk"))]
    assert found >= {(*method, k) for method in methods for k in (5, 8, 12)}
    assert {method for targets, method, _ in found if targets == "library"} == {"user"}
    assert {one.steps for one in variants.values() if one.method == "walk"} == {2, 3}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--methods", "wlak"], "--methods 'wlak': method: should be"),
        (["--methods", "tag,"], "--methods '': method: should be"),
        (["--methods", "tag k=0/5"], "--methods 'tag k=0/5': k: should be greater"),
        (["--methods", "tag 5"], "expected NAME=A/B/C"),
        (["--methods", "tag delimiter=;"], "`tag` ignores delimiter"),
        (["--methods", "tag steps=2/3"], "`tag` ignores steps here; its grid can vary k"),
        (["--methods", "ranker k=5/8"], "`ranker` ignores k"),
        (["--methods", f"walk k={MANY} z={MANY}"], "more than 1,000 cells"),
        (["--methods", "tag", "--targets", "library"], "needs a method that makes a list per user"),
        (["--splits", "0"], "--splits: should be greater"),
        (["--steps", "0"], "--steps: should be greater"),
        (["--mutual-threshold", "1.5"], "--mutual-threshold: should be less"),
        (["--hide", "2008"], "--hide: should be random, newest, future or a date"),
        (["--hide", "future", "--test", "absent"], "give only one"),
        (["--targets", "newcomer"], "needs a cut in time"),
        (["--cutoff", "10,0"], "--cutoff: should be greater"),
        (["--lists", "mine.csv"], "expected NAME=FILE"),
        (["--lists", "ranker=mine.csv"], "a method has that name"),
        (["--top", "10"], "--cutoff"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_input_is_read(capsys, flags, message):
    assert main(["evaluate", "--posts", "absent", "--out", "absent", *flags]) == 2
    assert message in capsys.readouterr().err

import subprocess
import sys

import pytest

from tagnet_spark.cli.main import main
from tagnet_spark.core.settings import load_settings
from tagnet_spark.workflows.settings import Settings
from tests.corpora import write_linkouts, write_posts

RUN = ["run", "--posts", "p", "--out", "o"]


def test_flags_are_checked_without_the_heavy_libraries():
    script = f"from tagnet_spark.cli.main import *; main({[*RUN, '--k', '0']}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "--k: should be greater than or equal to 1" in done.stderr
    assert "pydantic" in done.stdout.split()
    assert not {"numpy", "pyarrow", "pyspark"} & set(done.stdout.split())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"methd = 'tag'", "methd: no such setting; did you mean method?"),
        (b"top = 'many'", "top: should be a valid integer"),
        (b"k = ", "not valid TOML"),
        (b"automatic_tags = 'caf\xe9'", "not UTF-8 at byte 21"),
    ],
)
def test_a_bad_settings_file(tmp_path, capsys, content, cause):
    (tmp_path / "my.toml").write_bytes(content)
    assert main([*RUN, "--config", str(tmp_path / "my.toml")]) == 2
    assert f"my.toml: {cause}" in capsys.readouterr().err


def test_flags_override_a_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "my.toml").write_bytes(b"\xef\xbb\xbfk = 5\r\ntop = 7\r\n")
    settings = load_settings(Settings, tmp_path / "my.toml", {"top": "9"})
    assert (settings.k, settings.top) == (5, 9)


def test_show(tagnet, tmp_path):
    tag = "[red]café\x1b[2j"
    held = {"007": "12", "b": "123", "c": "23"}
    posts = [(user, doc, tag) for user, docs in held.items() for doc in docs]
    tagnet(
        *("run", "--posts", write_posts(tmp_path / "current", posts), "--method", "tag"),
        *("--linkouts", write_linkouts(tmp_path / "linkouts", "123"), "--out", tmp_path),
    )

    shown = tagnet("show", tmp_path, "--user", "007", "--tag", f" {tag.upper()}").out

    assert shown.splitlines()[0] == r"For user 007, tag [red]café\x1b[2j"
    assert shown.splitlines()[1].split() == ["1.", "1.316", "3", "https://doi.org/10.5555/3"]
    assert "user '7' has no list" in tagnet("show", tmp_path, "--user", "7").err
    assert "try [red]" in tagnet("show", tmp_path, "--user", "007", "--tag", "x").err
    assert "no published run" in tagnet("show", tmp_path / "none", "--user", "7").err

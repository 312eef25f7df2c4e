"""The commands and programs in the docs are run, page by page, in a folder that holds the demo.

Each line of an `output` block has to be printed by the commands above it.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tagnet_spark.core.settings import flag_of
from tagnet_spark.workflows.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|output)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="session")
def demo_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("docs") / "demo"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_a_page_runs(page, tagnet, spark, demo_cache, tmp_path, monkeypatch, request):
    blocks = BLOCK.findall(page.read_text())
    work = tmp_path / "work"
    if any("../shared/data" in code for _, code in blocks):
        (tmp_path / "shared").symlink_to(request.getfixturevalue("shared_data").parent)
    if not demo_cache.exists():
        assert tagnet("demo", "--out", demo_cache).status == 0
    shutil.copytree(demo_cache, work / "demo")
    shutil.copytree(ROOT / "conf", work / "conf")
    monkeypatch.chdir(work)
    if any("$DATABASE" in code for _, code in blocks):
        monkeypatch.setenv("DATABASE", f"{request.getfixturevalue('postgres')}/postgres")
    names, printed = {}, ""
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif language == "sh":
            printed = "".join(run_commands(code, tagnet))
        else:
            assert [line for line in lines_of(code) if line not in lines_of(printed)] == []


def run_commands(code, tagnet):
    """`tagnet` runs in this process, on the shared Spark; other commands go to a shell."""
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("tagnet "):
            outcome = tagnet(*shlex.split(os.path.expandvars(line), comments=True)[1:])
            assert outcome.status == 0, f"{line}\n{outcome.err}"
            yield outcome.out
        else:
            yield subprocess.check_output(line, shell=True, text=True)


def lines_of(output):
    """Without the ranks and scores of lists, which another processor may change a little."""
    lines = (re.sub(r"^ *\d+\. +[\d.]+ ", "", line) for line in output.splitlines())
    return [" ".join(line.split()) for line in lines if line.strip()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{flag_of(name)}`" not in text] == []

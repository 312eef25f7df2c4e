import os
import subprocess
import sys
from pathlib import Path

from tests.corpora import published_lists, random_posts, write_posts

ROOT = Path(__file__).parents[1]


def test_spark_submit_gives_the_commands_lists_and_ends_quietly(tagnet, tmp_path):
    flags = ["--posts", write_posts(tmp_path / "current", random_posts(0)), "--method", "tag"]
    programs = Path(sys.executable).parent
    submit = [programs / "spark-submit", "--properties-file", ROOT / "conf" / "spark-local.conf"]

    done = subprocess.run(
        [*submit, ROOT / "jobs" / "run.py", *flags, "--out", tmp_path / "submitted"],
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    assert (done.returncode, "Traceback" in done.stdout) == (0, False), done.stdout
    tagnet("run", *flags, "--out", tmp_path / "direct")
    assert published_lists(tmp_path / "submitted") == published_lists(tmp_path / "direct") != {}

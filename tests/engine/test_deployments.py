"""The same tables come from local mode, a Connect server and separate executor processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyspark
import pytest

from tagnet_spark.engine.session import LOCAL_SETTINGS
from tests.corpora import published, random_posts, write_linkouts, write_posts

PROGRAM = """
import json, sys
from pyspark.sql import SparkSession
from tagnet_spark.cli.main import main

settings, commands = json.loads(sys.argv[1])
spark = SparkSession.builder.config(map=settings).getOrCreate()
status = max(main(command) for command in commands)
if "spark.remote" in settings:
    import tagnet_spark

    posts = spark.read.csv(commands[0][2], "doc string, user string, time string, tag string", "|")
    assert tagnet_spark.run(posts, method="tag").recommendations.count() > 100
    assert tagnet_spark.evaluate(posts, method="user", splits=1).first().map_at > 0
spark.stop()
sys.exit(status)
"""
QUICK_JVM = LOCAL_SETTINGS["spark.driver.extraJavaOptions"]
COMMON = {"spark.ui.enabled": "false", "spark.driver.extraJavaOptions": QUICK_JVM}
DEPLOYMENTS = {
    "connect": {
        "spark.remote": "local[2]",
        "spark.connect.grpc.binding.address": "127.0.0.1",
    },
    "executors": {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.executor.extraJavaOptions": QUICK_JVM,
    },
}
METHODS = ["ranker"]
"""It uses every movement of blocks. `scripts/bench cluster` compares all the methods."""


@pytest.fixture(scope="module")
def commands(spark, tmp_path_factory):
    """For each method, its command less the output folder, and local mode's output."""
    from tagnet_spark.cli.main import main

    folder, posts = tmp_path_factory.mktemp("deployments"), random_posts(3)
    inputs = ["--posts", write_posts(folder / "current", posts)]
    inputs += ["--linkouts", write_linkouts(folder / "linkouts", {doc for _, doc, _ in posts[9:]})]
    runs = {name: ["run", *map(str, inputs), "--method", name, "--out"] for name in METHODS}
    for name, command in runs.items():
        assert main([*command, str(folder / name)]) == 0
    return {name: (command, folder / name) for name, command in runs.items()}


@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_the_tables_are_those_of_local_mode(commands, tmp_path, deployment):
    runs = [[*command, str(tmp_path / name)] for name, (command, _) in commands.items()]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, json.dumps([COMMON | DEPLOYMENTS[deployment], runs])],
        env=os.environ
        | {
            "SPARK_HOME": str(Path(pyspark.__file__).parent),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    for name, (_, local) in commands.items():
        for table in ("recommendations", "clean"):
            expected = sorted(published(local, table), key=str)
            assert expected
            assert sorted(published(tmp_path / name, table), key=str) == expected

"""Check that each method publishes the same tables in local mode, over Spark Connect, and on
docker-compose.yml's master and two workers.

Needs Linux and Docker Compose, but no Docker engine.
"""

import argparse
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path

from pyspark.sql import SparkSession
from standalone import CHECKOUT, LOOPBACK, WORKERS, Cluster, published_tables, standalone_cluster

from tagnet_spark.cli.main import main as tagnet
from tagnet_spark.engine.java import ensure_java
from tagnet_spark.methods.registry import METHODS
from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

# Small blocks, so that even a small dump is cut up differently from local mode's.
SMALL_BLOCKS = ["--block-rows", "12000"]
# For every second method. The job starts with no executor, so all of them arrive late.
DYNAMIC_ALLOCATION = [
    "spark.dynamicAllocation.enabled=true",
    f"spark.dynamicAllocation.maxExecutors={len(WORKERS)}",
]


def install(environment: Path) -> None:
    """What conf/Dockerfile does to the image's Python."""
    if not environment.exists():
        venv.create(environment, with_pip=True, symlinks=True)
    constraints = CHECKOUT / "conf" / "constraints.txt"
    pip = environment / "bin" / "pip"
    subprocess.run([pip, "install", "--quiet", "--constraint", constraints, CHECKOUT], check=True)


@contextmanager
def local_session() -> Iterator[str]:
    """A classic session that also serves Spark Connect, at the address that it yields."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    os.environ |= {"SPARK_LOCAL_IP": LOOPBACK, "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "OFF",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate():
        yield f"sc://{LOOPBACK}:{port}"


def over_connect(data: Path, method: str, address: str) -> None:
    paths = [f"--dumps={data / 'dumps'}", f"--out={data / 'connect' / method}"]
    command = [sys.executable, "-m", "tagnet_spark", "nightly", "--method", method, *paths]
    variables = os.environ | {"SPARK_REMOTE": address}
    subprocess.run([*command, *SMALL_BLOCKS], env=variables, stdout=subprocess.DEVNULL, check=True)


def locally(data: Path, method: str) -> None:
    """In this process and its session, since starting Spark takes longer than most methods."""
    paths = [f"--dumps={data / 'dumps'}", f"--out={data / 'local' / method}"]
    with redirect_stdout(StringIO()):
        if tagnet(["nightly", "--method", method, *paths]):
            sys.exit(f"{method} failed in local mode")


def on_cluster(cluster: Cluster, method: str, archive: Path | None, conf: list[str]) -> None:
    cluster.start("nightly", shlex.join(["--method", method, *SMALL_BLOCKS]), archive, conf)
    if cluster.services["nightly"].wait():
        sys.exit(f"{cluster.log('nightly')}\n{method} failed on the cluster")
    # Under dynamic allocation, one executor may be all that a small job asks for.
    if not conf and not all(
        "Asked to launch executor" in cluster.log(worker) for worker in WORKERS
    ):
        sys.exit("A worker took no part")
    shutil.move(cluster.folder / "data" / "out", cluster.folder / "data" / "cluster" / method)


def compare(data: Path, method: str) -> bool:
    expected = published_tables(data / "local" / method)
    suggestions = len(expected["recommendations"])
    same = [published_tables(data / mode / method) == expected for mode in ("connect", "cluster")]
    answers = " | ".join("yes" if equal else "NO" for equal in same)
    print(f"| {method} | {suggestions:,} | {answers} |", flush=True)
    return suggestions > 0 and all(same)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument(
        "--environment",
        type=Path,
        help="keep the nodes' Python here, for reuse; this script's own is used as it is",
    )
    parser.add_argument("--archive", type=Path, help="ship this output of scripts/pack")
    flags = parser.parse_args()

    ensure_java()
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = Path(scratch), Path(scratch) / "data"
        environment = (flags.environment or folder / "environment").absolute()
        if environment != Path(sys.prefix):
            install(environment)
        write_dump(data / "dumps", SHAPES["demo"], compress=True)
        with local_session() as address:
            for method in flags.methods:
                locally(data, method)
                over_connect(data, method, address)
        print("| Method | Suggestions | The same over Connect | The same on the cluster |")
        print("|---|---|---|---|", flush=True)
        (data / "cluster").mkdir()
        archive, same = flags.archive and flags.archive.absolute(), []
        with standalone_cluster(folder, environment) as cluster:
            for turn, method in enumerate(flags.methods):
                on_cluster(cluster, method, archive, [] if turn % 2 else DYNAMIC_ALLOCATION)
                same.append(compare(data, method))
    sys.exit(not all(same))


if __name__ == "__main__":
    main()

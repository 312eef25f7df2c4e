"""Run docker-compose.yml's commands on a standalone master and two workers, and compare each
method's output with local mode's. Needs Linux and Docker Compose, but no Docker engine."""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import get_args

from standalone import CHECKOUT, WORKERS, Cluster, published_tables, standalone_cluster

from tagnet_spark.engine.java import ensure_java
from tagnet_spark.methods.registry import MethodName
from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

METHODS = get_args(MethodName)
# Small blocks, so that even a small dump is cut up differently from local mode's.
CLUSTER_FLAGS = ["--block-rows", "12000"]


def install(environment: Path) -> None:
    """What conf/Dockerfile does to the image's Python."""
    if not environment.exists():
        venv.create(environment, with_pip=True, symlinks=True)
    constraints = CHECKOUT / "conf" / "constraints.txt"
    pip = environment / "bin" / "pip"
    subprocess.run([pip, "install", "--quiet", "--constraint", constraints, CHECKOUT], check=True)


def compare(cluster: Cluster, method: str, archive: Path | None) -> bool:
    data = cluster.folder / "data"
    local = [cluster.environment / "bin" / "tagnet", "nightly", "--method", method]
    local += ["--dumps", data / "dumps", "--out", data / "local"]
    subprocess.run(local, check=True, stdout=subprocess.DEVNULL)

    start = time.perf_counter()
    cluster.start("nightly", shlex.join(["--method", method, *CLUSTER_FLAGS]), archive)
    if cluster.services["nightly"].wait():
        sys.exit(f"{cluster.log('nightly')}\n{method} failed on the cluster")
    seconds = time.perf_counter() - start
    if not all("Asked to launch executor" in cluster.log(worker) for worker in WORKERS):
        sys.exit("A worker took no part")

    expected, found = published_tables(data / "local"), published_tables(data / "out")
    for out in ("local", "out"):
        shutil.rmtree(data / out)
    suggestions = len(found["recommendations"])
    same = suggestions > 0 and found == expected
    print(f"| {method} | {suggestions:,} | {seconds:.0f} | {'yes' if same else 'NO'} |", flush=True)
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--environment", type=Path, help="keep the nodes' Python here, for reuse")
    parser.add_argument("--archive", type=Path, help="ship this output of scripts/pack")
    flags = parser.parse_args()

    ensure_java()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = (flags.environment or folder / "environment").absolute()
        install(environment)
        write_dump(folder / "data" / "dumps", SHAPES["demo"], compress=True)
        print("| Method | Suggestions | Seconds on the cluster | Equal to local mode |")
        print("|---|---|---|---|", flush=True)
        archive = flags.archive and flags.archive.absolute()
        with standalone_cluster(folder, environment) as cluster:
            same = [compare(cluster, method, archive) for method in flags.methods]
    sys.exit(not all(same))


if __name__ == "__main__":
    main()

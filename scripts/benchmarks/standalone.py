"""The services of docker-compose.yml as plain processes on loopback, and reading their output."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

CHECKOUT = Path(__file__).resolve().parents[2]
LOOPBACK = "127.0.0.1"
TABLES = ("recommendations", "clean", "links", "popular")
WORKERS = ("worker-1", "worker-2")
# Mounts made under this are private to the command, and need no root.
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]
HIDE_CHECKOUT = [*PRIVATE_MOUNTS, "sh", "-ec", 'mount -t tmpfs none "$0"; exec "$@"', str(CHECKOUT)]


@dataclass
class Cluster:
    """Each service runs in a folder laid out like the image's, with `data` shared by all."""

    folder: Path
    environment: Path
    port: int
    services: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)

    def start(
        self, service: str, flags: str = "", archive: Path | None = None, conf: Sequence[str] = ()
    ) -> None:
        home = self.folder / service
        if not home.exists():
            for part in ("conf", "jobs"):
                shutil.copytree(CHECKOUT / part, home / part)
            (home / "data").symlink_to(self.folder / "data")
        command = self._command(service, flags)
        command[1:1] = [word for setting in conf for word in ("--conf", setting)]
        variables = {
            "PATH": f"{self.environment / 'bin'}:{os.defpath}",
            "HOME": str(home),
            "JAVA_HOME": os.environ.get("JAVA_HOME", ""),
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_DIRS": str(home),
        }
        # These choose the arithmetic's kernels, whose last bits the ranker's training amplifies.
        variables |= {name: value for name, value in os.environ.items() if "OPENBLAS" in name}
        if archive:
            command[1:1] = ["--archives", f"{archive}#environment"]
            variables["PYSPARK_DRIVER_PYTHON"] = "python"
            variables["PYSPARK_PYTHON"] = "./environment/bin/python"
        if self.environment != Path(sys.prefix):
            command = [*HIDE_CHECKOUT, *command]
        else:
            variables["PYTHONPATH"] = str(CHECKOUT)
        with (home / "log").open("w") as log:
            self.services[service] = subprocess.Popen(
                command, cwd=home, env=variables, stdout=log, stderr=log
            )

    def start_and_await(self, service: str, sign_of_life: str) -> None:
        self.start(service)
        if not wait_for(lambda: sign_of_life in self.log(service), self.services[service]):
            sys.exit(f"{self.log(service)}\n{service} did not start")

    def log(self, service: str) -> str:
        return (self.folder / service / "log").read_text()

    def _command(self, service: str, flags: str) -> list[str]:
        """As Compose reads it, which also validates the file. That takes no Docker engine."""
        compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
        variables = {
            "TAGNET_MASTER_HOST": LOOPBACK,
            "TAGNET_MASTER_PORT": str(self.port),
            "TAGNET_FLAGS": flags,
        }
        config = subprocess.check_output(
            [*compose, "--profile", "*", "config", "--format", "json"],
            cwd=CHECKOUT,
            env=os.environ | variables,
        )
        return list(json.loads(config)["services"][service]["command"])


@contextmanager
def standalone_cluster(folder: Path, environment: Path) -> Iterator[Cluster]:
    """A master and two workers. With an environment of their own, they cannot see the checkout."""
    with socket.create_server((LOOPBACK, 0)) as free:
        cluster = Cluster(folder, environment, free.getsockname()[1])
    try:
        cluster.start_and_await("master", "ALIVE")
        for worker in WORKERS:
            cluster.start_and_await(worker, "Successfully registered")
        yield cluster
    finally:
        for process in cluster.services.values():
            kill_tree(process)


def wait_for(condition: Callable[[], bool], process: subprocess.Popen[bytes]) -> bool:
    """False if the process ends first, or five minutes pass."""
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        if condition():
            return True
        time.sleep(0.05)
    return False


def descendants(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    return [] if process.poll() is not None else psutil.Process(process.pid).children(True)


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    children = descendants(process)
    process.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    process.wait()


def published_tables(out: Path) -> dict[str, pa.Table]:
    """The published run's tables in a fixed order. Raises if the run is not whole."""
    run = out / json.loads((out / "latest.json").read_text())["run"]
    manifest = json.loads((run / "manifest.json").read_text())
    tables = {name: pq.read_table(run / name) for name in TABLES if (run / name).exists()}
    if len(tables["recommendations"]) != manifest["output"]["suggestions"]:
        raise ValueError(f"{run} lacks some of its suggestions")
    return {
        name: table.sort_by([(column, "ascending") for column in table.column_names])
        for name, table in tables.items()
    }

"""A site for faults.py to break: last night's run is published, and tonight's dump is waiting."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import pyspark
from standalone import CHECKOUT, LOOPBACK, published_tables

from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

UNFINISHED = "runs/*/unfinished.json"
CLUSTER = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.log.level": "OFF",
}

Process = subprocess.Popen[bytes]


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder, self.dumps, self.out = folder, folder / "dumps", folder / "out"
        self.flags = ["--dumps", str(self.dumps), "--out", str(self.out), "--method", "tag"]
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        self._deliver("2013-03-09", seed=0)
        self.run_to_end()
        self.last_night = published_tables(self.out)
        self._saved = shutil.copytree(self.out, folder / "last-night")
        self.dump = self._deliver("2013-03-10", seed=1)
        start, process = time.perf_counter(), self.start()
        self.stage_seconds = [b - a for a, b in pairwise([start, *stage_ends(process)])]
        status, output = outcome(process)
        require(status == 0, output)
        self.tonight = published_tables(self.out)
        require(self.tonight != self.last_night, "the two nights cannot be told apart")

    def _deliver(self, day: str, seed: int) -> Path:
        posts, linkouts = write_dump(self.dumps, SHAPES["demo"], seed, compress=True)
        linkouts.rename(self.dumps / f"linkouts-{day}.bz2")
        return posts.rename(self.dumps / f"{day}.bz2")

    def start(self, *flags: object) -> Process:
        return self.tagnet("nightly", *self.flags, *flags)

    def tagnet(self, *arguments: object) -> Process:
        return self._launch([sys.executable, "-m", "tagnet_spark", *arguments])

    def submit(self, *flags: object) -> Process:
        """Tonight's run on two executor processes, each with a working folder of its own."""
        home = self.folder / "spark"  # Spark makes those folders under its home
        if not home.exists():
            home.mkdir()
            for part in ("bin", "jars", "python"):
                (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
        settings = [f"--conf={name}={value}" for name, value in CLUSTER.items()]
        job = [CHECKOUT / "jobs" / "nightly.py", *self.flags, *flags]
        variables = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}
        return self._launch([home / "bin" / "spark-submit", *settings, *job], **variables)

    def _launch(self, command: Sequence[object], **variables: str) -> Process:
        variables |= {"SPARK_LOCAL_DIRS": str(self.scratch), "SPARK_LOCAL_IP": LOOPBACK}
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=os.environ | variables | {"PYSPARK_PYTHON": sys.executable},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def run_to_end(self) -> str:
        status, output = outcome(self.start())
        require(status == 0, output)
        return output

    def has(self, part: str) -> bool:
        """Whether tonight's run has begun to write this part."""
        return any(marker.with_name(part).exists() for marker in self.out.glob(UNFINISHED))

    def restore(self) -> None:
        shutil.rmtree(self.out)
        shutil.copytree(self._saved, self.out)

    def suffer(self, fault: Callable[[], str]) -> str:
        """After the fault a whole run is published, and the next one equals an undisturbed one."""
        effect = fault()
        tables = published_tables(self.out)
        require(tables in (self.last_night, self.tonight), f"{effect}: a wrong run is published")
        output = self.run_to_end()
        require(published_tables(self.out) == self.tonight, f"{effect}: the next run differs")
        litter = [*self.out.glob(UNFINISHED), *self.out.glob("runs/*/checkpoint")]
        require(not litter, f"{effect}: left {litter}")
        night = "tonight's" if tables == self.tonight else "last night's"
        recovery = "resumed" if "Resuming" in output else "ran"
        recovery = "had nothing to do" if "Nothing to do" in output else recovery
        return f"{effect}; {night} run is published, and the next one {recovery}"


def outcome(process: Process) -> tuple[int, str]:
    output, _ = process.communicate(timeout=1800)
    return process.returncode, output.decode()


def ends_with(process: Process, statuses: Sequence[int], cause: str) -> str:
    status, output = outcome(process)
    plain = cause in output and "Traceback" not in output
    require(status in statuses and plain, f"exit {status}: {output}")
    return f'exit {status}, "{cause}"'


def stage_ends(process: Process) -> Iterator[float]:
    """The time of each stage's line as it comes, then of the blank one that follows publishing."""
    for line in process.stdout or ():
        if line.endswith(b" s\n") or line.isspace():
            yield time.perf_counter()
        if line.isspace():
            return

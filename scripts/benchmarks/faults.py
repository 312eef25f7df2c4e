"""Break `tagnet nightly` in several ways. After each, latest.json must name a whole run, and the
next run must publish what an undisturbed one does. Needs Linux, and Docker Compose for `worker`."""

import argparse
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import psutil
from standalone import (
    PRIVATE_MOUNTS,
    WORKERS,
    descendants,
    kill_tree,
    published_tables,
    standalone_cluster,
    wait_for,
)

from tagnet_spark.engine.java import ensure_java
from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

UNFINISHED = "runs/*/unfinished.json"

Fault = Callable[[], str]


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")


class Site:
    """An output folder with last night's run in it, and tonight's dump waiting."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.dumps, self.out = folder / "data" / "dumps", folder / "data" / "out"
        self.flags = ["--dumps", str(self.dumps), "--out", str(self.out), "--method", "tag"]
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        self._deliver("2013-03-09", seed=0)
        self.run_to_end()
        self.last_night = published_tables(self.out)
        self._saved = shutil.copytree(self.out, folder / "last-night")
        self._deliver("2013-03-10", seed=1)
        start, process = time.perf_counter(), self.start()
        self.stage_seconds = [b - a for a, b in pairwise([start, *stage_ends(process)])]
        status, output = outcome(process)
        require(status == 0, output)
        self.tonight = published_tables(self.out)
        require(self.tonight != self.last_night, "the two nights cannot be told apart")

    def _deliver(self, day: str, seed: int) -> None:
        posts, linkouts = write_dump(self.dumps, SHAPES["demo"], seed, compress=True)
        posts.rename(self.dumps / f"{day}.bz2")
        linkouts.rename(self.dumps / f"linkouts-{day}.bz2")

    def start(self) -> subprocess.Popen[bytes]:
        tagnet = Path(sys.executable).with_name("tagnet")
        return subprocess.Popen(
            [tagnet, "nightly", *self.flags],
            env=os.environ | {"SPARK_LOCAL_DIRS": str(self.scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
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

    def suffer(self, fault: Fault) -> str:
        """Apply a fault to a fresh copy of last night's output, and say what came of it."""
        self.restore()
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
        return f"{effect} | {night} | {recovery}"


def outcome(process: subprocess.Popen[bytes]) -> tuple[int, str]:
    output, _ = process.communicate(timeout=600)
    return process.returncode, output.decode()


def stage_ends(process: subprocess.Popen[bytes]) -> Iterator[float]:
    """The time of each stage's line as it comes, then of the blank one that follows publishing."""
    for line in process.stdout or ():
        if line.endswith(b" s\n") or line.isspace():
            yield time.perf_counter()
        if line.isspace():
            return


def killed(site: Site, rng: random.Random, whole_tree: bool) -> str:
    """At a random moment of a random stage, so that the brief ones get their share."""
    while True:
        stage, process = rng.randrange(len(site.stage_seconds)), site.start()
        list(islice(stage_ends(process), stage))
        time.sleep(rng.uniform(0, site.stage_seconds[stage]))
        children = descendants(process)
        if whole_tree:
            kill_tree(process)
        process.kill()
        status, _ = outcome(process)
        require(all_end(children), "processes outlived their driver")
        if status == -signal.SIGKILL:
            return "killed"
        # The run ended first, which does not count.
        site.restore()


def all_end(processes: list[psutil.Process]) -> bool:
    def running(process: psutil.Process) -> bool:
        try:
            return bool(process.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(running, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(running, processes))


def worker_killed(site: Site, during: str) -> str:
    with standalone_cluster(site.folder, Path(sys.prefix)) as cluster:
        cluster.start("nightly", shlex.join(site.flags))
        job, worker = cluster.services["nightly"], cluster.services[WORKERS[0]]
        require(wait_for(lambda: site.has(during), job), cluster.log("nightly"))
        require(len(descendants(worker)) > 1, "the worker had run no task")
        kill_tree(worker)
        require(job.wait() == 0, cluster.log("nightly"))
    return "exit 0"


@contextmanager
def own_disk(folder: Path, free_bytes: int | None) -> Iterator[None]:
    """Move a folder to a disk with this much room, or a read-only one, and afterwards back."""
    aside = folder.rename(folder.with_suffix(".aside"))
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=True)
    try:
        shutil.copytree(aside, folder, dirs_exist_ok=True)
        shutil.rmtree(aside)
        used = shutil.disk_usage(folder).used
        limit = "ro" if free_bytes is None else f"size={used + free_bytes}"
        subprocess.run(["mount", "-o", f"remount,{limit}", folder], check=True)
        yield
        shutil.copytree(folder, aside)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
    aside.replace(folder)


def refused(site: Site, folder: Path, free_bytes: int | None, cause: str) -> str:
    with own_disk(folder, free_bytes):
        status, output = outcome(site.start())
    require(status and cause in output and "Traceback" not in output, f"exit {status}: {output}")
    return f'exit {status}, "{cause}"'


def two_at_once(site: Site) -> str:
    first, second = site.start(), site.start()
    statuses, outputs = zip(outcome(first), outcome(second), strict=True)
    require(statuses == (0, 0), "\n".join(outputs))
    require(any("Waiting" in output for output in outputs), "the runs did not meet")
    require(len(list(site.out.glob("runs/*"))) == 2, "both runs did the work")
    return "one waited, both exit 0"


def main() -> None:
    kinds = ["kill", "worker", "full", "unwritable", "twice"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", nargs="+", default=kinds, choices=kinds)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--private-mounts", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if not flags.private_mounts:
        os.execvp("unshare", [*PRIVATE_MOUNTS, sys.executable, *sys.argv, "--private-mounts"])

    ensure_java()
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch))
        print("| Fault | Times | Effect | Published after it | The next run |")
        print("|---|---|---|---|---|", flush=True)
        for kind, name, times, fault in plan(site, flags.kills, random.Random(flags.seed)):
            if kind in flags.faults:
                for result, count in Counter(site.suffer(fault) for _ in range(times)).items():
                    print(f"| {name} | {count} | {result} |", flush=True)


def plan(site: Site, kills: int, rng: random.Random) -> Iterator[tuple[str, str, int, Fault]]:
    yield "kill", "SIGKILL, all processes", kills // 2, partial(killed, site, rng, True)
    yield "kill", "SIGKILL, the driver", kills - kills // 2, partial(killed, site, rng, False)
    for part, stage in (("links", "reading"), ("checkpoint", "the checkpoint")):
        yield "worker", f"A worker killed during {stage}", 1, partial(worker_killed, site, part)
    full = "No space left on device"
    for kilobytes in (0, 200, 1200):
        fault = partial(refused, site, site.out, kilobytes * 1024, full)
        yield "full", f"Output disk with {kilobytes} kB free", 1, fault
    fault = partial(refused, site, site.scratch, 200 * 1024, full)
    yield "full", "Spark's scratch disk with 200 kB free", 1, fault
    fault = partial(refused, site, site.out, None, "Read-only file system")
    yield "unwritable", "Read-only output", 1, fault
    yield "twice", "Two runs at once", 1, partial(two_at_once, site)


if __name__ == "__main__":
    main()

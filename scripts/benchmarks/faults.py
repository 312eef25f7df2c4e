"""Break `tagnet nightly` in many ways. After each, latest.json must name a whole run, and the
next night must succeed. Needs Linux."""

import argparse
import json
import os
import random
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
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil
from fault_site import Process, Site, ends_with, outcome, require, stage_ends
from standalone import PRIVATE_MOUNTS, descendants, kill_tree, published_tables, wait_for

from tagnet_spark.engine.java import ensure_java

PART = "recommendations/part-00000.parquet"


class Fault(NamedTuple):
    kind: str
    name: str
    apply: Callable[[], str]
    """Breaks a site that has only last night's run, checks what follows, and describes it."""
    times: int = 1
    quick: bool = True


def stopped(site: Site, rng: random.Random, stop: Callable[[Process], None]) -> str:
    """At a random moment of a random stage, so that the brief ones get their share."""
    while True:
        stage, process = rng.randrange(len(site.stage_seconds)), site.start()
        list(islice(stage_ends(process), stage))
        # Until Python has started, not even a handler for Ctrl-C can be in place.
        time.sleep(max(rng.uniform(0, site.stage_seconds[stage]), 0.3 * (stage == 0)))
        children = descendants(process)
        stop(process)
        status, output = outcome(process)
        require(all_end(children), "processes outlived their driver")
        if status == -signal.SIGKILL:
            return "killed"
        if status:
            require("interrupted" in output and "Traceback" not in output, output)
            return f'exit {status}, "interrupted"'
        site.restore()  # the run ended first, which does not count


def ctrl_c(process: Process) -> None:
    """A terminal signals the whole process group."""
    os.killpg(process.pid, signal.SIGINT)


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


def executor_killed(site: Site, during: str, hide_input: bool = False) -> str:
    """With the input hidden, the executor's blocks cannot be computed again."""
    job, hidden = site.submit(), site.dump.with_suffix(".hidden")
    require(wait_for(lambda: site.has(during), job), "the run ended too soon")
    java = (child for child in descendants(job) if child.name() == "java")
    executors = [child for child in java if "ExecutorBackend" in " ".join(child.cmdline())]
    if hide_input:
        site.dump.rename(hidden)
    for executor in executors if hide_input else executors[:1]:
        executor.kill()
    status, output = outcome(job)
    if hide_input:
        hidden.rename(site.dump)
    require(executors and (hide_input or not status), f"exit {status}: {output}")
    return f"exit {status}"


def unshared_out(site: Site) -> str:
    """Each process finds its own working folder at this path."""
    return ends_with(site.submit("--out", "/proc/self/cwd/out"), [2], "every machine shares")


def lock_lost(site: Site) -> str:
    process = site.start()
    require(wait_for(lambda: site.has("clean"), process), "the run ended too soon")
    (site.out / ".lock").unlink()
    return ends_with(process, [1], "lost its lock")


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
        return ends_with(site.start(), [1, 2], cause)


def two_at_once(site: Site) -> str:
    first, second = site.start(), site.start()
    statuses, outputs = zip(outcome(first), outcome(second), strict=True)
    require(statuses == (0, 0), "\n".join(outputs))
    require(any("Waiting" in output for output in outputs), "the runs did not meet")
    require(len(list(site.out.glob("runs/*"))) == 2, "both runs did the work")
    return "one waited, both exit 0"


def garble(file: Path) -> None:
    with file.open("r+b") as content:
        content.seek(file.stat().st_size // 3)
        content.write(b"\xa5" * 64)


def published(out: Path) -> Path:
    return out / json.loads((out / "latest.json").read_text())["run"]


def damaged(site: Site, name: str, harm: Callable[[Path], None]) -> str:
    def suggestions(rows: list[dict[str, object]]) -> set[tuple[object, ...]]:
        return {(row["user"], row["tag"], row["doc"]) for row in rows}

    harm(file := published(site.out) / name)
    ends_with(site.tagnet("export", site.out, "--to", "lists.csv"), [2], str(file))
    ends_with(site.start(), [0], f"Note: {file}")
    new = [row for row in published_tables(site.out)["recommendations"].to_pylist() if row["new"]]
    old = site.last_night["recommendations"].to_pylist()
    require(not suggestions(new) & suggestions(old), "old suggestions are marked new")
    return "`export` names the file; the next run warns, and marks nothing old as new"


def model_overwritten(site: Site) -> str:
    out = site.folder / "ranker"
    ends_with(site.start("--method", "ranker", "--out", out), [0], "Published")
    garble(file := max((published(out) / "model").iterdir(), key=lambda one: one.stat().st_size))
    ends_with(site.tagnet("suggest", out), [2], str(file))
    ends_with(site.start("--method", "ranker", "--out", out), [0], f"Note: {file}")
    return "`suggest` names the file; the next run warns, and trains a model"


def misdated(site: Site, name: str, status: int, cause: str) -> str:
    extra = shutil.copy(site.dump, site.dumps / name)
    effect = ends_with(site.start(), [status], cause)
    extra.unlink()
    expected = site.last_night if status else site.tonight
    require(published_tables(site.out) == expected, "a wrong run is published")
    return effect


def careless_export(site: Site) -> str:
    (private := site.folder / "private.csv").touch(0o600)
    ends_with(site.tagnet("export", site.out, "--to", private), [0], "Wrote")
    require(private.stat().st_mode & 0o777 == 0o600, "the file's mode was widened")
    over_run = site.tagnet("export", site.out, "--to", published(site.out) / PART)
    return ends_with(over_run, [2], "this would change a run") + "; a 0600 file stays so"


def foreign_address(site: Site) -> str:
    status, output = outcome(site.start("--out", "dbfs://me:hunter2@localhost/lists"))
    require(status == 2 and "hunter2" not in output, f"exit {status}: {output}")
    effect = ends_with(site.tagnet("show", "dbfs:/lists"), [2], "cannot open this file system")
    require(not list(site.folder.glob("dbfs*")), "a local folder was made")
    return f"{effect}, with the password hidden"


def plan(site: Site, kills: int, rng: random.Random) -> Iterator[Fault]:
    def survived(fault: Callable[..., str], *arguments: object) -> Callable[[], str]:
        return partial(site.suffer, partial(fault, site, *arguments))

    yield Fault("kill", "SIGKILL, all processes", survived(stopped, rng, kill_tree), kills)
    yield Fault("kill", "SIGKILL, the driver", survived(stopped, rng, subprocess.Popen.kill), kills)
    yield Fault("interrupt", "Ctrl-C", survived(stopped, rng, ctrl_c), kills)
    for part, stage in (("links", "reading"), ("checkpoint", "the checkpoint")):
        name = f"An executor killed during {stage}"
        yield Fault("executor", name, survived(executor_killed, part), quick=part != "links")
    name = "The executors killed, and the input unreadable"
    yield Fault("executor", name, survived(executor_killed, "clean", True))
    yield Fault("unshared", "An --out that executors do not share", survived(unshared_out))
    full = "No space left on device"
    for kilobytes in (0, 200, 1200):
        fault = survived(refused, site.out, kilobytes * 1024, full)
        yield Fault("disk", f"Output disk with {kilobytes} kB free", fault, quick=kilobytes == 200)
    fault = survived(refused, site.scratch, 200 * 1024, full)
    yield Fault("disk", "Spark's scratch disk with 200 kB free", fault, quick=False)
    fault = survived(refused, site.out, None, "Read-only file system")
    yield Fault("disk", "Read-only output", fault, quick=False)
    yield Fault("lock", "Two runs at once", survived(two_at_once))
    yield Fault("lock", "The lock is lost", survived(lock_lost))
    yield Fault("damage", "A garbled manifest", partial(damaged, site, "manifest.json", garble))
    yield Fault("damage", "A garbled part", partial(damaged, site, PART, garble))
    yield Fault("damage", "A deleted part", partial(damaged, site, PART, Path.unlink), quick=False)
    yield Fault("damage", "Overwritten model bytes", partial(model_overwritten, site), quick=False)
    fault = partial(misdated, site, "2014-03-10.bz2", 2, "365 days older than the dump")
    yield Fault("mistake", "Linkouts a year old", fault)
    fault = partial(misdated, site, "2999-01-01.bz2", 0, "dated in the future")
    yield Fault("mistake", "A dump dated in the future", fault)
    yield Fault("mistake", "An export over the run", partial(careless_export, site))
    yield Fault("mistake", "A file system that is not there", partial(foreign_address, site))


def main() -> None:
    kinds = ["kill", "interrupt", "executor", "unshared", "disk", "lock", "damage", "mistake"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", nargs="+", default=kinds, choices=kinds)
    parser.add_argument("--quick", action="store_true", help="a sample of each kind, in minutes")
    parser.add_argument("--kills", type=int, help="times for each signal. Default: 10, or 1")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--private-mounts", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if not flags.private_mounts:
        os.execvp("unshare", [*PRIVATE_MOUNTS, sys.executable, *sys.argv, "--private-mounts"])

    ensure_java()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job passes on SIG_IGN
    with tempfile.TemporaryDirectory() as scratch:
        site, kills = Site(Path(scratch)), flags.kills or (1 if flags.quick else 10)
        print("| Fault | Times | What happened |\n|---|---|---|", flush=True)
        for fault in plan(site, kills, random.Random(flags.seed)):
            if fault.kind in flags.faults and (fault.quick or not flags.quick):
                results = Counter[str]()
                for _ in range(fault.times):
                    site.restore()
                    results[fault.apply()] += 1
                for result, count in results.items():
                    print(f"| {fault.name} | {count} | {result} |", flush=True)


if __name__ == "__main__":
    main()

"""Time whole `tagnet run --top 100` processes beside plain Spark and the floor without Spark.

Flags that are not listed here go to `tagnet run`.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

PEERS = ["plain_spark", "no_spark"]
# Reading a process's memory map takes CPU time from the job that is being timed.
SAMPLE_SECONDS = 0.5


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    idle: float
    """The share of the machine's core-seconds that nothing used."""


def tree_memory(root: psutil.Process) -> int:
    """Proportional set size, so that pages shared by forked workers count once."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)  # only Linux reports it
    return total


def measure(command: list[str]) -> Cost:
    """Run a command to its end. If it fails, stop with its output."""
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        psutil.cpu_percent()  # starts its interval
        process = subprocess.Popen(command, stdout=log, stderr=log)
        root = psutil.Process(process.pid)
        while process.returncode is None:
            # Shared pages count twice if one process lets go of them during a reading.
            if (reading := tree_memory(root)) > peak:
                peak = max(peak, min(reading, tree_memory(root)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{log.read()}\n{' '.join(command)} ended with status {process.returncode}")
        return Cost(time.perf_counter() - start, peak, 1 - psutil.cpu_percent() / 100)


def dump_flags(dumps: Path, size: str, scale: float, form: str) -> list[str]:
    """The flags that name a dump's files, which are generated unless they are there."""
    folder = dumps / (size if scale == 1 else f"{size}x{scale:g}")
    suffix = ".bz2" if form == "bz2" else ""
    posts, linkouts = folder / f"current{suffix}", folder / f"linkouts{suffix}"
    if not (posts.exists() and linkouts.exists()):
        write_dump(folder, SHAPES[size].scaled(scale), compress=form == "bz2")
    return ["--posts", str(posts), "--linkouts", str(linkouts)]


def compare(programs: dict[str, list[str]], inputs: list[str], label: str) -> None:
    baseline = None
    for name, command in programs.items():
        with tempfile.TemporaryDirectory() as scratch:
            cost = measure([*command, *inputs, "--out", f"{scratch}/out"])
        if name == "plain_spark":
            baseline = cost.seconds
        ratio = f"{baseline / cost.seconds:.1f}x" if baseline else ""
        figures = f"{cost.seconds:.1f} | {ratio} | {cost.peak_bytes / 1e9:.1f} | {cost.idle:.0%}"
        print(f"| {label} | {name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--methods", nargs="*", default=["tag"], metavar="METHOD")
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument("--sizes", nargs="+", default=["2013"], choices=SHAPES)
    parser.add_argument("--scales", nargs="+", default=[1], type=float, metavar="FACTOR")
    parser.add_argument("--forms", nargs="+", default=["plain"], choices=["plain", "bz2"])
    parser.add_argument("--dumps", type=Path, help="keep generated dumps here, and reuse them")
    flags, run_flags = parser.parse_known_args()

    here, tagnet = Path(__file__).parent, str(Path(sys.executable).with_name("tagnet"))
    run = [tagnet, "run", "--top", "100", *run_flags]
    ours = {f"tagnet {method}": [*run, "--method", method] for method in flags.methods}
    peers = {
        peer: [sys.executable, str(here / f"{peer}.py")] for peer in PEERS if peer in flags.peers
    }

    print(f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB\n")
    print("| Dump | Program | Seconds | Speed against plain Spark | Peak GB | Cores idle |")
    print("|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        # numba compiles its kernels once per installation, which is no part of a nightly run.
        for command in ours.values():
            measure([*command, *dump_flags(Path(scratch), "demo", 1, "plain"), "--out", scratch])
        for size, scale, form in itertools.product(flags.sizes, flags.scales, flags.forms):
            inputs = dump_flags(flags.dumps or Path(scratch), size, scale, form)
            compare(peers | ours, inputs, f"{size} x {scale:g}, {form}")


if __name__ == "__main__":
    main()

"""Time each command and Python call on a tiny, a real and a full-size input."""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from speed import dump_flags, measure

import tagnet_spark
from tagnet_spark.engine.session import start_spark
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.report.samples import samples

Timings = Iterator[tuple[str, float]]


def command(*arguments: object) -> float:
    return measure([sys.executable, "-m", "tagnet_spark", *map(str, arguments)]).seconds


def call(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def serving(inputs: list[str], scratch: Path) -> Timings:
    out = scratch / "out"
    yield "`run`", command("run", *inputs, "--out", out)
    suggester = tagnet_spark.Suggester(out)
    [(user, tag, _)] = samples(suggester.run, 1)
    docs = [row["doc"] for row in suggester.suggest(user=user, tag=tag, top=10).suggestions]
    yield "`show`", command("show", out, "--user", user, "--tag", tag)
    yield "`suggest`", command("suggest", out, "--docs", ",".join(docs), "--tag", tag)
    repeats = [call(lambda: suggester.suggest(docs, tag=tag, user=user)) for _ in range(20)]
    yield "`Suggester.suggest`, repeated", float(np.median(repeats))
    yield "`export` to CSV", command("export", out, "--to", scratch / "lists.csv")


def operating(inputs: list[str], scratch: Path) -> Timings:
    dumps, out = scratch / "dumps", scratch / "nights"
    dumps.mkdir()
    for name, path in zip(("2013-03-10", "linkouts-2013-03-10"), inputs[1::2], strict=True):
        shutil.copy(path, dumps / f"{name}{Path(path).suffix}")
    nightly = "nightly", "--dumps", dumps, "--out", out, "--method", "tag"
    command(*nightly, "--k", 11)
    yield "`nightly --method tag`, after an earlier night", command(*nightly)
    yield "`nightly`, with nothing to do", command(*nightly)
    yield "`rollback`", command("rollback", out)
    flags = "--methods", "tag,hybrid", "--splits", 1
    yield "`evaluate`, two methods, one split", command("evaluate", *inputs, "--out", out, *flags)
    verdicts = scratch / "verdicts.csv"
    verdicts.write_text("doc,verdict\n7,spam\n")
    yield "`audit`", command("audit", *inputs, "--verdicts", verdicts, "--out", scratch / "audit")


def in_a_session(inputs: list[str], _: Path) -> Timings:
    with start_spark(EngineSettings()) as cluster:
        spark = cluster.spark
        posts, linkouts = (
            spark.read.csv(path, ", ".join(f"{name} string" for name in names), sep="|", quote="")
            for path, names in ((inputs[1], ("doc", "user", "time", "tag")), (inputs[3], ["doc"]))
        )
        seconds = call(
            lambda: tagnet_spark.run(posts, linkouts, method="tag").recommendations.count()
        )
    yield '`tagnet_spark.run(method="tag")`, with Spark\'s CSV reader', seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--dumps", type=Path, help="keep generated dumps here, and reuse them")
    flags = parser.parse_args()
    real = flags.data / "splits" / "bibsonomy"
    with tempfile.TemporaryDirectory() as generated:
        tiny, full = (
            dump_flags(flags.dumps or Path(generated), size, 1, "plain")
            for size in ("demo", "2013")
        )
        given = ["--posts", f"{real}/current.bz2", "--linkouts", f"{real}/linkouts.bz2"]
        print("| Seconds | Demo | BibSonomy | 2013 |\n|---|---|---|---|")
        for part in (serving, operating, in_a_session):
            columns = []
            for inputs in (tiny, given, full):
                with tempfile.TemporaryDirectory() as scratch:
                    columns.append(dict(part(inputs, Path(scratch))))
            for name in columns[0]:
                cells = " | ".join(f"{column[name]:.3g}" for column in columns)
                print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

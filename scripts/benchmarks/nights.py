"""Replay a real corpus night by night: how much of the lists is new, what their steadiness costs
against retraining, and how long a night with a kept model takes."""

import argparse
import io
import tempfile
import time
from contextlib import redirect_stdout
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from tagnet_spark.cli.main import main as tagnet
from tagnet_spark.engine.session import start_spark
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.runs import Run, Runs

SPLITS = Path(__file__).resolve().parents[3] / "shared" / "data" / "splits"
HIDDEN_SHARE = 0.2
TOP = 20


def read_posts(corpus: str) -> pd.DataFrame:
    """With a column `post` that numbers the posts in the order of their times."""
    names = ["doc", "user", "time", "tag"]
    rows = pd.read_csv(SPLITS / corpus / "current.bz2", sep="|", names=names, dtype=str)
    rows = rows.sort_values(["time", "user", "doc"])
    return rows.assign(post=rows.groupby(["user", "doc"], sort=False).ngroup())


def publish(command: str, out: Path, *flags: object) -> tuple[Run, float]:
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        if tagnet([command, "--out", str(out), *map(str, flags)]):
            raise SystemExit(f"tagnet {command} failed")
    return Runs.at(str(out)).published(), time.perf_counter() - start


def mean_average_precision(run: Run, hidden: pd.DataFrame) -> float:
    """Over every group and library that has hidden documents, whether or not it has a list."""
    libraries = hidden[["user", "doc"]].drop_duplicates().assign(tag="")
    answers = pd.concat([hidden[["user", "tag", "doc"]].dropna(), libraries]).drop_duplicates()
    lists = pd.read_parquet(run.recommendations.path).fillna({"tag": ""})
    hits = lists.merge(answers).sort_values("rank")
    hits["precision"] = (hits.groupby(["user", "tag"]).cumcount() + 1) / hits["rank"]
    possible = answers.groupby(["user", "tag"]).size().clip(upper=TOP)
    return float((hits.groupby(["user", "tag"]).precision.sum() / possible).fillna(0).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to nightly.")
    parser.add_argument("--corpus", default="bibsonomy", help="a folder of shared/data/splits")
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--growth", type=float, default=0.002, help="new posts a night, as a share")
    parser.add_argument("--every", type=int, default=5, help="nights between full runs")
    flags, for_nightly = parser.parse_known_args()

    rows = read_posts(flags.corpus)
    posts = rows.post.max() + 1
    is_hidden = (np.random.default_rng(0).random(posts) < HIDDEN_SHARE)[rows.post]
    print("| Night | Model | New | Seconds | MAP@20 | Full run: seconds | MAP@20 |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch, start_spark(EngineSettings()):
        folder = Path(scratch)
        for night in range(flags.nights + 1):
            so_far = rows.post < posts / (1 + flags.growth) ** (flags.nights - night)
            dump = folder / f"{date(2013, 1, 1) + timedelta(night)}.csv"
            rows[so_far & ~is_hidden].drop(columns="post").to_csv(dump, index=False)
            run, seconds = publish("nightly", folder / "nightly", "--dumps", folder, *for_nightly)
            manifest, hidden = run.manifest(), rows[so_far & is_hidden]
            new = (manifest.output.new_suggestions or 0) / manifest.output.suggestions
            model = "fresh" if manifest.training and manifest.training.retrained else "kept"
            score = mean_average_precision(run, hidden)
            line = f"| {night} | {model} | {new:.2%} | {seconds:.1f} | {score:.4f} |"
            if night and night % flags.every == 0:
                run, seconds = publish("run", folder / "full", "--posts", dump)
                ratios.append(score / (full := mean_average_precision(run, hidden)))
                line += f" {seconds:.1f} | {full:.4f} |"
            print(line, flush=True)
    if ratios:
        print(f"\nNightly MAP@20 over a full run's: {np.mean(ratios):.3f}")


if __name__ == "__main__":
    main()

"""The default ranker on the public benchmarks and on cuts in time, through `tagnet evaluate`."""

import argparse
import time
from pathlib import Path

import pandas as pd

import tagnet_spark

PARTS = ("published", "future")
BEST_PUBLISHED = {"gowalla": (0.1941, 0.1617), "yelp2018": (0.0743, 0.0611)}
"""Recall@20 and NDCG@20 of ChebyCF (Kim et al., 2025) and of NESCL (Sun et al.)."""
DATED = ("bibsonomy", "movielens", "lastfm")


def published(data: Path) -> pd.DataFrame:
    rows = {}
    for name, best in BEST_PUBLISHED.items():
        train, test = (data / name / f"{part}.csv.bz2" for part in ("train", "test"))
        start = time.perf_counter()
        [result] = tagnet_spark.evaluate(
            train, test=test, methods=["ranker"], cutoff=[20]
        ).itertuples()
        rows[name] = result.recall_at, result.ndcg_at, *best, round(time.perf_counter() - start)
    return pd.DataFrame(rows, ["recall", "ndcg", "best recall", "best ndcg", "seconds"]).T


def future(data: Path) -> pd.DataFrame:
    """MAP@100, pooled over the three cuts."""
    results = {
        name: tagnet_spark.evaluate(
            data / "splits" / name / "current.bz2",
            hide="future",
            methods=["ranker", "popular", "rp3beta"],
        ).set_index(["targets", "label"])["map_at"]
        for name in DATED
    }
    return pd.DataFrame(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    flags = parser.parse_args()
    for part in (published, future):
        if part.__name__ in flags.parts:
            print(part(flags.data).round(4).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

"""Time each kind of question to `Suggester`, on the run that a folder publishes."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import pyarrow.compute as pc

from tagnet_spark import Suggester


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the --out folder of a run of the ranker")
    folder = parser.parse_args().folder

    print(f"Opening takes {milliseconds(partial(Suggester, folder)):.0f} ms.\n")
    suggester = Suggester(folder)
    rows = next(iter(suggester.run.table("clean").tables()))
    user, tag = (rows[column][len(rows) // 2].as_py() for column in ("user", "tag"))
    common = max(pc.value_counts(rows["tag"]).to_pylist(), key=lambda one: one["counts"])["values"]
    docs = [row["doc"] for row in suggester.suggest(tag=common, top=2000).suggestions]
    calls = {
        "Ten documents": partial(suggester.suggest, docs[:10]),
        "Ten documents, and `only` 2,000": partial(suggester.suggest, docs[:10], only=docs),
        "A user": partial(suggester.suggest, user=user),
        "A user and their tag": partial(suggester.suggest, user=user, tag=tag),
        "A user and the commonest tag": partial(suggester.suggest, user=user, tag=common),
        "The commonest tag": partial(suggester.suggest, tag=common),
        "Nothing": suggester.suggest,
        "Tags for a post": partial(suggester.suggest_tags, docs[0], user),
    }
    print("| Question | Median of 20 repeated calls, in ms |\n|---|---|")
    for name, call in calls.items():
        call()
        print(f"| {name} | {median(milliseconds(call) for _ in range(20)):.1f} |")


if __name__ == "__main__":
    main()

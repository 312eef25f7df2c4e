"""Time corpora of awkward shapes. Ten times the users should take at most ten times as long."""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from speed import measure

Posts = Iterator[tuple[int, object]]


def two_posts_each(users: int) -> Posts:
    rng = random.Random(0)
    return ((user, int(users * rng.random() ** 2)) for user in range(users) for _ in range(2))


def one_document_for_all(users: int) -> Posts:
    yield from two_posts_each(users)
    yield from ((user, "welcome") for user in range(users))


SHAPES = {"ranker": two_posts_each, "tag": one_document_for_all}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, nargs="+", default=[20_000, 200_000])
    sizes = parser.parse_args().users
    print("| Shape | Method | Users | Seconds |\n|---|---|---|---|")
    for method, shape in SHAPES.items():
        for users in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                posts = Path(scratch, "posts.csv")
                posts.write_text(
                    "user,doc,tag\n" + "".join(f"{u},{d},t\n" for u, d in shape(users))
                )
                flags = ["--posts", str(posts), "--out", f"{scratch}/out", "--method", method]
                cost = measure([sys.executable, "-m", "tagnet_spark", "run", *flags])
            name = shape.__name__.replace("_", " ")
            print(f"| {name} | `{method}` | {users:,} | {cost.seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()

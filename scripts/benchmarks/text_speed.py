"""Time a run with and without generated titles, and then the calls that use its text and tags."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from speed import dump_flags, measure

from tagnet_spark import Suggester
from tagnet_spark.workflows.generate.shapes import SHAPES

WORDS, VOCABULARY = 8, 300_000
CALLS = 200


def read_posts(dump: str) -> pa.Table:
    return pyarrow.csv.read_csv(
        dump,
        pyarrow.csv.ReadOptions(column_names=["doc", "user", "time", "tag"]),
        pyarrow.csv.ParseOptions(delimiter="|", quote_char=False),
        pyarrow.csv.ConvertOptions(
            include_columns=["doc", "user", "tag"], column_types={"doc": "string"}
        ),
    )


def titles_for(posts: pa.Table, count: int) -> pa.Table:
    """One of the document's tags, so that the text is trusted, and words of Zipf's frequencies.

    Documents that nobody has saved make up the count.
    """
    saved = posts.group_by("doc").aggregate([("tag", "max")])[:count]
    rest = [f"unsaved-{number}" for number in range(count - len(saved))]
    docs = pa.concat_arrays([saved["doc"].combine_chunks(), pa.array(rest, "string")])
    tags = saved["tag_max"].take(np.arange(count) % len(saved))
    rng, vocabulary = np.random.default_rng(0), pa.array([f"w{n}" for n in range(VOCABULARY)])
    words = (vocabulary.take((VOCABULARY ** rng.random(count)).astype(int)) for _ in range(WORDS))
    return pa.table({"doc": docs, "title": pc.binary_join_element_wise(tags, *words, " ")})


def time_calls(suggester: Suggester, posts: list[dict]) -> None:
    calls = {
        "suggest(user, tag)": lambda post: suggester.suggest(user=post["user"], tag=post["tag"]),
        "suggest(text)": lambda post: suggester.suggest(text=f"{post['tag']} w10 w1000"),
        "suggest_tags(doc, user)": lambda post: suggester.suggest_tags(post["doc"], post["user"]),
    }
    print("\n| Call | Median, ms | 95th percentile, ms |\n|---|---|---|")
    for name, call in calls.items():
        times = []
        for post in posts:
            call(post)
            start = time.perf_counter()
            call(post)
            times.append(1000 * (time.perf_counter() - start))
        print(f"| {name} | {statistics.median(times):.1f} | {np.percentile(times, 95):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="2013", choices=SHAPES)
    parser.add_argument("--titles", default=3_000_000, type=int, metavar="COUNT")
    parser.add_argument("--dumps", type=Path, help="keep generated dumps here, and reuse them")
    flags = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        inputs = dump_flags(flags.dumps or Path(scratch), flags.size, 1, "plain")
        posts, titles = read_posts(inputs[1]), f"{scratch}/titles.parquet"
        pq.write_table(titles_for(posts, flags.titles), titles, row_group_size=1 << 17)
        asked = posts.take(np.random.default_rng(0).integers(len(posts), size=CALLS)).to_pylist()
        del posts

        run = [sys.executable, "-m", "tagnet_spark", "run", "--top", "100", *inputs]
        print("| Titles | Seconds | Peak GB |\n|---|---|---|")
        for count, more in ((0, []), (flags.titles, ["--titles", titles])):
            cost = measure([*run, *more, "--out", f"{scratch}/{count}"])
            print(f"| {count:,} | {cost.seconds:.1f} | {cost.peak_bytes / 1e9:.1f} |", flush=True)
        time_calls(Suggester(f"{scratch}/{flags.titles}"), asked)


if __name__ == "__main__":
    main()

"""Time the reading of the same rows as a dump, as CSV, as Parquet and as a DataFrame.

python scripts/benchmarks/reading.py DUMP
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from tagnet_spark.engine.session import start_spark
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.ingest.read import read_posts
from tagnet_spark.ingest.settings import InputSettings

ROLES = ["doc", "user", "time", "tag"]


def convert(dump, folder):
    """The dump must be plain text, with no pipe or comma in a tag, as generated ones are."""
    batches = csv.open_csv(
        dump,
        csv.ReadOptions(column_names=ROLES, block_size=32 << 20),
        csv.ParseOptions(delimiter="|", quote_char=False),
        csv.ConvertOptions(column_types=dict.fromkeys(ROLES, pa.string())),
    )
    typed = batches.schema.set(2, pa.field("time", pa.timestamp("us", "UTC")))
    bare = csv.WriteOptions(quoting_style="none")
    with (
        csv.CSVWriter(folder / "posts.csv", batches.schema, write_options=bare) as text,
        pq.ParquetWriter(folder / "posts.parquet", typed) as parquet,
    ):
        for batch in batches:
            text.write(batch)
            parquet.write(batch.cast(typed))


def cpu_seconds():
    driver = psutil.Process()
    return sum(sum(one.cpu_times()[:4]) for one in [driver, *driver.children(recursive=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump")
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, start_spark(EngineSettings()) as cluster:
        convert(flags.dump, Path(folder))
        inputs = {
            "dump": flags.dump,
            "CSV": f"{folder}/posts.csv",
            "Parquet": f"{folder}/posts.parquet",
            "DataFrame": cluster.spark.read.parquet(f"{folder}/posts.parquet"),
        }
        print("| Input | Rows | Seconds | CPU seconds |\n|---|---|---|---|")
        for name, source in inputs.items():
            trials = []
            for _ in range(flags.repeats):
                wall, cpu = time.perf_counter(), cpu_seconds()
                read = read_posts(cluster, source, InputSettings())
                trials.append((time.perf_counter() - wall, cpu_seconds() - cpu))
                read.tables.unpersist()
            wall, cpu = map(min, zip(*trials, strict=True))
            print(f"| {name} | {read.rows:,} | {wall:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()

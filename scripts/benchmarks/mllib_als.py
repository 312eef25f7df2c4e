"""Time Spark MLlib's ALS on the lists that the ranker makes: the top 100 for each group and user.

Training is timed whole. Scoring every document for every list can take hours, so a sample of the
lists is timed, and scaled up. Like the plain baseline this does less than `tagnet run`: it checks
no input, and does not take the owner's library out of a list.
"""

import argparse
import os
import tempfile
import time

from plain_spark import TOP, read
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

SMALLEST_GROUP = 3


def numbered(rows: DataFrame, column: str) -> DataFrame:
    """ALS takes 32-bit ids. The partitions are interleaved, so the ids stay small."""
    ids = rows.select(column).distinct().repartition(16)
    place = F.monotonically_increasing_id().bitwiseAND(2**33 - 1)
    ids = ids.withColumn("id", (place * 16 + F.spark_partition_id()).cast("int")).localCheckpoint()
    return rows.join(ids, column, "inner").drop(column).withColumnRenamed("id", column)


def ratings(rows: DataFrame) -> DataFrame:
    """A row of the matrix for each list: each large enough group, and each user's library."""
    large = rows.groupBy("group").count().where(F.col("count") >= SMALLEST_GROUP)
    groups = rows.join(large, "group", "semi").select(F.col("group").alias("list"), "doc")
    pairs = groups.union(rows.select("user", "doc").distinct())
    return numbered(numbered(pairs, "list"), "doc").withColumn("rating", F.lit(1)).localCheckpoint()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--posts", "--linkouts"):
        parser.add_argument(flag, required=True)
    parser.add_argument("--rank", type=int, default=10, help="factors; the default is MLlib's")
    parser.add_argument("--sample", type=int, default=4096, help="lists to time")
    flags = parser.parse_args()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    start = time.perf_counter()
    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.memory", "12g")
        .config("spark.sql.shuffle.partitions", 8 * (os.cpu_count() or 1))
        .config("spark.ui.enabled", False)
        .getOrCreate()
    )
    pairs = ratings(read(spark, flags.posts, flags.linkouts))
    prepared = time.perf_counter()
    als = ALS(rank=flags.rank, implicitPrefs=True, alpha=10, userCol="list", itemCol="doc", seed=0)
    model = als.fit(pairs)
    trained = time.perf_counter()

    lists = model.userFactors.count()
    sample = model.userFactors.select(F.col("id").alias("list"))
    sample = sample.sample(min(1.0, flags.sample / lists), seed=0).localCheckpoint()
    sampled, scoring = sample.count(), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        model.recommendForUserSubset(sample, TOP).write.parquet(f"{scratch}/lists")
        seconds = time.perf_counter() - scoring
    spark.stop()
    print(f"Start and read: {prepared - start:.0f} s")
    print(f"Train at rank {flags.rank}: {trained - prepared:.0f} s")
    print(f"Top {TOP} for {sampled:,} of {lists:,} lists: {seconds:.0f} s")
    print(f"Estimate for the whole run: {trained - start + seconds * lists / sampled:.0f} s")


if __name__ == "__main__":
    main()

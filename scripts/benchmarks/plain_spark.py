"""The baseline: cleaning and the `tag` method in plain DataFrames, written with ordinary care.

It does less than `tagnet run`: it checks no input, writes hashes in place of users and tags, and
keeps only a group's own documents out of its list, not the owner's whole library.
"""

import argparse
import os

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

NEIGHBOURS = 12
TOP = 100
AUTOMATIC_TAGS = "^(no-tag|bibtex-import|file-import-.*)$"


def read(spark: SparkSession, posts: str, linkouts: str) -> DataFrame:
    reader = spark.read.options(sep="|", quote="")
    linked = reader.csv(linkouts, schema="doc long")
    rows = reader.csv(posts, schema="doc long, user string, time string, tag string")
    return (
        rows.where(~F.col("tag").rlike(AUTOMATIC_TAGS))
        .join(linked, "doc", "semi")
        .select("doc", F.xxhash64("user").alias("user"), F.xxhash64("user", "tag").alias("group"))
        .distinct()
        .localCheckpoint()
    )


def prune(rows: DataFrame) -> DataFrame:
    count = rows.count()
    while True:
        shared = rows.groupBy("doc").agg(F.countDistinct("user").alias("n")).where("n > 1")
        rows = rows.join(shared, "doc", "semi")
        plural = rows.groupBy("group").count().where("count > 1")
        rows = rows.join(plural, "group", "semi").localCheckpoint()
        previous, count = count, rows.count()
        if count == previous:
            return rows


def best(scored: DataFrame, tie_break: str, count: int) -> DataFrame:
    order = Window.partitionBy("group").orderBy(F.desc("score"), tie_break)
    return scored.withColumn("rank", F.row_number().over(order)).where(F.col("rank") <= count)


def recommend(rows: DataFrame) -> DataFrame:
    weights = rows.groupBy("group").agg((1 / F.sqrt(F.count("*"))).alias("weight"))
    own = rows.join(weights, "group").select("group", "doc", "user", "weight").localCheckpoint()
    other = own.toDF("neighbour", "doc", "holder", "other_weight")
    cosines = (
        own.join(other, "doc")
        .where(F.col("user") != F.col("holder"))
        .groupBy("group", "neighbour")
        .agg(F.sum(F.col("weight") * F.col("other_weight")).alias("score"))
    )
    nearest = best(cosines, "neighbour", NEIGHBOURS).localCheckpoint()
    votes = nearest.join(other, "neighbour").groupBy("group", "doc")
    scores = votes.agg(F.sum("score").alias("score"))
    return best(scores.join(own, ["group", "doc"], "anti"), "doc", TOP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--posts", "--linkouts", "--out"):
        parser.add_argument(flag, required=True)
    flags = parser.parse_args()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.memory", "12g")
        .config("spark.sql.shuffle.partitions", 8 * (os.cpu_count() or 1))
        .config("spark.ui.enabled", False)
        .getOrCreate()
    )
    recommend(prune(read(spark, flags.posts, flags.linkouts))).write.parquet(flags.out)
    spark.stop()


if __name__ == "__main__":
    main()

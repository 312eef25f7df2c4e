"""One job's use of a Spark session, classic or Connect. It leaves the session as it found it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from math import ceil
from types import TracebackType
from typing import Any, Self

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.storagelevel import StorageLevel

from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.failures import plain_failures
from tagnet_spark.engine.versions import require_spark

SMALLEST_SHARD_ROWS = 50_000
"""Cutting finer than this to keep more cores busy costs more than it gains."""
_DESCRIPTION = "spark.job.description"


class Cluster:
    """As a context manager, it frees at its end whatever was persisted through it."""

    def __init__(self, spark: SparkSession, progress: Progress | None = None) -> None:
        require_spark(spark.version)
        self.spark = spark
        self.progress = progress or Progress()
        self.is_classic = hasattr(spark, "sparkContext")
        self.uses_rdds = self.is_classic
        self._persisted: list[RDD[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        # After a failure the session may be gone, which must not hide the cause.
        with suppress(Exception):
            while self._persisted:
                self._persisted.pop().unpersist()

    @cached_property
    def cores(self) -> int:
        """The cores that the job has or has asked for: executors may still be on their way."""
        # A classic session's own settings would start its SQL engine, which takes seconds.
        conf = self.spark.sparkContext.getConf() if self.is_classic else self.spark.conf

        def setting(name: str, default: int = 0) -> int:
            return int(conf.get(f"spark.{name}", None) or default)

        if self.is_classic:
            present = self.spark.sparkContext.defaultParallelism
        else:
            parts = self.spark.range(1 << 16).selectExpr("spark_partition_id() as part")
            last = parts.selectExpr("max(part)")
            present = self.collect(last)[0][0].as_py() + 1
        executors = setting("executor.instances")
        if conf.get("spark.dynamicAllocation.enabled", "false") == "true":
            executors = max(executors, setting("dynamicAllocation.maxExecutors"))
        return max(present, setting("cores.max") or executors * setting("executor.cores", 1))

    def shard_count(self, rows: int, block_rows: int) -> int:
        """Enough shards for each to stay within `block_rows`, in whole waves of tasks."""
        needed = ceil(rows / block_rows)
        wave = min(self.cores, max(2, needed, ceil(rows / SMALLEST_SHARD_ROWS)))
        return wave * max(1, ceil(needed / wave))

    def collect(self, frame: DataFrame) -> pa.Table:
        with self.job():
            return frame.toArrow()

    def persist(self, data: RDD[Any]) -> RDD[Any]:
        """On disk the blocks need no heap, and the page cache serves them."""
        self._persisted.append(data.persist(StorageLevel.DISK_ONLY))
        return data

    def unpersist(self, data: object) -> None:
        """Does nothing to what was not persisted here."""
        for kept in [kept for kept in self._persisted if kept is data]:
            self._persisted.remove(kept)
            kept.unpersist()

    @contextmanager
    def job(self) -> Iterator[None]:
        """Name Spark's jobs after the current stage, and give their failures plain messages."""
        name = f"tagnet: {self.progress.current or 'job'}"
        with plain_failures(), (self._described if self.is_classic else self._tagged)(name):
            yield

    @contextmanager
    def _described(self, name: str) -> Iterator[None]:
        context = self.spark.sparkContext
        before = context.getLocalProperty(_DESCRIPTION)
        context.setJobDescription(name)
        try:
            yield
        finally:
            context.setLocalProperty(_DESCRIPTION, before)  # type: ignore[arg-type]

    @contextmanager
    def _tagged(self, name: str) -> Iterator[None]:
        tag = name.replace(",", "")  # Spark separates tags with commas
        self.spark.addTag(tag)
        try:
            yield
        finally:
            self.spark.removeTag(tag)

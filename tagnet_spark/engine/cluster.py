"""One job's use of a Spark session, classic or Connect. It leaves the session as it found it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from math import ceil
from types import TracebackType
from typing import Self

import pyarrow as pa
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
        self._persisted: list[DataFrame] = []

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
    def is_classic(self) -> bool:
        return hasattr(self.spark, "sparkContext")

    @cached_property
    def is_local(self) -> bool:
        """Whether the driver's own JVM runs the tasks."""
        return self.is_classic and str(self.spark.sparkContext.master).partition("[")[0] == "local"

    @cached_property
    def cores(self) -> int:
        """The cores that the job has or has asked for: executors may still be on their way."""

        def setting(name: str, default: int = 0) -> int:
            return int(self.spark.conf.get(f"spark.{name}", None) or default)

        if self.is_classic:
            present = self.spark.sparkContext.defaultParallelism
        else:
            last = self.spark.range(1 << 16).selectExpr("max(spark_partition_id())")
            present = self.collect(last)[0][0].as_py() + 1
        executors = setting("executor.instances")
        if self.spark.conf.get("spark.dynamicAllocation.enabled", "false") == "true":
            executors = max(executors, setting("dynamicAllocation.maxExecutors"))
        return max(present, setting("cores.max") or executors * setting("executor.cores", 1))

    def shard_count(self, rows: int, block_rows: int) -> int:
        """Enough shards for each to stay within `block_rows`, in whole waves of tasks."""
        needed = ceil(rows / block_rows)
        wave = min(self.cores, max(2, needed, ceil(rows / SMALLEST_SHARD_ROWS)))
        return wave * max(1, ceil(needed / wave))

    def collect(self, frame: DataFrame) -> pa.Table:
        """Every job of tagnet's runs through this."""
        with self.job():
            return frame.toArrow()

    def persist(self, frame: DataFrame) -> DataFrame:
        """On disk the rows need no heap, and the page cache serves them.

        Spark plans each job with all that led to it, so that it can compute a lost block again.
        In local mode there is no executor to lose, and forgetting that history halves a small
        run's time. Spark frees such blocks by itself, once nothing refers to them.
        """
        if self.is_local:
            with self.job():
                return frame.localCheckpoint(eager=False, storageLevel=StorageLevel.DISK_ONLY)
        self._persisted.append(frame.persist(StorageLevel.DISK_ONLY))
        return frame

    def unpersist(self, frame: DataFrame) -> None:
        if any(kept is frame for kept in self._persisted):
            self._persisted = [kept for kept in self._persisted if kept is not frame]
            frame.unpersist()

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

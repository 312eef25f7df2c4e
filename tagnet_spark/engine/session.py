"""Starting Spark: quietly and on loopback by itself, or as spark-submit or SPARK_REMOTE say."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.java import ensure_java
from tagnet_spark.engine.settings import EngineSettings

StartSpark = Callable[[], AbstractContextManager[Cluster]]

LOOPBACK = "127.0.0.1"
LOCAL_SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # Nothing crosses a network, so compressing would only cost time.
    "spark.shuffle.compress": "false",
    "spark.rdd.compress": "false",
    "spark.broadcast.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.buffer.size": str(1 << 20),
    "spark.shuffle.file.buffer": "256k",
    # Arrays come and go by the megabyte. Huge pages, and reusing freed memory, spare page faults.
    "spark.executorEnv.GLIBC_TUNABLES": (
        "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=268435456"
    ),
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
    # The JVM only schedules and copies, so its optimising compiler would cost more than it gains.
    "spark.driver.extraJavaOptions": (
        "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
        "-XX:+UseTransparentHugePages -XX:MetaspaceSize=256m -Xms640m -XX:MinHeapFreeRatio=20"
    ),
}


@contextmanager
def start_spark(
    settings: EngineSettings, progress: Progress | None = None, *, verbose: bool = False
) -> Iterator[Cluster]:
    """A session for one job. One that the caller's program has open is used, and left open."""
    with ExitStack() as stack:
        if (spark := SparkSession.getActiveSession()) is None:
            is_given = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"} & os.environ.keys()
            spark = _join() if is_given else _launch(settings, verbose)
            stack.callback(spark.stop)
        yield stack.enter_context(Cluster(spark, progress))


def _join() -> SparkSession:
    """Its log level, like its other settings, is the cluster's business."""
    if "SPARK_REMOTE" in os.environ or os.environ.get("SPARK_API_MODE") == "connect":
        return SparkSession.builder.getOrCreate()
    spark = _classic(None)
    if str(spark.sparkContext.master).partition("[")[0] == "local":
        spark.sparkContext.pythonExec = sys.executable
    return spark


def _classic(conf: SparkConf | None) -> SparkSession:
    # An element is a whole block already, so Spark need not batch them.
    return SparkSession(SparkContext(conf=conf, batchSize=1))


def _launch(settings: EngineSettings, verbose: bool) -> SparkSession:
    ensure_java()
    os.environ |= {"SPARK_LOCAL_IP": LOOPBACK, "PYSPARK_PYTHON": sys.executable}
    own = {
        "spark.app.name": "tagnet",
        "spark.master": f"local[{settings.cores or '*'}]",
        "spark.driver.memory": f"{_heap_megabytes(settings)}m",
        "spark.log.level": "INFO" if verbose else "OFF",
    }
    earlier = set(psutil.Process().children())
    try:
        with ExitStack() as stack:
            if not verbose:
                stack.enter_context(_silenced_children())
            return _classic(SparkConf().setAll([*(LOCAL_SETTINGS | own).items()]))
    except KeyboardInterrupt:
        # A JVM that is still starting would not notice that its parent has gone.
        for child in set(psutil.Process().children()) - earlier:
            with suppress(psutil.Error):
                for process in [*child.children(recursive=True), child]:
                    process.kill()
        raise


@contextmanager
def _silenced_children() -> Iterator[None]:
    """Processes started meanwhile inherit a standard error that leads nowhere."""
    sys.stderr.flush()
    original, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(nowhere)


def _heap_megabytes(settings: EngineSettings) -> int:
    """The JVM only passes blocks along, so it needs room for a few of them per core."""
    wanted = 1024 + (settings.cores or psutil.cpu_count()) * settings.block_rows * 128 // 2**20
    return int(max(1024, min(wanted, psutil.virtual_memory().total // 3 // 2**20)))

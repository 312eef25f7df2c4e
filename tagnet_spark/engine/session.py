"""Starting Spark: quietly and on loopback by itself, or as spark-submit set it up."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway

from tagnet_spark.engine.failures import plain_failures
from tagnet_spark.engine.java import ensure_java
from tagnet_spark.engine.settings import EngineSettings

LOOPBACK = "127.0.0.1"

LOCAL_DEFAULTS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    # Nothing crosses a network, so compressing would only cost time.
    "spark.shuffle.compress": "false",
    "spark.rdd.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.python.daemon.module": "tagnet_spark.engine.daemon",
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.buffer.size": str(1 << 20),
    "spark.shuffle.file.buffer": "256k",
    # Arrays come and go by the megabyte; huge pages spare most of the page faults.
    "spark.executorEnv.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}

# The JVM only schedules and copies, so its optimising compiler would cost more than it gains.
JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    "-XX:+UseTransparentHugePages"
)


@contextmanager
def spark_context(settings: EngineSettings, *, verbose: bool = False) -> Iterator[SparkContext]:
    if "PYSPARK_GATEWAY_PORT" not in os.environ and SparkContext._gateway is None:
        SparkContext._ensure_initialized(gateway=_launch_java(settings, verbose))
    SparkContext._ensure_initialized()
    conf = SparkConf()
    conf.setIfMissing("spark.app.name", "tagnet")
    conf.setIfMissing("spark.ui.showConsoleProgress", "false")
    conf.setIfMissing("spark.log.level", "INFO" if verbose else "OFF")
    if conf.get("spark.master", "").partition("[")[0] == "local":
        os.environ["PYSPARK_PYTHON"] = sys.executable
        for key, value in LOCAL_DEFAULTS.items():
            conf.setIfMissing(key, value)
    # An element is a whole block already, so Spark need not batch them.
    with SparkContext(conf=conf, batchSize=1) as sc, plain_failures():
        yield sc


def _launch_java(settings: EngineSettings, verbose: bool) -> object:
    ensure_java()
    os.environ["SPARK_LOCAL_IP"] = LOOPBACK
    cores = settings.cores or "*"
    conf = SparkConf(loadDefaults=False).setMaster(f"local[{cores}]")
    conf.set("spark.driver.memory", f"{_heap_megabytes(settings)}m")
    conf.set("spark.driver.extraJavaOptions", JAVA_OPTIONS)
    output = None if verbose else subprocess.DEVNULL
    return launch_gateway(conf, {"stdout": output, "stderr": output})  # type: ignore[no-untyped-call]


def _heap_megabytes(settings: EngineSettings) -> int:
    """The JVM only passes blocks along, so it needs room for a few of them per core."""
    cores = settings.cores or psutil.cpu_count()
    wanted = 1024 + cores * settings.block_rows * 128 // 2**20
    return int(max(1024, min(wanted, psutil.virtual_memory().total // 3 // 2**20)))

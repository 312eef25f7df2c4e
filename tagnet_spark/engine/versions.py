"""The versions of Spark and Java that work together, so that a mismatch gets a plain sentence."""

import os
import re
from pathlib import Path

import pyspark

from tagnet_spark.core.errors import InputError

OLDEST_SPARK = (4, 1)
OLDEST_JAVA = 17
# Earlier Hadoop clients call Subject.getSubject, which fails from Java 23 on (HADOOP-19212).
_MENDED_HADOOP, _NEWEST_JAVA_BEFORE = (3, 4, 3), 22


def require_spark(version: str, name: str = "this session") -> None:
    """Refuse a Spark that is too old, given its `version` string."""
    if _numbers(version) < OLDEST_SPARK:
        oldest = ".".join(map(str, OLDEST_SPARK))
        raise InputError(f"tagnet needs Spark {oldest} or later, but {name} is version {version}")


def check_installation() -> None:
    """Before a JVM is started: PySpark must be new enough, and match the jars that it will load."""
    own = pyspark.__version__
    require_spark(own, "the installed PySpark")
    if (home := os.environ.get("SPARK_HOME")) is None:
        return
    found = _jar_version("spark-core_*")
    if found is None or _numbers(found)[:2] != _numbers(own)[:2]:
        raise InputError(
            f"SPARK_HOME is {home!r}, which holds {f'Spark {found}' if found else 'no Spark'}, "
            f"but PySpark is version {own}; unset SPARK_HOME to use PySpark's own copy"
        )


def newest_java() -> int | None:
    """The last Java on which this Spark's Hadoop client starts, if it is known to have one."""
    hadoop = _jar_version("hadoop-client-api")
    return _NEWEST_JAVA_BEFORE if hadoop and _numbers(hadoop) < _MENDED_HADOOP else None


def _jar_version(name: str) -> str | None:
    home = Path(os.environ.get("SPARK_HOME", Path(pyspark.__file__).parent))
    jar = next(home.glob(f"jars/{name}-[0-9]*.jar"), None)
    return re.findall(r"-(\d[\d.]*\d)", jar.name)[0] if jar else None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))

"""Finding the cause of a failed job in Spark's stack traces."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from tagnet_spark.core.errors import InputError

_PYTHON_ERROR = re.compile(r"^([\w.]+Error): (.*(?:\n\w.*)*)", re.MULTILINE)


class JobError(RuntimeError):
    """Spark gave up on a job."""


@contextmanager
def plain_failures() -> Iterator[None]:
    """Bad input that an executor found is raised on the driver as the same error."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        trace = str(getattr(error, "java_exception", error)).strip()
        if not (causes := _PYTHON_ERROR.findall(trace)):
            first_cause = trace.partition("\n\tat ")[0].rpartition("): ")[2]
            raise JobError(" ".join(first_cause.split())) from error
        kind, message = causes[-1]
        if kind.endswith(f".{InputError.__name__}"):
            raise InputError(message) from error
        raise JobError(f"{kind}: {message}") from error

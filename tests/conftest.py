from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

import pytest

from tagnet_spark.engine.settings import EngineSettings

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session")
def sc():
    from tagnet_spark.engine.session import spark_context

    with spark_context(EngineSettings(cores=2)) as context:
        yield context


@pytest.fixture(scope="session")
def spark(sc):
    from pyspark.sql import SparkSession

    return SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real corpora in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def tagnet(sc, monkeypatch, capsys):
    """The command line, in this process and on the shared Spark context."""
    from tagnet_spark.cli.main import main
    from tagnet_spark.engine.failures import plain_failures

    @contextmanager
    def shared_context(settings, verbose):
        with plain_failures():
            yield sc

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    monkeypatch.setattr("tagnet_spark.engine.session.spark_context", shared_context)
    return call

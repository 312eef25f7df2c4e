from collections import namedtuple
from pathlib import Path

import pytest

from tagnet_spark.engine.settings import EngineSettings

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session")
def spark():
    from tagnet_spark.engine.session import start_spark

    with start_spark(EngineSettings(cores=2)) as cluster:
        cluster.spark.conf.set("spark.sql.shuffle.partitions", 2)
        yield cluster.spark


@pytest.fixture
def cluster(spark):
    from tagnet_spark.engine.cluster import Cluster

    with Cluster(spark) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real corpora in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def tagnet(spark, capsys):
    """The command line, in this process and on the shared Spark session."""
    from tagnet_spark.cli.main import main

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call

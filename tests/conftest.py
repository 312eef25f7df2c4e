from pathlib import Path

import pytest

from tagnet_spark.settings.engine import EngineSettings

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def sc():
    from tagnet_spark.spark.session import spark_context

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

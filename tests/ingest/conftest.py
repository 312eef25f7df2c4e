import pytest

from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import load_table
from tagnet_spark.ingest.settings import InputSettings


@pytest.fixture
def save(tmp_path):
    def write(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def rows_of():
    def load(path, kind=kinds.posts, **settings):
        table = load_table(str(path), kind(InputSettings(**settings)))
        return [tuple(row.values()) for row in table.to_pylist()]

    return load


@pytest.fixture
def read(save, rows_of):
    """The rows of a file with this content, read without Spark."""
    return lambda content, *kind, **settings: rows_of(save(content), *kind, **settings)

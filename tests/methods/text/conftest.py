import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.methods.text.encoder import find_encoder


@pytest.fixture(scope="session")
def encoder():
    try:
        return find_encoder("Xenova/all-MiniLM-L6-v2")
    except InputError as error:
        if "not downloaded" not in str(error):
            raise
        pytest.skip(str(error))

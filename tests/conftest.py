import os
import shutil
import socket
import subprocess
import tempfile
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


@pytest.fixture(scope="session")
def postgres():
    """The address of a real server on loopback, without a database's name."""
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
        pytest.skip("needs Debian's postgresql package")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        owner = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if owner:
            shutil.chown(folder, owner)

        def call(program, *arguments):
            command = [found[-1] / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text("hunter2")
        call("initdb", "-N", "-E", "UTF8", "-U", "site", "-A", "password", "--pwfile", "password")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        call("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            yield f"postgresql://site:hunter2@127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")

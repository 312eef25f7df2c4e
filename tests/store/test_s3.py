"""Input, output and publishing on an S3-compatible server on loopback."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from moto.server import ThreadedMotoServer

from tagnet_spark.core.location import Location
from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

ROOT = Path(__file__).parents[2]
OTHER_KEY = "other:dummy"  # an address is opened once, and each test has a server of its own
BUCKET = "tagnet"
NIGHTLY = ("--method", "tag", "--dumps", "s3a://tagnet/in", "--tie-margin", 0)
# What a cluster's session is given: a mount, and keys that the machines themselves do not have.
SESSION = {
    "fs.viewfs.mounttable.site.link./lists": "s3a://tagnet/out",
    "fs.s3a.access.key": "session",
    "fs.s3a.secret.key": "hunter2",
}
ORDER = [(column, "ascending") for column in ("user", "tag", "rank")]


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    # With all of these set, no client looks for an account or contacts another address.
    for name, value in {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    bucket = boto3.Session().resource("s3").create_bucket(Bucket=BUCKET)
    yield bucket
    bucket.objects.all().delete()
    server.stop()


@pytest.fixture
def requests(monkeypatch):
    """The headers of every request that the server gets."""
    seen, serve = [], DomainDispatcherApplication.__call__

    def record(application, request, respond):
        seen.append(dict(request))
        return serve(application, request, respond)

    monkeypatch.setattr(DomainDispatcherApplication, "__call__", record)
    return seen


def call(*command, status=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=variables)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def submit_nightly():
    settings = [f"--conf=spark.hadoop.{name}={value}" for name, value in SESSION.items()]
    submit = ("spark-submit", "--properties-file", ROOT / "conf" / "spark-local.conf", *settings)
    return call(*submit, ROOT / "jobs" / "nightly.py", *NIGHTLY, "--out", "viewfs://site/lists")


def deliver(s3, folder, day, seed):
    posts, linkouts = write_dump(folder, SHAPES["demo"], seed, compress=True)
    s3.upload_file(posts, f"in/{day}.bz2")
    s3.upload_file(linkouts, f"in/linkouts-{day}.bz2")
    return posts, linkouts


def published(s3):
    return json.load(s3.Object("out/latest.json").get()["Body"])["run"]


def published_lists(s3):
    parts = s3.objects.filter(Prefix=f"out/{published(s3)}/recommendations/part-")
    tables = [pq.read_table(io.BytesIO(part.get()["Body"].read())) for part in parts]
    return pa.concat_tables(tables).sort_by(ORDER)


def test_nights_on_s3_match_a_local_run(s3, requests, tagnet, tmp_path):
    out = "s3://key:hunter2@tagnet/out"
    deliver(s3, tmp_path, "2013-03-09", seed=0)
    said = call(sys.executable, "-m", "tagnet_spark", "nightly", *NIGHTLY, "--out", out)
    first = published(s3)
    posts, linkouts = deliver(s3, tmp_path, "2013-03-10", seed=1)
    requests.clear()
    said += submit_nightly()
    writes = [one for one in requests if one["REQUEST_METHOD"] not in ("GET", "HEAD")]
    assert published(s3) != first
    assert {one["HTTP_AUTHORIZATION"].split("=")[1].split("/")[0] for one in writes} == {"session"}
    assert not [one for one in writes if "HTTP_X_AMZ_COPY_SOURCE" in one]
    puts = [one["PATH_INFO"] for one in writes if one["REQUEST_METHOD"] == "PUT"]
    assert {path.startswith("/tagnet/out/") for path in puts} == {True}

    tagnet("run", "--method", "tag", "--posts", posts, "--linkouts", linkouts, "--out", tmp_path)
    [local] = tmp_path.glob("runs/*/recommendations")
    expected = pq.read_table(local).sort_by(ORDER)
    assert len(expected) > 1000
    assert published_lists(s3).select(expected.column_names) == expected

    row = expected.slice(0, 1).to_pylist()[0]
    assert row["doc"] in tagnet("show", out, "--user", row["user"], "--tag", row["tag"]).out.split()
    said += tagnet("rollback", out).out
    assert published(s3) == first
    stored = {item.key: item.get()["Body"].read() for item in s3.objects.all()}
    assert not [key for key in stored if key.rpartition("/")[2].startswith((".", "unfinished"))]
    assert b"hunter2" not in b"".join([said.encode(), *stored.values()])


def test_a_failed_write_leaves_the_earlier_object(s3):
    file = Location.of(f"s3://{OTHER_KEY}@tagnet/latest.json")
    file.write_bytes(b"whole")

    def fail_halfway():
        with file.create() as stream:
            stream.write(b"half")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        fail_halfway()
    assert [item.get()["Body"].read() for item in s3.objects.all()] == [b"whole"]

"""Input, output and publishing on an S3-compatible server on loopback."""

import io
import json
import os
import subprocess
import sys

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer

from tagnet_spark.workflows.generate.dump import write_dump
from tagnet_spark.workflows.generate.shapes import SHAPES

BUCKET = "tagnet"
NIGHTLY = ("nightly", "--method", "tag", "--dumps", "s3a://tagnet/in", "--out", "s3://tagnet/out")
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


def tagnet(*arguments, status=0):
    command = [sys.executable, "-m", "tagnet_spark", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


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


def test_nights_on_s3_match_a_local_run(s3, tmp_path):
    deliver(s3, tmp_path, "2013-03-09", seed=0)
    tagnet(*NIGHTLY)
    first = published(s3)
    posts, linkouts = deliver(s3, tmp_path, "2013-03-10", seed=1)
    tagnet(*NIGHTLY)
    second = published(s3)
    assert second != first

    tagnet("run", "--method", "tag", "--posts", posts, "--linkouts", linkouts, "--out", tmp_path)
    [local] = tmp_path.glob("runs/*/recommendations")
    expected = pq.read_table(local).sort_by(ORDER)
    assert len(expected) > 1000
    assert published_lists(s3).drop_columns("new") == expected

    row = expected.slice(0, 1).to_pylist()[0]
    target = ("--user", row["user"], "--tag", row["tag"])
    assert row["doc"] in tagnet("show", "s3://tagnet/out", *target).split()
    assert "Nothing to do" in tagnet(*NIGHTLY)

    s3.put_object(Key="in/2013-03-11.bz2", Body=posts.read_bytes()[:-1000])
    assert "2013-03-11.bz2" in tagnet(*NIGHTLY, status=2)
    assert published(s3) == second

    tagnet("rollback", "s3://tagnet/out")
    assert published(s3) == first
    names = [item.key.rpartition("/")[2] for item in s3.objects.all()]
    assert not [name for name in names if name.startswith((".", "unfinished"))]

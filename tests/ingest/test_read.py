import bz2
from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import scan
from tagnet_spark.ingest.read import linkouts_from_frame, posts_from_frame, read_posts
from tagnet_spark.ingest.settings import InputSettings

LINES = [f"{n}|u{n % 7}|2004-11-04 02:25:05+00|T{n % 3}\n".encode() for n in range(6000)]
DUMP = b"".join(LINES)
FAULTY = b"".join([*LINES[:5000], b"7|u|2004-11-04|caf\xe9\n", *LINES[5000:]])
TOLERANT = InputSettings(max_malformed=0.01)


def collect(tables):
    return [tuple(row.values()) for table in tables.collect() for row in table.to_pylist()]


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(scan, "MIN_TASK_BYTES", 1000)
    monkeypatch.setattr(scan, "MAX_TASK_BYTES", 100_000)


@pytest.fixture
def mounted(spark, tmp_path):
    """The test's folder under a scheme that Arrow does not know."""
    table = f"t{abs(hash(tmp_path))}"
    conf = spark.sparkContext._jsc.hadoopConfiguration()
    conf.set(f"fs.viewfs.mounttable.{table}.link./data", tmp_path.as_uri())
    return f"viewfs://{table}/data"


def test_a_folder_of_mixed_files_is_read_in_parallel(cluster, save, rows_of, tmp_path, small_tasks):
    save(FAULTY, "a")
    save(bz2.compress(FAULTY, 1), "b.bz2")
    columns = {"user": ["p"] * 50, "doc": range(50), "tag": ["x"] * 50}
    pq.write_table(pa.table(columns), tmp_path / "c.parquet", row_group_size=7)
    source = read_posts(cluster, str(tmp_path), TOLERANT)

    assert source.tables.shards > 2
    assert collect(source.tables) == rows_of(tmp_path, max_malformed=0.01)
    assert (source.rows, source.malformed, len(source.files)) == (12_050, 2, 3)
    assert [(file, line, text) for file, line, _, text in collect(source.rejects)] == [
        (str(tmp_path / name), 5001, "7|u|2004-11-04|caf\\xe9") for name in ("a", "b.bz2")
    ]
    assert Counter(source.sample["tag"])["x"] < 10 < len(set(source.sample["doc"]))
    table = source.tables.collect()[0]
    assert table.schema.types[:3] == [pa.dictionary(pa.int32(), pa.string())] * 3
    assert {column.num_chunks for column in table.columns} == {1}


def test_an_error_on_an_executor_names_the_true_line(cluster, save, small_tasks):
    with pytest.raises(InputError, match="input, line 5001: byte 0xe9"):
        read_posts(cluster, save(FAULTY), InputSettings())


def test_a_path_that_only_hadoop_opens(cluster, spark, save, rows_of, tmp_path, mounted):
    save(FAULTY, "a")
    save(bz2.compress(DUMP), "b.bz2")
    save("user\tdoc\ttag\r\n1\t2\tÉ\r\n".encode("utf-16"), "c.txt")
    spark.conf.set("spark.sql.files.maxPartitionBytes", 100_000)
    try:
        source = read_posts(cluster, mounted, TOLERANT)
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert Counter(collect(source.tables)) == Counter(rows_of(tmp_path, max_malformed=0.01))
    assert [reject[:2] for reject in collect(source.rejects)] == [(f"{mounted}/a", 5001)]


def test_parquet_and_bad_files_through_hadoop(cluster, save, tmp_path, mounted):
    pq.write_table(pa.table({"user": [1], "doc": [2], "tag": ["X"]}), tmp_path / "a.parquet")
    source = read_posts(cluster, f"{mounted}/*.parquet", InputSettings())
    assert collect(source.tables) == [("1", "2", "x", None)]
    packed = bz2.compress(DUMP * 2, 1)
    save(packed[:-20], "cut.bz2")
    save(packed[:-200] + b"damage" + packed[-194:], "damaged.bz2")
    for name, cause in [("gone", "no such"), ("cut.bz2", "cut off"), ("damaged.bz2", "be read")]:
        with pytest.raises(InputError, match=cause):
            read_posts(cluster, f"{mounted}/{name}", InputSettings())


def test_frames_are_treated_as_files_are(cluster, spark):
    when = datetime(2006, 2, 4, 9, 36, 4, tzinfo=UTC)
    frame = spark.createDataFrame(
        [(7, "e\u0301", [" A", "b"], when), (8, "x", None, None), (None, "x", ["c"], None)],
        "`user.id` long, movieId string, tags array<string>, timestamp timestamp",
    )
    source = posts_from_frame(cluster, frame, InputSettings(max_malformed=0.5))
    assert collect(source.tables) == [
        ("7", "é", "a", when),
        ("7", "é", "b", when),
        ("8", "x", "", None),
    ]
    assert source.malformed == 1
    assert linkouts_from_frame(cluster, frame, InputSettings()).rows == 3
    with pytest.raises(InputError, match="DataFrame of posts: no column for tag"):
        posts_from_frame(cluster, frame.drop("tags"), InputSettings())

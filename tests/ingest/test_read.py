import bz2
import gzip
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import hadoop, kinds, scan
from tagnet_spark.ingest.read import input_version, read_posts, read_table
from tagnet_spark.ingest.settings import InputSettings
from tests.corpora import manifest_of, published

LINES = [f"{n}|u{n % 7}|2004-11-04 02:25:05+00|T{n % 3}\n".encode() for n in range(6000)]
DUMP = b"".join(LINES)
FAULTY = b"".join([*LINES[:5000], b"7|u|2004-11-04|caf\xe9\n", *LINES[5000:]])
TOLERANT = InputSettings(max_malformed=0.01)


def collect(tables):
    return [tuple(row.values()) for table in tables.collect() for row in table.to_pylist()]


@pytest.fixture
def small_tasks(monkeypatch, spark):
    monkeypatch.setattr(scan, "MIN_TASK_BYTES", 1000)
    monkeypatch.setattr(scan, "MAX_TASK_BYTES", 100_000)
    monkeypatch.setattr(hadoop, "WHOLE_FILE_BYTES", 2000)
    spark.conf.set("spark.sql.files.maxPartitionBytes", 100_000)
    yield
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.fixture
def mounted(spark, tmp_path):
    """The test's folder under a scheme that Arrow does not know."""
    table = f"t{abs(hash(tmp_path))}"
    spark.conf.set(f"fs.viewfs.mounttable.{table}.link./data", tmp_path.as_uri())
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


def test_a_csv_is_shared_among_tasks_whatever_its_quotes_hold(cluster, save, small_tasks):
    def read(note):
        rows = "".join(f'u{n},{n},"{note}"\n' for n in range(50_000))
        source = read_posts(cluster, save("user,doc,note\n" + rows), InputSettings())
        assert [row[1] for row in collect(source.tables)] == [str(n) for n in range(50_000)]
        return source.tables.shards

    assert read("first\n" + "second " * 12) > 2
    # Here a cut is likely to fall inside quotes, so the file is read again by one task.
    assert read("first\n" + "a,b,c\n" * 14 + "last") == 1


def test_a_path_that_only_hadoop_opens(cluster, save, rows_of, tmp_path, mounted, small_tasks):
    save(FAULTY, "a")
    save(bz2.compress(DUMP), "b[1].bz2")
    save(("user\tdoc\ttag\r\n" + "1\t2\tÉ\r\n" * 300).encode("utf-16"), "c d.txt")
    save("user,doc\n" + 'a,"1"\n' * 20_000, "tag=x%20y/d.csv")
    pq.write_table(pa.table({"user": [1], "doc": [2], "tag": ["X"]}), tmp_path / "e.parquet")
    source = read_posts(cluster, mounted, TOLERANT)
    assert Counter(collect(source.tables)) == Counter(rows_of(tmp_path, max_malformed=0.01))
    assert [reject[:2] for reject in collect(source.rejects)] == [(f"{mounted}/a", 5001)]


def test_tables_and_bad_files_through_hadoop(cluster, save, tmp_path, mounted, small_tasks):
    save("", "t/user=007/_SUCCESS")
    pq.write_table(pa.table({"doc": range(999)}), tmp_path / "t/user=007/a.parquet")
    source = read_posts(cluster, f"{mounted}/t", InputSettings())
    assert collect(source.tables) == [("007", str(doc), "", None) for doc in range(999)]
    shutil.copytree(Path(__file__).parent / "cases/delta-table", tmp_path / "delta")
    assert read_posts(cluster, f"{mounted}/delta", InputSettings()).rows == 30
    save(bz2.compress(DUMP * 2, 1)[:-500], "cut.bz2")
    save(gzip.compress(DUMP)[:-20], "cut.gz")
    for name, cause in [
        ("gone", "no such"),
        ("cut.bz2", "be read"),
        ("cut.gz", "be read"),
        ("delta/*.parquet", "Delta format"),
    ]:
        with pytest.raises(InputError, match=f"{name.partition('/')[0]}.*{cause}"):
            read_posts(cluster, f"{mounted}/{name}", InputSettings())


def test_blocks_computed_again_hold_the_same_rows_or_fail(cluster, spark, save, tmp_path):
    path = save(DUMP, "dump")
    flag = tmp_path / "flag"
    fickle = spark.range(9).mapInArrow(
        lambda batches: (b[flag.exists() :] for b in batches), "id long"
    )
    sources = [
        read_posts(cluster, source, InputSettings())
        for source in (path, fickle.selectExpr("id as user", "id as doc"))
    ]
    save(DUMP[: len(LINES[0])], "dump")
    flag.touch()
    for source in sources:
        source.tables.unpersist()
        with pytest.raises(InputError, match="changed while it was being read"):
            source.tables.collect()


def test_a_table_in_the_catalog(cluster, spark):
    def version(query):
        spark.sql(query).createOrReplaceTempView("saved")
        return input_version("table:saved", lambda: cluster)

    assert version("select 1 user, 3 doc") != version("select 1 user, 2 doc, true private")
    assert collect(read_posts(cluster, "table:saved", InputSettings()).tables) == [
        ("1", "2", "", None, True)
    ]
    with pytest.raises(InputError, match=r"table:gone: .*cannot be found"):
        read_posts(cluster, "table:gone", InputSettings())


def test_frames_are_treated_as_files_are(cluster, spark):
    when = datetime(2006, 2, 4, 9, 36, 4, tzinfo=UTC)
    frame = spark.createDataFrame(
        [(7, "e\u0301", [" A", "b"], when), (8, "x", None, None), (None, "x", ["c"], None)],
        "`user.id` long, movieId string, tags array<string>, timestamp timestamp",
    )
    source = read_posts(cluster, frame, InputSettings(max_malformed=0.5))
    assert collect(source.tables) == [
        ("7", "é", "a", when),
        ("7", "é", "b", when),
        ("8", "x", "", None),
    ]
    assert source.malformed == 1
    assert read_table(cluster, frame, kinds.linkouts(InputSettings())).rows == 3
    with pytest.raises(InputError, match="DataFrame of posts: no column for doc"):
        read_posts(cluster, frame.drop("movieId"), InputSettings())


def test_a_frame_that_only_loads_parquet_is_read_from_its_files(cluster, spark, tmp_path):
    for name, doc in (("a b.parquet", 1), ("c.parquet", 2)):
        pq.write_table(pa.table({"user": ["u"], "doc": [doc]}), tmp_path / name)
    whole = spark.read.parquet(str(tmp_path))
    for frame, docs, files in [
        (whole, ["1", "2"], 2),
        (spark.read.parquet(str(tmp_path / "c.parquet")), ["2"], 1),
        (whole.where("doc = 1"), ["1"], 0),
        (whole.toDF("doc", "user"), ["u", "u"], 0),
    ]:
        source = read_posts(cluster, frame, InputSettings())
        assert ([row[1] for row in collect(source.tables)], len(source.files)) == (docs, files)


def test_a_run_shows_and_records_its_reading(tagnet, save, tmp_path):
    pairs = "".join(f"u{n % 5},{n % 7}\n" for n in range(20))
    posts, titles = save("userId,movie\n" + pairs, "posts"), save("id,name\nx,X\n", "titles")
    out = tmp_path / "out"
    outcome = tagnet(
        "run", "--posts", posts, "--titles", titles, "--out", out, "--method", "popular"
    )
    assert outcome.status == 0
    for said in ("user = userId, doc = movie", "have no tag", "have no time", "no document"):
        assert said in " ".join((outcome.out + outcome.err).split())
    assert manifest_of(out)["inputs"]["posts"]["columns"] == {"user": "userId", "doc": "movie"}
    assert {row["user"] for row in published(out)} == {f"u{n}" for n in range(5)}

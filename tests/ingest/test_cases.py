"""Inputs that were once misread, and others of their kinds: each is read rightly or refused."""

import csv
import io
import random
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import header_of, load, load_table
from tagnet_spark.ingest.columns import Columns
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.settings import InputSettings

CASES = Path(__file__).parent / "cases"
DAY = datetime(2006, 2, 4, tzinfo=UTC)
MORNING = DAY.replace(hour=9, minute=36)
STAMP = "2006-02-04 09:36:00+00"


def summary_of(path, kind=kinds.posts, **settings):
    return load(str(path), kind(InputSettings(**settings)))[1]


@pytest.mark.parametrize(
    ("name", "settings", "rows", "column", "expected"),
    [
        ("quote-swallows-rows.tsv", {}, 11, "tag", {"t", '"social', 'vinyl 12"'}),
        ("spark-written.csv", {}, 36, "tag", {'the "best" ever'}),
        ("data-row-taken-as-header.csv", {"columns": "user,doc,tag"}, 10, "doc", {"Time"}),
        ("pipe-user-first.txt", {"columns": "user,doc,time,tag"}, 7, "user", {"a", "b", "c"}),
        ("content-beats-url.csv", {"columns": "doc=url"}, 7, "doc", {"http://x/1"}),
        ("tags-in-one-cell.csv", {"tag_separator": ","}, 14, "tag", {"ml", "ai"}),
        ("tags-in-one-cell.csv", {"tag_separator": "none"}, 7, "tag", {"ml, ai"}),
        ("space-separated-tags.jsonl", {"tag_separator": "space"}, 72, "tag", {"workspaces"}),
        ("tag-key-renamed.jsonl", {}, 9, "tag", {"t"}),
        ("time-added.csv", {"tag_separator": "|"}, 72, "tag", {"jazz", "mit ä"}),
        ("compact-dates.csv", {}, 7, "time", {DAY}),
        ("compact-times.csv", {}, 7, "time", {MORNING}),
        ("day-numbers.csv", {"time_format": "spreadsheet"}, 7, "time", {DAY}),
        ("gmt-plus-sign.csv", {}, 7, "time", {MORNING.replace(hour=8)}),
        ("dotted-clock.csv", {}, 7, "time", {datetime(2015, 8, 4, 4, 20, 58, 0, UTC)}),
        ("scientific-epoch.csv", {}, 36, "time", {datetime(2020, 9, 13, 12, 26, 40, 0, UTC)}),
        ("float-id-parts", {}, 8, "doc", {"1", "2", "3"}),
        ("decimal-ids.parquet", {}, 7, "doc", {"0", "1", "2"}),
        ("uuid-ids.parquet", {}, 7, "doc", {"80000000-0000-0000-0000-000000000001"}),
        ("hive-by-date", {}, 7, "time", {DAY}),
        ("delta-table", {}, 30, "user", {"u0", "u4"}),
        ("posts.csv.xz", {}, 2, "user", {"a", "b"}),
    ],
)
def test_a_case_is_read_rightly(name, settings, rows, column, expected):
    table = load_table(str(CASES / name), kinds.posts(InputSettings(**settings)))
    found = set(table[column].to_pylist())
    assert len(table) == rows
    assert expected <= found
    assert not found & {"", None, "3.0", "u5"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pipe-user-first.txt", "line 1: .*--columns user,doc,tag,time"),
        ("content-beats-url.csv", "'url' and 'content' could each be the doc.*--columns doc=NAME"),
        ("tags-in-one-cell.csv", "line 2: .*--tag-separator"),
        ("space-separated-tags.jsonl", "line 1: .*--tag-separator space"),
        ("day-numbers.csv", "line 2: .*--time-format spreadsheet"),
        ("posts.tar.gz", "tar archive"),
        ("tags-list-of-struct.parquet", "'tags' of type list.*cannot be the tag"),
        ("cr-and-nul.txt", r"line 2: .*NUL byte, which is not text$"),
        ("delta-table/*.parquet", "Delta format"),
    ],
)
def test_a_case_is_refused_with_its_cause(rows_of, name, message):
    with pytest.raises(InputError, match=f"{name.partition('/')[0]}.*{message}"):
        rows_of(CASES / name)


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ((CASES / "bare-linkouts.txt").read_text(), "python rust book java"),
        ("book\nrust\njava\n", "book rust java"),
        ("book\n1\n2\n", "1 2"),
        ("rust\nid\n", "rust id"),
        ("url\nhttp://x/a,b\nhttp://x/c\n", "http://x/a,b http://x/c"),
        ("x\n1\n2\n3\n", "x 1 2 3"),
    ],
)
def test_a_bare_list_keeps_every_id(read, content, ids):
    assert [doc for (doc,) in read(content, kinds.only)] == ids.split()


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ('user,doc,tag\na,1,"x\nb,2,12"\n', {}, "line 2: .*--quotes none.*--quotes doubled"),
        ('user;doc;tag\na;"1;x\nb;2;y\nc;3";z\n', {"max_malformed": 0.9}, "line 2: .*--quotes"),
        ("user,doc,Date,Date Added\na,1,2001-01-01,2002-01-01\n", {}, "could each be the time"),
        ("user,owner,doc\na,b,1\n", {}, "could each be the user"),
        ("user,doc,tags,keywords\na,1,x,y\n", {}, "could each be the tag"),
        ("a,1,x\nuser,book,y\nb,2,z\n", {}, "line 1: no column"),
        ("Reader,ISBN,Shelf\na,1,x\nb,2,y\n", {"columns": "user,doc,tag"}, "--header yes"),
        (f"ann|1|{STAMP}|x\n", {}, "--columns"),
        (f"1|2|{STAMP}|x\n", {}, "--columns"),
        (f"1|http://x|{STAMP}|x\n", {}, "--columns"),
        ("user,doc\na,3.0\nb,3.1\n", {}, "line 2: .*--decimal-ids"),
        ("user,doc\na,9.78014E+12\n", {"max_malformed": 0.9}, "line 2: .*lost digits"),
        ('user,doc\na,"1,200"\n', {}, "line 2: .*formatted as a number"),
        ("user,doc,tags\na,1,\"['x']\"\n", {}, "--tag-separator"),
        ("user,doc,date\na,1,13/02/2006\nb,2,02/13/2006\n", {}, "line 3: .*--date-order"),
        ("user,doc,date\na,1,24-02-13\n", {}, "--date-order"),
        ("user,doc,date\na,1,2006\n", {}, "--time-format"),
        ("user,doc,date\na,1,04022006\n", {}, "--time-format"),
        ("user,doc,date\na,1,20060204\nb,2,20060231\n", {}, "line 3: .*--time-format"),
        ("user,doc,date\na,1,2006-02-04\nb,2,38752\n", {}, "line 3: .*--time-format"),
        ("user,doc,date\na,1,Feb 2006\n", {}, "not a time"),
        ("user,doc,private\na,1,maybe\n", {}, "line 2: column 'private'"),
        ("user,doc,public\na,1,\n", {}, "line 2: column 'public'"),
        ("user,doc,visibility\na,1,1\n", {}, "line 2: column 'visibility'"),
        ('{"user":1,"doc":2,"shared":true}\n{"user":1,"doc":3}\n', {}, "only some of the rows"),
        ('{"user":1,"url":2}\n' * 9000 + '{"user":1,"url":2,"item":3}\n', {}, "line 9001: .*each"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_has_two_readings_gets_a_question(read, content, settings, message):
    with pytest.raises(InputError, match=message):
        read(content, **settings)


@pytest.mark.parametrize(
    ("content", "settings", "rows"),
    [
        ('user,doc,tag\na,1,"x\nb,2,12"\n', {"quotes": "none"}, ['a 1 "x', 'b 2 12"']),
        ('user,doc,tag\na,1,"x\nb,2,12"\n', {"quotes": "doubled"}, ["a 1 x\nb,2,12"]),
        ('user,doc,tag\na,1,"x\ny, z, w"\n', {}, ["a 1 x\ny, z, w"]),
        ('user,doc,tag\na,="007",x\nb,"=""008""",=""\n', {}, ["a 007 x", "b 008 "]),
        ('user, doc, tag\na, 1, "x, y"\n', {}, ["a 1 x, y"]),
        ('user,doc,tag\na,1,"c:\\"\nb,2,"x,\\\\"\n', {}, ["a 1 c:\\", "b 2 x,\\\\"]),
        (
            "ann,Time,book\nbob,Dune,x\n",
            {"columns": "user,doc,tag"},
            ["ann Time book", "bob Dune x"],
        ),
        ("Reader,ISBN,Shelf\na,1,x\n", {"columns": "user,doc,tag", "header": "yes"}, ["a 1 x"]),
        ("user,doc,Shelf\na,1,x\n", {"columns": "user,doc,Shelf"}, ["a 1 x"]),
        ("username,user_id,movie,movie_id,tag_id,tag\nAnn,a,Up,1,9,x\n", {}, ["a 1 x"]),
        ("user,item,rating\na,1,5\n", {}, ["a 1 "]),
        ("a 1\nb 2\n", {"columns": "user,doc", "delimiter": "space"}, ["a 1 ", "b 2 "]),
        ("user,doc\na,3.0\nb,3.1\n", {"decimal_ids": "text"}, ["a 3.0 ", "b 3.1 "]),
        ("user,doc,tags\na,1,\"['x', 'y z']\"\n", {"tag_separator": ","}, ["a 1 x", "a 1 y z"]),
        (
            'user,doc,tags\na,1,"{x,y}"\nb,2,{}\n',
            {"tag_separator": ","},
            ["a 1 x", "a 1 y", "b 2 "],
        ),
        ("user,doc,tags\na,1,x;;y;\n", {"tag_separator": "semicolon"}, ["a 1 x", "a 1 y"]),
    ],
)
def test_what_is_settled_is_read(read, content, settings, rows):
    assert [" ".join(row[:3]) for row in read(content, **settings)] == rows


def test_backslash_escapes_survive_a_round_trip(read):
    def spell(cell):
        escaped = cell.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if set(cell) & set(',"\n') else cell

    rng = random.Random(0)
    rows = [["".join(["x", *rng.choices('ab,"\\', k=3)]) for _ in "udt"] for _ in range(2000)]
    text = "user,doc,tag\n" + "".join(",".join(map(spell, row)) + "\n" for row in rows)
    assert read(text) == [(*row, None) for row in rows]


@pytest.mark.parametrize("delimiter", "\t|,;")
def test_stray_quotes_never_cost_a_row_silently(read, delimiter):
    rng = random.Random(0)
    for _ in range(40):
        rows = [[f"u{n}", *rng.choices(["a", "b", '"c', 'd"', "e"], k=2)] for n in range(5)]
        text = "".join(delimiter.join(row) + "\n" for row in [["user", "doc", "tag"], *rows])
        try:
            found = read(text)
        except InputError:
            continue
        assert [row[0] for row in found] == [row[0] for row in rows], text


@pytest.mark.parametrize(
    "spelled",
    [
        "20060204093600",
        "200602040936",
        "20060204T093600Z",
        "20060204 093600",
        "1.13904576E9",
        "1.13904576e+12",
        "1139045760.0",
        "2006.02.04 09.36",
        "2006-02-04-09.36.00.000000",
        "2006-02-04 09-36-00",
        "2006-02-04_09-36-00",
        "2006-02-04 10:36:00 GMT+1",
        "2006-02-04 04:06:00 UTC-05:30",
        "2006-02-04T10:36:00+01:00[Europe/Paris]",
        "2006-02-04 10:36:00 +0100 CET",
        "Sat Feb 04 2006 10:36:00 GMT+0100 (Central European Standard Time)",
        "Sat Feb 04 09:36:00 +0000 2006",
        "Sat, 04 Feb 2006 09:36:00 GMT",
        "4 February 2006 9.36 am",
        "4-Feb-06 09:36",
        "04.02.2006 09.36.00",
        "09:36 04/02/06",
    ],
)
def test_a_time_in_any_usual_form(read, spelled):
    text = io.StringIO()
    csv.writer(text).writerows([["user", "doc", "saved at"], ["a", "1", spelled], ["a", "2", ""]])
    assert [row[3] for row in read(text.getvalue(), date_order="dmy")] == [MORNING, None]


def test_times_from_a_pattern_or_from_several_columns(read, save):
    assert read("user,doc,date\na,1,04022006\n", time_format="%d%m%Y")[0][3] == DAY
    assert read("user\titem\tday\tmonth\tyear\na\t1\t4\t2\t2006\n")[0][3] == DAY
    units = ",".join(f"date_{unit}" for unit in ("day", "month", "year", "hour", "minute"))
    assert read(f"user,item,{units}\na,1,4,2,2006,9,36\n")[0][3] == MORNING
    assert read("user,item,year\na,1,1999\n")[0][3] is None
    assert read("user,item,date\na,1,1999\n", columns="time=_")[0][3] is None


def test_the_reading_is_reported(save):
    summary = summary_of(CASES / "time-added.csv", tag_separator="|")
    assert summary.columns == {"user": "user", "doc": "url", "tag": "tags", "time": "time_added"}
    assert (summary.notes, summary.is_dump) == ([], False)
    assert summary_of(save(f"1|ann|{STAMP}|x\n")).is_dump
    no_tag, no_time = summary_of(save("user,item\na,1\n")).notes
    assert "have no tag" in no_tag
    assert "have no time" in no_time
    renamed = '{"user":1,"doc":2,"tag":"a"}\n{"user":1,"doc":3,"topic":"a"}\n'
    assert "1 of 2 rows have no tag" in summary_of(save(renamed)).notes[0]


@pytest.mark.parametrize("columns", [None, "user,doc,tag", "user,doc,tag,private", "doc=item"])
@pytest.mark.parametrize(
    ("header", "closed", "open_"),
    [
        ("private", "TRUE", ""),
        ("is_private", "1", "0"),
        ("shared", "no", "yes"),
        ("isPublic", "f", "t"),
        ("Visibility", "friends", "Public"),
        ("status", "private", "public"),
        ("access", "private", "open"),
        ("access", "restricted", "open"),
        ("status", "hidden", "unread"),
        ("is_shared_publicly", "no", "yes"),
    ],
)
def test_privacy_is_never_ignored(read, columns, header, closed, open_):
    rows = read(f"user,item,tag,{header}\na,1,x,{closed}\nb,2,y,{open_}\n", columns=columns)
    assert [row[4] for row in rows] == [True, False]


def test_privacy_in_other_places(read, save, rows_of, tmp_path):
    assert read("a,1,x,no\n", columns="user,doc,tag,shared")[0][4] is True
    assert read("user,doc,shared\na,1,no\n", columns="private=shared")[0][4] is True
    assert read("user,doc,shared\na,1,17\n", columns="private=_") == [("a", "1", "", None)]
    assert read("user,doc,status\na,1,unread\n") == [("a", "1", "", None)]
    late = '{"user":1,"doc":2}\n' * 9000 + '{"user":1,"doc":3,"private":true}\n'
    assert [row[1] for row in read(late) if row[4]] == ["3"]
    save("user,doc\na,1\n", "parts/private=true/x.csv")
    save("user,doc\nb,2\n", "parts/private=false/x.csv")
    assert {row[0]: row[4] for row in rows_of(tmp_path / "parts")} == {"a": True, "b": False}


def test_titles_take_text_and_drop_private_rows(read):
    export = "id,user,url,title,abstract,genres,shared\n1,a,x,X,About x,A|B,yes\n2,a,y,Y,,,no\n"
    assert read(export, kinds.titles, columns="doc=url") == [("x", "X", "About x\nA|B")]
    with pytest.raises(InputError, match=r"'id' and 'url'.*--title-columns"):
        read(export, kinds.titles)
    assert read("id,name,url\n1,X,x\n", kinds.titles) == [("1", "X")]
    assert read('{"doc":1,"title":"X","genres":["A","B"]}', kinds.titles) == [("1", "X", "A, B")]


def test_exclusions_are_for_one_user_or_for_all(read):
    assert read("user,item\na,1\n,2.0\n", kinds.exclude) == [("1", "a"), ("2", None)]
    assert read("1\n2\n", kinds.exclude) == [("1", None), ("2", None)]
    assert read("doc,user\n", kinds.exclude) == []
    with pytest.raises(InputError, match="--exclude-columns"):
        read("1,a\n2,b\n", kinds.exclude)


def test_typed_ids_are_spelled_as_people_do(tmp_path, rows_of):
    def docs(column):
        pq.write_table(pa.table({"user": ["a"] * len(column), "doc": column}), tmp_path / "p")
        return [row[1] for row in rows_of(tmp_path)]

    assert docs(pa.array([Decimal(100), Decimal("0.5")], pa.decimal128(9, 3))) == ["100", "0.5"]
    assert docs(pa.array([b"x", b"y"])) == ["x", "y"]
    for inexact in (pa.array([2.0**60]), pa.array([2.0**25], pa.float32())):
        with pytest.raises(InputError, match="lost digits"):
            docs(inexact)


def test_folders_fill_the_roles_that_files_lack(save, rows_of, tmp_path):
    save("item\n1\n", "t/user=007/tag=a%2Fb/year=2006/month=2/day=4/x.csv")
    save("item,tag\n2,own\n", "t/user=8/tag=__HIVE_DEFAULT_PARTITION__/dt=2006-02-04/x.csv")
    assert rows_of(tmp_path / "t") == [("007", "1", "a/b", DAY), ("8", "2", "own", DAY)]


def test_a_delta_table_is_read_as_its_log_says(tmp_path, rows_of):
    posts = pa.table({"user": ["a", "b", "c"], "doc": [1, 2, 3], "tag": ["x y/%", "z", None]})
    write_deltalake(
        tmp_path, posts.append_column("date", [[DAY.date()] * 3]), partition_by=["tag", "date"]
    )
    DeltaTable(tmp_path).delete("doc = 2")
    DeltaTable(tmp_path).create_checkpoint()
    assert sorted(rows_of(tmp_path)) == [("a", "1", "x y/%", DAY), ("c", "3", "", DAY)]
    with pytest.raises(InputError, match="Delta format"):
        rows_of(tmp_path / "tag=z")
    next(tmp_path.glob("tag=x*/*/*.parquet")).unlink()
    with pytest.raises(InputError, match="is gone"):
        rows_of(tmp_path)


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Structured Streaming"),
    ],
)
def test_other_table_formats_are_refused(save, rows_of, tmp_path, marker, name):
    save("{}", marker)
    shutil.copytree(CASES / "hive-by-date", tmp_path / "data")
    for path in (tmp_path, tmp_path / "data", tmp_path / "data/*/*.parquet"):
        with pytest.raises(InputError, match=f"{name} format.*table:NAME"):
            rows_of(path)


def test_a_wide_table_gives_all_its_columns(save):
    columns = Columns({"row": "row", "label": "label"}, ("row", "label"), rest=True)
    spec = InputSpec("table", columns, InputSettings(), lambda records: pa.table(records.rest))
    names = [f"x{at}" for at in range(3000)]
    path = save(f'A title\nrow,{",".join(names)},label\n1,{",".join(names)},"a, b"\n')
    assert load_table(path, spec).to_pylist() == [dict(zip(names, names, strict=True))]
    assert header_of(path, spec) == ["row", *names, "label"]

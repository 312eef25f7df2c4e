import csv
import gzip
import io
import json
import random
import unicodedata
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import kinds, parts
from tagnet_spark.ingest.check import load_table
from tagnet_spark.ingest.settings import InputSettings

HEADER = ["userId", "movieId", "tag", "timestamp"]
CELLS = [
    ["007", "12345678901234567890", 'Say "hi", twice', "1139045764"],
    ["NA", "null", "Café; olé", "1139045764000"],
    ["zoé", "1e3", "two\nlines", ""],
]
WHEN = datetime(2006, 2, 4, 9, 36, 4, tzinfo=UTC)
EXPECTED = [
    ("007", "12345678901234567890", 'say "hi", twice', WHEN),
    ("NA", "null", "café; olé", WHEN),
    ("zoé", "1e3", "two\nlines", None),
]


def table(rows=(HEADER, *CELLS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines():
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in CELLS)


SAVED = {
    "clean": table(),
    "crlf": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "semicolons": table(delimiter=";"),
    "pipes": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "blank rows": table([[], HEADER, [""] * 4, *CELLS, [], [" "]]),
    "title": 'Tags, by user\n"Exported today\n\n' + table(delimiter=";"),
    "sep line": "sep=;\n" + table(delimiter=";"),
    "decomposed": unicodedata.normalize("NFD", table()),
    "other names": table([["User ID", "ITEM", "Keyword", "created_at"], *CELLS]),
    "reordered": table([["note", *row[::-1]] for row in (HEADER, *CELLS)]),
    "spare delimiters": table([HEADER, *([*row, "", ""] for row in CELLS)]),
    "joined exports": table([HEADER, CELLS[0], HEADER, *CELLS[1:]]),
    "no last line break": table().rstrip(),
    "gzip": gzip.compress(table().encode()),
    "json lines": json_lines(),
    "json lines, utf-16": json_lines().encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(read, form):
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("awkward", [0.02, 1])
def test_random_cells_survive_a_round_trip(read, monkeypatch, delimiter, awkward):
    monkeypatch.setattr(parts, "PIECE_BYTES", 700)
    rng = random.Random(1)

    def cell():
        letters = 'ab,;\t"\n é\\' if rng.random() < awkward else "ab é"
        return f"x{''.join(rng.choices(letters, k=4))}x"

    rows = [(cell(), cell(), cell()) for _ in range(1000)]
    text = table([HEADER[:3], *rows], delimiter=delimiter)
    # Some of these cells hold what looks like whole rows, so the quotes must be vouched for.
    assert read(text, quotes="doubled") == [(*row, None) for row in rows]
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1}: "):
        read(text + "short\n", quotes="doubled")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ([], "user,doc,tag,time"),
        ([HEADER], "user,doc,tag,time"),
        ([["who", "what", "how", "when"]], "user,doc,tag,time"),
        ([["Who", "What", "How", "When"]], "who,what,how,when"),
        ([["Who", "movie", "tag", "When?"]], "user=who, time=When?"),
    ],
)
def test_columns_can_be_given(read, header, columns):
    assert read(table([*header, *CELLS]), columns=columns) == EXPECTED


def test_columns_can_be_skipped(read):
    assert read("x\t1\t2\ta, b\tz\ny\t3\t4\tc\tz\n", columns="_,doc,user,tag") == [
        ("2", "1", "a, b", None),
        ("4", "3", "c", None),
    ]


def test_movielens_10m(read):
    text = '15::4973::"excellent!::1139045764\n20::1:::a, b::c:::1139045764\n'
    assert read(text, delimiter="::", columns="user,doc,tag,time") == [
        ("15", "4973", '"excellent!', WHEN),
        ("20", "1", ":a, b::c:", WHEN),
    ]


def test_stray_quotes_are_text_between_tabs(read):
    text = 'id\tname\n1\t"Weird Al" Yankovic\n2\t"open\n3\tplain\n'
    assert read(text, kinds.titles) == [
        ("1", '"Weird Al" Yankovic'),
        ("2", '"open'),
        ("3", "plain"),
    ]


def test_an_unclosed_quote_is_not_followed_for_ever(read):
    with pytest.raises(InputError, match=r"line 2: .*not closed"):
        read('user,doc,tag\n1,2,"open\n' + f"3,4,{'a' * 999}\n" * 2000)


def test_an_unclosed_quote_costs_one_row(read):
    rows = read('user,doc,tag\n1,2,"open\n3,4,a\n5,6,"b"\n', max_malformed=0.5)
    assert [row[2] for row in rows] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("1,2,a,5\n", {}, "line 1: .*--columns user,doc,tag,time"),
        ("user,thing,rating\n1,2,3\n", {}, "no column for doc.*--columns doc=NAME"),
        ("user,artistId,trackId,tag\n1,2,3,a\n", {}, "'artistId' and 'trackId'.*--columns"),
        ("user,doc,tag,tag\n1,2,a,b\n", {}, "could each be the tag"),
        ("user,doc,tag\n", {}, "no rows"),
        ("user,doc,tag\n1,2,a,b\n", {}, "line 2: the table has 3 fields, and this row has 4"),
        ('user,doc,tag\n1,2,"a\nb"\n1,2,"c\n', {}, "line 4: a quoted field is not closed"),
        ("user,doc,tag,note\n1,2,a,\n,,,\n,,,x\n", {}, "line 4: the user is empty"),
        ("user,doc,tag,time\n1,2,a,45323.41\n", {}, "line 2: .*--time-format spreadsheet"),
        ("user,doc,tag\n1,,a\n", {}, "line 2: the doc is empty"),
        (b"user,doc,tag\n1,2,caf\xe9\n", {}, "line 2: .*--encoding"),
        (b"user,doc,tag\n1,2,\x81\n", {"encoding": "cp1252"}, "0x81.*--encoding"),
        (table().encode("utf-16-le"), {}, "--encoding"),
        (table().encode("utf-16")[:-1], {}, "cannot be read|line"),
        ("1,2,a\n", {"columns": "user,doc,tag,time"}, "more columns than there are"),
        ("1,2,a\n", {"columns": "user"}, "--columns user: give the columns"),
        ("1,2,a,b\n", {"columns": "user,doc,tag,tag"}, "names tag twice"),
        ("user,doc,tag\n1,2,a\n", {"columns": "time=when"}, "no column for time"),
        ('{"user":1,"doc":2,"tag":"a"}\n\n{"user":1,\n', {}, "line 3: not valid JSON"),
        ('{"user":1,"doc":[2],"tag":"a"}\n', {}, "line 1: 'doc' holds neither"),
        ('{"user":1,"doc":2,"tag":"\\ud800"}\n', {}, "line 1: .*surrogate"),
        ('[\n{"user":1,"doc":2,"tag":"a"},\n{"user":1,"doc":2,"tag":"b"}\n]', {}, "each line"),
    ],
)
def test_what_cannot_be_read_names_its_cause(read, content, settings, message):
    with pytest.raises(InputError, match=message):
        read(content, **settings)


def test_a_given_encoding_yields_to_a_byte_order_mark(read):
    assert read(table().encode("cp1252"), encoding="cp1252") == EXPECTED
    assert read(table().encode("utf-8-sig"), encoding="cp1252") == EXPECTED


@pytest.mark.parametrize("wrong", [{"encoding": "rot13"}, {"encoding": "x"}, {"delimiter": '"'}])
def test_unusable_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        InputSettings(**wrong)


@pytest.mark.parametrize(
    "spelled",
    [
        "1139045764",
        "1139045764.0",
        "1139045764000",
        "1139045764000000",
        "1139045764000000000",
        "2006-02-04T09:36:04Z",
        "2006-02-04 09:36:04",
        "2006-02-04 10:36:04.000000000+01",
        "2006-02-04 09:36:04 UTC",
        "2006/02/04 09:36:04",
        "Feb 4, 2006 9:36:04 AM",
    ],
)
def test_times(read, spelled):
    alone = [HEADER, ["1", "2", "a", spelled]]
    assert read(table(alone))[0][3] == WHEN
    assert [row[3] for row in read(table([*alone, ["1", "2", "a", "N/A"]]))] == [WHEN, None]


@pytest.mark.parametrize(
    "spelled", ["Monday", "10:30", "31/31/2006", "2006-02-04 09:36 IST", "9" * 25]
)
def test_what_is_not_a_whole_time_is_malformed(read, spelled):
    with pytest.raises(InputError, match=r"line 2: .* is not a time"):
        read(table([HEADER, ["1", "2", "a", spelled]]))


def test_day_against_month_is_never_guessed(read):
    text = "user,doc,tag,date\n1,2,a,13/02/2024\n1,2,a,01/02/2024\n"
    with pytest.raises(InputError, match=r"line 3: .*--date-order"):
        read(text, max_malformed=0.9)
    with pytest.raises(InputError, match=r"line 2: .*not a time"):
        read(text, date_order="mdy")
    assert read(text, date_order="dmy")[1][3].date() == date(2024, 2, 1)
    assert read(text.replace("13/02", "02/13"), date_order="mdy")[1][3].date() == date(2024, 1, 2)


def test_lists_of_tags(read):
    expected = [("1", "2", "a", None), ("1", "2", "b", None), ("1", "3", "", None)]
    assert read('user,doc,tags\n1,2,"A, b"\n1,3,\n', tag_separator=",") == expected
    assert read('{"user":1,"doc":2,"tags":["A","b"]}\n{"user":1,"doc":3,"tags":[]}') == expected


def test_json_numbers_keep_their_digits_and_keys_may_be_absent(read):
    text = '{"user":12345678901234567890,"doc":1.10}\n{"tag":"a","doc":2,"user":1}\n'
    assert read(text) == [("12345678901234567890", "1.10", "", None), ("1", "2", "a", None)]


@pytest.mark.parametrize(
    "value", [date(2006, 2, 4), datetime(2006, 2, 4), 1139011200, 1139011200.0]
)
def test_parquet_times(tmp_path, rows_of, value):
    columns = {"user": [1, 1], "doc": [2, 2], "tag": [None, None], "time": [None, value]}
    pq.write_table(pa.table(columns), tmp_path / "posts")
    assert [row[3] for row in rows_of(tmp_path)] == [None, datetime(2006, 2, 4, tzinfo=UTC)]


def test_parquet_of_any_fitting_type(tmp_path, rows_of):
    columns = {
        "User ID": pa.array([7.0, 1e15]),
        "item": pa.array(["007", "x"], pa.large_string()).dictionary_encode(),
        "tags": pa.array([["A", "b"], None], pa.large_list(pa.string())),
        "time": pa.array([WHEN, None], pa.timestamp("ns", "Asia/Tokyo")),
    }
    path = tmp_path / "posts.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=1)
    assert rows_of(path) == [
        ("7", "007", "a", WHEN),
        ("7", "007", "b", WHEN),
        ("1000000000000000", "x", "", None),
    ]
    for item, message in [([{"a": 1}] * 2, "cannot be the doc"), ([1, None], "row 2: the doc")]:
        pq.write_table(pa.table({**columns, "item": item}), path)
        with pytest.raises(InputError, match=message):
            rows_of(path)


@pytest.mark.parametrize(
    "content",
    [
        "007\n8\n",
        "id\n007\n8\n",
        "imdbId,movieId\n1,007\n2,8\n",
        "artist,id\na,007\nb,8\n",
        "Movies\n\nmovieId;imdbId\n007;1\n8;2\n",
    ],
)
def test_any_table_of_legitimate_ids(read, content):
    assert read(content, kinds.linkouts, delimiter="::") == [("007", None), ("8", None)]


IN_ORDER = {"columns": "user,doc,tag,time"}
TAGREC = {"columns": "user,doc,time,tag", "tag_separator": ","}


@pytest.mark.parametrize(
    ("name", "settings", "rows", "users", "docs"),
    [
        ("citeulike-raw-rows/who-posted-what.txt", {}, 15, 2, 5),
        ("ml-latest-small/tags.csv", {}, 3683, 58, 1572),
        ("hetrec-lastfm/user_taggedartists.dat", {}, 186_479, 1892, 12_523),
        ("hetrec-movielens/user_taggedmovies.dat", IN_ORDER, 47_957, 2113, 5908),
        ("bibsonomy-tagrec/bib_sample.txt", TAGREC, 161_509, 788, 8711),
        ("citeulike-tagrec/cul_sample_test.txt", TAGREC, 25_795, 8322, 8168),
    ],
)
def test_real_files_hold_what_their_makers_say(shared_data, name, settings, rows, users, docs):
    found = load_table(str(shared_data / name), kinds.posts(InputSettings(**settings)))
    assert (len(found), len(found["user"].unique()), len(found["doc"].unique())) == (
        rows,
        users,
        docs,
    )

import csv
import json

import pyarrow.parquet as pq
import pytest

from tagnet_spark.cli.main import main
from tests.store.stored import ROWS, SCHEMA, publish

AS_JSON = json.loads(json.dumps(ROWS, default=str))
RELATED = [{"doc": "1", "rank": 1, "related_doc": "2", "score": 0.5}]


def export(folder, name, *flags):
    return main(["export", str(folder), "--to", str(folder / name), *flags])


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_json_lines_keeps_every_value(tmp_path):
    publish(tmp_path, ROWS)
    assert export(tmp_path, "all.jsonl") == 0
    assert read_json_lines(tmp_path / "all.jsonl") == AS_JSON


def test_parquet_keeps_every_value(tmp_path):
    publish(tmp_path, ROWS)
    assert export(tmp_path, "all.parquet") == 0
    table = pq.read_table(tmp_path / "all.parquet")
    assert (table.schema, table.to_pylist()) == (SCHEMA, ROWS)


@pytest.mark.parametrize(
    ("asked_of_run", "flags", "named"),
    [
        (None, [], False),
        (None, ["--name-neighbours"], True),
        (True, [], True),
        (True, ["--no-name-neighbours"], False),
    ],
)
def test_neighbours_are_named_only_on_request(tmp_path, capsys, asked_of_run, flags, named):
    publish(tmp_path, ROWS, name_neighbours=asked_of_run)
    export(tmp_path, "all.jsonl", *flags)
    assert any(row["via_tag"] for row in read_json_lines(tmp_path / "all.jsonl")) == named
    main(["show", str(tmp_path), "--user", "007u", *flags])
    assert ("filed under '007'" in capsys.readouterr().out) == named


@pytest.mark.parametrize("flag", ["--table", "--from"])
def test_another_table(tmp_path, flag):
    publish(tmp_path, ROWS, related=RELATED)
    assert export(tmp_path, "related.jsonl", flag, "related") == 0
    assert read_json_lines(tmp_path / "related.jsonl") == RELATED


@pytest.mark.parametrize(
    ("posts", "target"),
    [
        ("{}/in/posts.csv", "in/posts.csv"),
        ("{}/in/posts.csv", "in/../in/posts.csv"),
        ("{}/in/posts.csv", "link.csv"),
        ("{}/link.csv", "in/posts.csv"),
        ("{}/in", "in/more.csv"),
        ("{}/in/*.csv", "in/posts.csv"),
        ("in/posts.csv", "in/posts.csv"),
        ("other.csv", "{run}/recommendations/part-0.parquet"),
    ],
)
def test_inputs_and_runs_are_never_written_over(tmp_path, capsys, posts, target):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "posts.csv").write_text("user,doc")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in" / "posts.csv")
    run = publish(tmp_path, ROWS, posts=posts.format(tmp_path))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert export(tmp_path, target.format(run=run)) == 2
    assert "this would change" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    publish(tmp_path, ROWS)
    (tmp_path / "mine.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("mine.csv")
    assert export(tmp_path, "link.csv") == 0
    assert (tmp_path / "mine.csv").stat().st_mode & 0o777 == 0o600
    assert len(read_csv(tmp_path / "mine.csv")) == len(ROWS) + 1


def test_csv_has_no_formula_and_changes_nothing_else(tmp_path):
    def cell(text):
        return f"'{text}" if text and text[0] in "=+-@\t\r" else text or ""

    publish(tmp_path, ROWS)
    assert export(tmp_path, "all.CSV") == 0
    header, *lines = read_csv(tmp_path / "all.CSV")
    assert header == SCHEMA.names
    for line, row in zip(lines, ROWS, strict=True):
        found = dict(zip(header, line, strict=True))
        assert float(found["score"]) == row["score"]
        for name in ("user", "tag", "doc", "via_tag"):
            assert found[name] == cell(row[name])


def test_one_user(tmp_path):
    publish(tmp_path, ROWS)
    assert export(tmp_path, "one.jsonl", "--user", "007u") == 0
    assert read_json_lines(tmp_path / "one.jsonl") == [
        row for row in AS_JSON if row["user"] == "007u"
    ]


def test_a_run_with_no_lists_has_only_a_header(tmp_path):
    publish(tmp_path, [])
    assert (export(tmp_path, "all.csv"), export(tmp_path, "all.jsonl")) == (0, 0)
    assert read_csv(tmp_path / "all.csv") == [SCHEMA.names]
    assert (tmp_path / "all.jsonl").read_bytes() == b""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["latest.json/all.csv"], "cannot write here"),
        (["all.xlsx"], "end in .csv, .jsonl or .parquet"),
        (["all.csv", "--table", "people"], "has no table 'people'"),
        (["all.csv", "--table", "lists"], "for a file, give one of"),
        (["all.csv", "--user", "nobody"], "has no list"),
    ],
)
def test_refusals(tmp_path, capsys, arguments, cause):
    publish(tmp_path, ROWS)
    assert export(tmp_path, *arguments) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("*all*"))


@pytest.mark.parametrize("damage", ["a missing file", "a garbled page"])
def test_a_failure_leaves_the_earlier_file(tmp_path, damage):
    last = publish(tmp_path, ROWS) / "recommendations" / "part-2.parquet"
    if damage == "a missing file":
        last.unlink()
    else:
        last.write_bytes(b"PAR1" + b"\xff" * 100 + last.read_bytes()[104:])
    (tmp_path / "all.csv").write_text("earlier")
    assert export(tmp_path, "all.csv") == 2
    assert [path.read_text() for path in tmp_path.glob("*all*")] == ["earlier"]

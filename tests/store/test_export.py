import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagnet_spark.cli.main import main
from tagnet_spark.corpus.names import LIST_SCHEMA
from tagnet_spark.store.manifest import Output
from tagnet_spark.store.runs import Runs

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"]
TEXTS = ["007", "null", 'a "b", c', "a=b\n=c", "back\\slash", "\x01é\u2028😀", ""]
SCHEMA = LIST_SCHEMA.append(pa.field("via_tag", "string")).append(pa.field("new", "bool"))
ROWS = [
    dict(zip(SCHEMA.names, (f"{text}u", text, at, f"{text}d", score, text, at < 4), strict=True))
    for at, text in enumerate([*FORMULAS, *TEXTS, None], 1)
    for score in (0.1 + 0.2, -1e-300 * at)
]


def publish(folder, rows):
    runs = Runs.at(str(folder))
    run, manifest = runs.begin("run", {})
    manifest.output = Output(suggestions=len(rows))
    run.manifest_file.write_json(manifest.model_dump(mode="json"))
    for part, some in enumerate((rows[:10], [], rows[10:])):
        with (run.recommendations / f"part-{part}.parquet").create() as file:
            pq.write_table(pa.Table.from_pylist(some, SCHEMA), file, row_group_size=3)
    runs.publish(run)
    return folder / "runs" / run.id / "recommendations"


def export(folder, name, *flags):
    return main(["export", str(folder), "--to", str(folder / name), *flags])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_json_lines_keeps_every_value(tmp_path):
    publish(tmp_path, ROWS)
    assert export(tmp_path, "all.jsonl") == 0
    assert [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()] == ROWS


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
    lines = (tmp_path / "one.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [row for row in ROWS if row["user"] == "007u"]


def test_a_run_with_no_lists_has_only_a_header(tmp_path):
    publish(tmp_path, [])
    assert (export(tmp_path, "all.csv"), export(tmp_path, "all.jsonl")) == (0, 0)
    assert read_csv(tmp_path / "all.csv") == [SCHEMA.names]
    assert (tmp_path / "all.jsonl").read_bytes() == b""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["latest.json/all.csv"], "cannot write here"),
        (["all.xlsx"], "end in .csv or .jsonl"),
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
    last = publish(tmp_path, ROWS) / "part-2.parquet"
    if damage == "a missing file":
        last.unlink()
    else:
        last.write_bytes(b"PAR1" + b"\xff" * 100 + last.read_bytes()[104:])
    (tmp_path / "all.csv").write_text("earlier")
    assert export(tmp_path, "all.csv") != 0
    assert [path.read_text() for path in tmp_path.glob("*all*")] == ["earlier"]

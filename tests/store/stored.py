"""Runs made by hand, with awkward text in them, for the tests that need no Spark."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from tagnet_spark.corpus.names import LIST_SCHEMA
from tagnet_spark.store.manifest import Input, Output
from tagnet_spark.store.publishing import drafting
from tagnet_spark.store.runs import Run, Runs

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"]
TEXTS = ["007", "null", 'a "b", c', "a=b\n=c", "back\\slash", "\x01é\u2028😀", ""]
SQL = ["'); drop table lists; --", "x\n\\.\ny", "\\N", "%s"]
SCHEMA = pa.schema(
    [*LIST_SCHEMA, ("via_tag", "string"), ("new", "bool"), ("first_suggested", "date32")]
)
ROWS = [
    dict(zip(SCHEMA.names, (*key, score, text, at < 4, date(2013, 1, at)), strict=True))
    for at, text in enumerate([*FORMULAS, *TEXTS, *SQL, None], 1)
    for key in [(f"{text}u", text, at, f"{text}d")]
    for score in (0.1 + 0.2, -1e-300 * at)
]


def publish(folder, rows, posts="posts.csv", name_neighbours=True, **tables):
    """Returns the run's folder."""
    runs = Runs.at(str(folder))
    place, manifest = runs.begin("run", {"name_neighbours": name_neighbours, "top": 20})
    run = Run(place)
    manifest.output = Output(suggestions=len(rows))
    manifest.inputs["posts"] = Input(path=str(posts), rows=1, malformed=0)
    lists = pa.Table.from_pylist(rows, SCHEMA) if isinstance(rows, list) else rows
    with drafting(run.folder) as draft:
        for part, some in enumerate((lists[:10], lists[:0], lists[10:])):
            with (run.recommendations / f"part-{part}.parquet").create() as file:
                pq.write_table(some, file, row_group_size=max(3, len(some) // 10))
        for name, content in tables.items():
            with (run.folder / name / "part-0.parquet").create() as file:
                pq.write_table(pa.Table.from_pylist(content), file)
            manifest.tables[name] = len(content)
        run.manifest_file.write_json(manifest.model_dump(mode="json"))
        runs.publish(draft)
    return folder / "runs" / run.id

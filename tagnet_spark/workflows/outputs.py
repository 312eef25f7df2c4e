"""Saving the tables of a run."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.corpus.corpus import Corpus
from tagnet_spark.corpus.names import LIST_SCHEMA
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.ingest.read import Source
from tagnet_spark.store.manifest import Output
from tagnet_spark.store.novelty import mark_new
from tagnet_spark.store.parquet import write_empty, write_parts
from tagnet_spark.store.runs import Run


def save_sources(sources: Mapping[str, Source], run: Run) -> None:
    """What the run keeps of its inputs: links, titles and the rows that could not be read."""
    for name, source in sources.items():
        if source.malformed:
            write_parts(source.rejects, run.malformed / name)
    if "linkouts" in sources:
        linked = sources["linkouts"].tables.map(lambda table: table.select(["doc", "url"]))
        write_parts(linked.map(pa.Table.drop_null), run.links)
    if "titles" in sources:
        write_parts(sources["titles"].tables, run.titles)


def save_clean(pruned: Corpus, run: Run) -> None:
    write_parts(pruned.tagged_tables(), run.clean)


def save_lists(tables: Blocks[pa.Table], run: Run, compare_with: Run | None) -> Output:
    if compare_with:
        earlier = compare_with.recommendations
        tables = tables.map(lambda table: mark_new(table, earlier))
    totals = write_parts(tables, run.recommendations, _tally)
    if not run.recommendations.exists():
        write_empty(LIST_SCHEMA, run.recommendations)
    new = totals["new"] if compare_with else None
    return Output(lists=totals["lists"], suggestions=totals["rows"], new_suggestions=new)


def _tally(table: pa.Table) -> dict[str, int]:
    flags = {"lists": pc.equal(table["rank"], 1)}
    if "new" in table.column_names:
        flags["new"] = table["new"]
    sums = {name: pc.sum(column, min_count=0).as_py() for name, column in flags.items()}
    return {"rows": table.num_rows, **sums}

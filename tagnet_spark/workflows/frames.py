"""`tagnet_spark.run`: the pipeline on Spark's or pandas' DataFrames."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.core.settings import load_settings
from tagnet_spark.corpus.names import LIST_SCHEMA, ROW_SCHEMA
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import start_spark
from tagnet_spark.ingest.scan import REJECTS
from tagnet_spark.methods.registry import load_method
from tagnet_spark.methods.tables import extra_tables
from tagnet_spark.store.manifest import CleaningStage, Counts
from tagnet_spark.store.runs import Runs
from tagnet_spark.store.tables import ParquetPart, StoredTable
from tagnet_spark.workflows import run as pipeline
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs

Frame: TypeAlias = DataFrame | pd.DataFrame
Given: TypeAlias = Frame | str | os.PathLike[str]
"""A DataFrame, or anything that the command would take."""
_Tables = dict[str, tuple[Blocks[pa.Table], pa.Schema]]


class Result(NamedTuple):
    """Its tables are Spark DataFrames if the posts were, and otherwise pandas'."""

    recommendations: Frame
    """user, tag, rank, doc, score, and the reasons if the method gives any."""
    clean: Frame
    """user, doc, tag and time, after spam removal and pruning."""
    malformed: Frame
    """The rows that `max_malformed` let the run skip: file, line, cause and text."""
    counts: dict[CleaningStage, Counts]
    popular: Frame
    warnings: list[str]
    related: Frame | None = None
    people: Frame | None = None
    folder: str | None = None
    """The published run, if `out` was given."""
    unpersist: Callable[[], None] = lambda: None
    """Frees what the executors keep for the Spark DataFrames."""


def run(
    posts: Given,
    linkouts: Given | None = None,
    *,
    titles: Given | None = None,
    only: Given | None = None,
    exclude: Given | None = None,
    audit: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Clean the posts and make the lists. Other keywords are settings, such as `method="tag"`.

    Columns are found by name, as in a file. With `out`, the run is also published in that folder.
    Bad input or settings raise `InputError`.
    """
    chosen = load_settings(Settings, None, settings)
    given = dict(zip(Inputs._fields, (posts, linkouts, titles, audit, only, exclude), strict=True))
    with ExitStack() as held:
        cluster = held.enter_context(session_for(given, chosen))
        inputs = inputs_from(cluster.spark, given)
        if out is None:
            tables, facts = _compute(cluster, inputs, chosen)
        else:
            tables, facts = _publish(cluster, inputs, os.fspath(out), chosen)
        if not isinstance(posts, DataFrame):
            return Result(**{name: _to_pandas(*table) for name, table in tables.items()}, **facts)
        facts |= {name: blocks.to_frame(schema) for name, (blocks, schema) in tables.items()}
        return Result(**facts, unpersist=held.pop_all().close)


def session_for(given: Mapping[str, Any], settings: Settings) -> AbstractContextManager[Cluster]:
    """The session of any Spark DataFrame, else the active one, else a new one for the block."""
    frames = [value for value in given.values() if isinstance(value, DataFrame)]
    return Cluster(frames[0].sparkSession) if frames else start_spark(settings)


def inputs_from(spark: SparkSession, given: Mapping[str, Given | None]) -> Inputs:
    known = {name: as_input(spark, name, v) for name, v in given.items() if v is not None}
    return Inputs(**known)


def as_input(spark: SparkSession, name: str, value: Given) -> Any:
    """A path as text, and any DataFrame as Spark's."""
    if isinstance(value, DataFrame):
        return value
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if not isinstance(value, pd.DataFrame):
        raise InputError(f"{name}: should be a DataFrame or a path, not {type(value).__name__}")
    if value.empty:
        raise InputError(f"the DataFrame of {name}: there are no rows")
    named = value.reset_index() if any(value.index.names) else value
    columns = [_to_arrow(named.iloc[:, at]) for at in range(named.shape[1])]
    return spark.createDataFrame(pa.table(columns, list(map(str, named.columns))))


def _to_arrow(column: pd.Series) -> pa.Array:
    """In a type that Spark has. A time without a zone is UTC, as it is in a file."""
    try:
        array = pa.array(column)
    except (pa.ArrowException, OverflowError):  # mixed objects, as when some ids are numbers
        array = pa.array(column.astype("string"))
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", "UTC"), safe=False)
    if pa.types.is_unsigned_integer(array.type) or pa.types.is_null(array.type):
        return array.cast(pa.string())
    return array


def _to_pandas(tables: Blocks[pa.Table], schema: pa.Schema) -> pd.DataFrame:
    frame = tables.to_frame(schema)
    keys = [name for name in (schema.names[0], "tag", "rank", "doc") if name in schema.names]
    whole = tables.cluster.collect(frame).sort_by([(key, "ascending") for key in keys])
    return whole.to_pandas()


def _compute(
    cluster: Cluster, inputs: Inputs, settings: Settings
) -> tuple[_Tables, dict[str, Any]]:
    sources = inputs.read(cluster, settings)
    cleaned = sources.clean(settings, cluster.progress)
    made = load_method(settings.method).recommend(cleaned.corpora, settings)
    lists, schemas = made.tables.persist_with(lambda table: table.schema)
    tables = {
        "recommendations": (lists, schemas[0] if schemas else LIST_SCHEMA),
        "clean": (cleaned.corpora.pruned.tagged_tables(), ROW_SCHEMA),
        "malformed": (Blocks.union([one.rejects for one in sources.given().values()]), REJECTS),
    }
    for name, schema, blocks in extra_tables(cleaned.corpora, settings):
        tables[name] = blocks, schema
    counts = {stage: survey.counts for stage, survey in cleaned.surveys.items()}
    return tables, {"counts": counts, "warnings": list(sources.notes(cleaned))}


def _publish(
    cluster: Cluster, inputs: Inputs, out: str, settings: Settings
) -> tuple[_Tables, dict[str, Any]]:
    """The results are read back from the run's files, so nothing need stay persisted."""

    def stored(parts: list[ParquetPart]) -> Blocks[pa.Table]:
        return Blocks.of(cluster, parts).flat_map(ParquetPart.read)

    runs = Runs(Location.of(out, cluster.spark.conf.getAll))
    with Cluster(cluster.spark) as own:
        published = pipeline.run(
            lambda: nullcontext(own), inputs, runs, settings, own.progress, refuse_shrunk=True
        )
    manifest = published.manifest()
    found = {name: published.table(name) for name in manifest.tables if name in Result._fields}
    tables = {name: (stored(table.parts), table.schema) for name, table in found.items()}
    rejects = [StoredTable(published.malformed / name) for name in manifest.inputs]
    tables["malformed"] = stored([part for table in rejects for part in table.parts]), REJECTS
    facts = {"counts": manifest.counts, "warnings": manifest.warnings}
    return tables, facts | {"folder": str(published.folder)}

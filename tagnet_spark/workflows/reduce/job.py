"""The whole of `reduce` on one screen: read, fit or load, apply, publish."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.core.progress import Progress
from tagnet_spark.eca.distributed import OnSpark
from tagnet_spark.eca.fit import fit
from tagnet_spark.eca.model import EcaModel
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.storage import load_model
from tagnet_spark.eca.table import STATISTIC_CELLS
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest.scan import Source
from tagnet_spark.store.parquet import write_parts
from tagnet_spark.store.publishing import drafting, new_id
from tagnet_spark.workflows.reduce.attributes import Attributes
from tagnet_spark.workflows.reduce.output import Reduction, reductions
from tagnet_spark.workflows.reduce.settings import ReduceSettings
from tagnet_spark.workflows.reduce.shards import TableShard
from tagnet_spark.workflows.reduce.source import ReduceInput, labelled_blocks
from tagnet_spark.workflows.settings import Settings


class Paths(NamedTuple):
    table: str
    labels: str | None
    model: str | None
    out: str


class Reduced(NamedTuple):
    reduction: Reduction
    model: EcaModel
    rows: int
    warnings: list[str]


def reduce(
    start_spark: StartSpark, paths: Paths, out: Location, settings: Settings, progress: Progress
) -> Reduced:
    model = None if paths.model is None else load_model(Location.of(paths.model))
    files = ReduceInput.check(paths.table, paths.labels, settings, fits=model is None)
    reduction = Reduction(reductions(out) / new_id(datetime.now(UTC)))
    with drafting(reduction.folder) as draft, start_spark() as cluster:
        with progress.stage("read"):
            sources = files.read(cluster, model)
            attributes, warnings = _match(files, sources["table"], model)
            shards = files.shards(sources, attributes.spelled, settings.block_rows)
            shards, empty = shards.persist_with(TableShard.empty_rows)
        if sum(empty) and files.format != "wide":
            warnings.append(f"{sum(empty):,} rows have no attribute, and are taken as all zero")
        for name, source in sources.items():
            roles = [f"{role} = {column}" for role, column in source.columns.items()]
            progress.note(f"{name}: {', '.join(roles) or files.format}")
            warnings += source.notes
            if source.malformed:
                write_parts(source.rejects, reduction.malformed / name)
                warnings.append(f"{source.malformed:,} malformed rows of the {name} were set aside")
            source.tables.unpersist()
        if model is None:
            with progress.stage("fit"):
                model = _fit(shards, attributes, paths, settings)
            warnings += filter(None, [model.shortfall()])
        with progress.stage("apply and write"):
            rows = write_parts(shards.flat_map(partial(_apply, model)), reduction.reduced)["rows"]
            reduction.write_model(model)
        shards.unpersist()
        reduction.publish(
            draft,
            {
                "tagnet_version": version("tagnet-spark"),
                "inputs": paths._asdict(),
                "columns": {name: source.columns for name, source in sources.items()},
                "settings": settings.model_dump(include=set(ReduceSettings.model_fields))
                | model.settings.model_dump(),
                "rows": rows,
                "warnings": warnings,
                "seconds": progress.seconds,
            },
        )
    return Reduced(reduction, model, rows, warnings)


def _match(
    files: ReduceInput, table: Source, model: EcaModel | None
) -> tuple[Attributes, list[str]]:
    """The table's attributes in the model's order, and what to warn of."""
    seen, where, first_index = files.attributes(table), files.table, files.settings.first_index
    if model is None and not seen:
        raise InputError(f"{where}: no row has any attribute")
    if files.format == "wide":
        unused = ", ".join(map(repr, files.left_out(table, seen)))[:200]
        notes = [f"these columns are not taken as attributes: {unused}"] if unused else []
        return Attributes.of_header(seen, where, model), notes
    if model is None:
        return Attributes.to_fit(seen, first_index, where), []
    attributes = Attributes.to_apply(seen, first_index, where, model)
    unknown = sorted(set(seen).difference(attributes.spelled.to_pylist()))
    if not unknown:
        return attributes, []
    if len(unknown) == len(seen):
        raise InputError(f"{where}: the model knows no attribute here, such as {unknown[0]!r}")
    return attributes, [f"{len(unknown):,} attributes are new to the model, such as {unknown[0]!r}"]


def _fit(
    shards: Blocks[TableShard], attributes: Attributes, paths: Paths, settings: Settings
) -> EcaModel:
    blocks = labelled_blocks(shards, paths.labels or paths.table, settings)
    own = EcaSettings(**settings.model_dump(include=set(EcaSettings.model_fields)))
    model = fit(OnSpark(blocks), len(attributes.spelled), own)
    if own.n_components is None and (shortfall := model.shortfall()):
        raise InputError(f"{paths.table}: {shortfall}. --n-components keeps the best regardless")
    if attributes.first_index is None:
        return replace(model, names=attributes.spelled.to_pylist())
    return replace(model, first_index=attributes.first_index)


def _apply(model: EcaModel, shard: TableShard) -> Iterator[pa.Table]:
    names = model.output_names(model.attribute_names())
    step = max(1, STATISTIC_CELLS // len(names))
    for start in range(0, len(shard.ids), step):
        rows = slice(start, start + step)
        known = {"row": shard.ids[rows]}
        if shard.labels is not None:
            known["label"] = shard.labels[rows]
        outputs = np.ascontiguousarray(model.transform(shard.values[rows]).T)
        yield pa.table(known | dict(zip(names, outputs, strict=True)))

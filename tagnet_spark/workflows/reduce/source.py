"""Opening the input of `reduce`, whichever format it has."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.model import EcaModel
from tagnet_spark.eca.table import RowBlock
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.columns import key
from tagnet_spark.ingest.read import read_table
from tagnet_spark.ingest.scan import Source
from tagnet_spark.workflows.reduce import formats, wide
from tagnet_spark.workflows.reduce.recognise import recognise
from tagnet_spark.workflows.reduce.settings import ReduceSettings, TableFormat
from tagnet_spark.workflows.reduce.shards import (
    TableShard,
    distinct_attributes,
    from_libsvm,
    from_triples,
    from_wide,
)

_IF_TRIPLES = "If the table holds triples, name their columns with --triple-columns"


@dataclass(frozen=True)
class ReduceInput:
    """Files whose first lines have been checked, which needs no Spark."""

    table: str
    labels: str | None
    format: TableFormat
    header: list[str]
    """A wide table's, if it could be looked at."""
    settings: ReduceSettings

    @classmethod
    def check(cls, table: str, labels: str | None, settings: ReduceSettings, *, fits: bool) -> Self:
        if labels is None and settings.wide_columns is None:
            settings = settings.model_copy(update={"wide_columns": settings.label_columns})
        found, header = recognise(table, settings)
        if found == "libsvm" and labels is not None:
            raise InputError(f"{table} is LIBSVM, which has its own labels; drop --labels")
        if found == "triples" and fits and labels is None:
            raise InputError(f"{table} holds triples, so a fit needs --labels")
        check_input(labels, formats.labels(settings))
        return cls(table, labels, found, header, settings)

    def read(self, cluster: Cluster, model: EcaModel | None) -> dict[str, Source]:
        sources, settings = {}, self.settings
        if self.labels is not None:
            sources["labels"] = read_table(cluster, self.labels, formats.labels(settings))
        if self.format == "wide":
            likely = sources["labels"].columns if sources else {}
            spec = wide.spec(
                settings,
                wide.columns(settings, self.header, likely),
                model.names if model else None,
            )
        else:
            spec = (formats.libsvm if self.format == "libsvm" else formats.triples)(settings)
        table = read_table(cluster, self.table, spec)
        if self.format == "wide" and (model is None or self.labels):
            self._require("row" if self.labels else "label", table)
        return {"table": table, **sources}

    def attributes(self, table: Source) -> list[str]:
        """Those that the table has: a wide table's in order, and otherwise in none."""
        return distinct_attributes(
            table.tables.map(wide.attributes_of if self.format == "wide" else formats.attributes_of)
        )

    def left_out(self, table: Source, attributes: list[str]) -> list[str]:
        """The columns of a wide table that are not used, though the user did not say so."""
        used = {*table.columns.values(), *attributes}
        if self.labels and "label" in table.columns:
            used.remove(table.columns["label"])
        ignored = set(map(key, self.settings.ignore_columns))
        return [name for name in self.header if name not in used and key(name) not in ignored]

    def shards(
        self, sources: dict[str, Source], spelled: pa.Array, block_rows: int
    ) -> Blocks[TableShard]:
        if self.format == "libsvm":
            return from_libsvm(sources["table"], spelled, block_rows)
        join = from_wide if self.format == "wide" else from_triples
        return join(sources["table"], sources.get("labels"), spelled, block_rows)

    def _require(self, role: str, table: Source) -> None:
        if role not in table.columns:
            purpose = (
                "to match --labels by" if self.labels else "to fit to, and there is no --labels"
            )
            raise InputError(
                f"{self.table}: no {role} column {purpose}. "
                f"Name it with --wide-columns {role}=NAME. {_IF_TRIPLES}"
            )


def labelled_blocks(
    shards: Blocks[TableShard], where: str, settings: ReduceSettings
) -> Blocks[RowBlock]:
    """Labels are numbers if they all can be, so that `1`, `+1` and `1.0` are one class."""
    as_numbers = partial(formats.to_numbers, decimal=settings.decimal)

    def first_text(labels: pa.Array) -> list[str]:
        labels = labels.fill_null("")
        return list(labels.filter(~np.isfinite(as_numbers(labels))).sort()[:1].to_pylist())

    text = min(shards.map(_labels).flat_map(first_text).collect(), default=None)
    if text is None:
        return shards.map(lambda shard: RowBlock(shard.values, as_numbers(_labels(shard))))
    if not text:
        raise InputError(f"{where}: a row has an empty label")
    if settings.target == "numeric" or text.lower().lstrip("+-") in ("nan", "inf"):
        raise InputError(f"{where}: the label {text!r} is not a finite number")
    other = partial(formats.to_numbers, decimal="point" if settings.decimal == "comma" else "comma")
    if settings.target == "auto" and np.isfinite(other(pa.array([text]))).all():
        raise InputError(
            f"{where}: the label {text!r} may be a number. Say so with --decimal, "
            "or use --target classes"
        )
    return shards.map(lambda shard: RowBlock(shard.values, np.array(_labels(shard).tolist(), str)))


def _labels(shard: TableShard) -> pa.Array:
    assert shard.labels is not None
    return shard.labels

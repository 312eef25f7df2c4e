"""Opening the input of `reduce`, whichever format it has."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.table import RowBlock
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest.check import check_input, first_lines
from tagnet_spark.ingest.files import is_local
from tagnet_spark.ingest.read import read_table
from tagnet_spark.ingest.scan import Source
from tagnet_spark.workflows.reduce import formats
from tagnet_spark.workflows.reduce.settings import ReduceSettings
from tagnet_spark.workflows.reduce.shards import Shard, from_libsvm, from_triples


@dataclass(frozen=True)
class ReduceInput:
    """Files whose first lines have been checked, which needs no Spark."""

    table: str
    labels: str | None
    libsvm: bool

    @classmethod
    def check(cls, table: str, labels: str | None, settings: ReduceSettings) -> Self:
        if is_local(table) and formats.is_libsvm(first_lines(table, settings)):
            if labels is not None:
                raise InputError(f"{table} is LIBSVM, which has its own labels; drop --labels")
            return cls(table, None, True)
        check_input(table, formats.triples(settings))
        check_input(labels, formats.labels(settings))
        return cls(table, labels, False)

    def read(self, cluster: Cluster, settings: ReduceSettings) -> dict[str, Source]:
        spec = formats.libsvm if self.libsvm else formats.triples
        sources = {"table": read_table(cluster, self.table, spec(settings))}
        if self.labels is not None:
            sources["labels"] = read_table(cluster, self.labels, formats.labels(settings))
        return sources

    def shards(
        self, sources: dict[str, Source], spelled: pa.Array, block_rows: int
    ) -> Blocks[Shard]:
        if self.libsvm:
            return from_libsvm(sources["table"], spelled, block_rows)
        return from_triples(sources["table"], sources.get("labels"), spelled, block_rows)


def labelled_blocks(
    shards: Blocks[Shard], where: str, settings: ReduceSettings
) -> Blocks[RowBlock]:
    """Labels are numbers if they all can be, so that `1`, `+1` and `1.0` are one class."""
    as_numbers = partial(formats.to_numbers, decimal=settings.decimal)

    def first_text(labels: pa.Array) -> list[str]:
        return list(labels.filter(~np.isfinite(as_numbers(labels))).sort()[:1].to_pylist())

    text = min(shards.map(_labels).flat_map(first_text).collect(), default=None)
    if text is None:
        return shards.map(lambda shard: RowBlock(shard.values, as_numbers(_labels(shard))))
    if settings.target == "numeric" or text.lower().lstrip("+-") in ("nan", "inf"):
        raise InputError(f"{where}: the label {text!r} is not a finite number")
    other = partial(formats.to_numbers, decimal="point" if settings.decimal == "comma" else "comma")
    if settings.target == "auto" and np.isfinite(other(pa.array([text]))).all():
        raise InputError(
            f"{where}: the label {text!r} may be a number. Say so with --decimal, "
            "or use --target classes"
        )
    return shards.map(lambda shard: RowBlock(shard.values, np.array(_labels(shard).tolist(), str)))


def _labels(shard: Shard) -> pa.Array:
    assert shard.labels is not None
    return shard.labels

"""ECA on a column of vectors, fitted on the executors as `tagnet reduce` is."""

import warnings
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml import Estimator
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import NumericType
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Integers
from tagnet_spark.core.errors import InputError
from tagnet_spark.eca.distributed import OnSpark
from tagnet_spark.eca.fit import fit
from tagnet_spark.eca.model import EcaModel
from tagnet_spark.eca.settings import EcaSettings
from tagnet_spark.eca.storage import from_bytes, to_bytes
from tagnet_spark.eca.table import RowBlock
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ml.stage import FittedStage, Stage, map_column, require_columns

BLOCK_BYTES = 1 << 26


class EcaParams(EcaSettings):
    features_col: str = "features"
    """The column of vectors to reduce."""
    label_col: str = "label"
    """The column of classes or amounts, for the fit."""
    output_col: str = "reduced"
    """The column of reduced vectors that the model adds."""


class ECAModel(FittedStage):
    declared = EcaParams
    fitted: EcaModel

    @property
    def attributes(self) -> pa.Table:
        """For each position of the vectors: why it was kept or dropped, its gains and cluster."""
        return self.fitted.attribute_table()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        params, model = self.checked(EcaParams), self.fitted
        require_columns(dataset, present=[params.features_col], absent=params.output_col)

        def reduced(vectors: pa.Array) -> pa.Array:
            outputs = model.transform(_matrix(vectors, model.width))
            return pa.ListArray.from_arrays(
                np.arange(len(outputs) + 1) * outputs.shape[1], outputs.ravel()
            )

        arrays = map_column(_vectors(dataset, params.features_col), reduced, "array<double>")
        return dataset.withColumn(params.output_col, array_to_vector(arrays))

    def to_frame(self, spark: SparkSession) -> DataFrame:
        return spark.createDataFrame(pa.table({"npz": [to_bytes(self.fitted)]}))

    def restore(self, frame: DataFrame) -> None:
        self.fitted = from_bytes(frame.toArrow()["npz"][0].as_py(), "the saved stage")


class ECA(Estimator[ECAModel], Stage):
    """Entropic Component Allocation: long vectors reduced to short ones that predict the label."""

    declared = EcaParams

    def _fit(self, dataset: DataFrame) -> ECAModel:
        params = self.checked(EcaParams)
        require_columns(dataset, present=[params.features_col, params.label_col])
        is_number = isinstance(dataset.schema[params.label_col].dataType, NumericType)
        labels = dataset[params.label_col].cast("double" if is_number else "string")
        rows = dataset.select(_vectors(dataset, params.features_col).alias("x"), labels.alias("y"))
        with Cluster(dataset.sparkSession) as cluster:
            batches = Blocks.of_frame(cluster, rows)
            blocks, widths = batches.map_shards(_row_blocks).persist_with(
                lambda block: block.values.shape[1]
            )
            if not widths:
                raise InputError("the DataFrame has no rows")
            _require_width(np.array(widths), widths[0])
            settings = EcaSettings(**params.model_dump(include=set(EcaSettings.model_fields)))
            fitted = fit(OnSpark(blocks), widths[0], settings)
        if shortfall := fitted.shortfall():
            warnings.warn(f"{shortfall}; keeping the best available", stacklevel=3)
        model = self._copyValues(ECAModel())
        model.fitted = fitted
        return model


def _vectors(frame: DataFrame, name: str) -> Column:
    """As Spark stores them: a size and indices if they are sparse, and values."""
    if not isinstance(kind := frame.schema[name].dataType, VectorUDT):
        raise InputError(f"column {name!r} holds {kind.simpleString()}, and ECA takes vectors")
    return sql.unwrap_udt(frame[name])


def _row_blocks(_shard: int, batches: Iterator[pa.RecordBatch]) -> Iterator[RowBlock]:
    """Arrow's batches are joined, since each block costs a whole histogram in every pass."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        waiting.append(batch)
        if (size := size + batch.nbytes) >= BLOCK_BYTES:
            yield _row_block(pa.Table.from_batches(waiting))
            waiting, size = [], 0
    if waiting:
        yield _row_block(pa.Table.from_batches(waiting))


def _row_block(rows: pa.Table) -> RowBlock:
    labels = rows["y"].to_numpy()
    is_number = pa.types.is_floating(rows["y"].type)
    if rows["y"].null_count or (is_number and not np.isfinite(labels).all()):
        raise InputError("a label is null, NaN or infinite")
    return RowBlock(
        _matrix(rows["x"].combine_chunks()), labels if is_number else labels.astype(str)
    )


def _matrix(vectors: pa.StructArray, width: int | None = None) -> csr_array:
    """Without a `width`, every vector must have the first one's."""
    if vectors.null_count:
        raise InputError("a vector of features is null")
    _, size, indices, values = vectors.flatten()
    counts, cells = np.asarray(pc.list_value_length(values)), np.array(values.flatten())
    is_sparse = np.asarray(size.is_valid())
    widths = np.where(is_sparse, size.fill_null(0), counts)
    _require_width(widths, width := widths[0] if width is None else width)
    if not np.isfinite(cells).all():
        raise InputError("a vector of features holds NaN or an infinity")
    indptr = np.append(0, np.cumsum(counts))
    columns = np.arange(len(cells)) - np.repeat(indptr[:-1], counts)
    columns[np.repeat(is_sparse, counts)] = indices.flatten()
    matrix = csr_array((cells, columns, indptr), (len(vectors), width))
    matrix.eliminate_zeros()
    return matrix


def _require_width(widths: Integers, width: int) -> None:
    if len(others := widths[widths != width]):
        raise InputError(f"a vector has {others[0]} features, where {width} are expected")

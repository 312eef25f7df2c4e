"""What the stages share: Params that are made from tagnet's settings, and saving with no pickle."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, cast

import pyarrow as pa
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python
from pyspark.ml import Model
from pyspark.ml.param import Param, Params
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
)
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.settings import Section, load_settings

FORMAT_VERSION = 1
Declared = TypeVar("Declared", bound=Section)


class Stage(Params, DefaultParamsReadable[Any], DefaultParamsWritable):
    """Has a Param for each field of `declared`, in Spark's spelling: `nBins` for `n_bins`."""

    declared: ClassVar[type[Section]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "declared" in vars(cls):
            for name, field in cls.declared.model_fields.items():
                param = Param[Any](Params._dummy(), to_camel(name), field.description or "")
                setattr(cls, param.name, param)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        fields = self.declared.model_fields
        self._setDefault(**{to_camel(n): to_jsonable_python(f.default) for n, f in fields.items()})
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        for name, value in params.items():
            if not self.hasParam(name):
                raise InputError(f"{type(self).__name__} has no parameter {name!r}")
            self.set(self.getParam(name), value)
        return self

    def given(self) -> dict[str, Any]:
        """The values that have been set, by their settings' names."""
        names = (name for name in self.declared.model_fields if self.isSet(to_camel(name)))
        return {name: self.getOrDefault(to_camel(name)) for name in names}

    def checked(self, declared: type[Declared]) -> Declared:
        return load_settings(declared, None, self.given())


class FittedStage(Model, Stage):
    """Saved as Spark's own models are: the Params as JSON, and what was learned as Parquet."""

    @abstractmethod
    def to_frame(self, spark: SparkSession) -> DataFrame: ...

    @abstractmethod
    def restore(self, frame: DataFrame) -> None: ...

    def write(self) -> "_Writer":
        return _Writer(self)

    @classmethod
    def read(cls) -> "_Reader":
        return _Reader(cls)


class _Writer(DefaultParamsWriter):
    instance: FittedStage

    def saveImpl(self, path: str) -> None:
        self.instance.to_frame(self.sparkSession).write.parquet(f"{path}/data")
        # Written last, so that a model that was cut short does not load.
        self.saveMetadata(self.instance, path, self.sparkSession, {"format": FORMAT_VERSION})


class _Reader(DefaultParamsReader[Any]):
    def load(self, path: str) -> Any:
        if self.loadMetadata(path, self.sparkSession).get("format") != FORMAT_VERSION:
            raise InputError(f"{path}: not a fitted model, or saved by a newer tagnet")
        model = super().load(path)
        model.restore(self.sparkSession.read.parquet(f"{path}/data"))
        return model


def map_column(column: Column, change: Callable[[pa.Array], pa.Array], result_type: str) -> Column:
    """A column computed from another's Arrow batches."""
    # PySpark's type stubs lack this function.
    return cast(Column, sql.arrow_udf(change, result_type)(column))  # type: ignore[attr-defined]


def require_columns(frame: DataFrame, *, present: list[str], absent: str | None = None) -> None:
    for name in present:
        if name not in frame.columns:
            raise InputError(
                f"the DataFrame has no column {name!r}, only {', '.join(frame.columns)}"
            )
    if absent in frame.columns:
        raise InputError(f"the DataFrame already has a column {absent!r}")

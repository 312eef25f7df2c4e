"""The recommender as an Estimator, whose Model holds every list and joins them to a DataFrame."""

from collections.abc import Callable

import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.ingest.values import fold_tags, normal_ids
from tagnet_spark.ml.stage import FittedStage, Stage, map_column, require_columns
from tagnet_spark.workflows.frames import run
from tagnet_spark.workflows.settings import RunSettings

_KEY = "_tagnet_{}".format


class RecommenderParams(RunSettings, EngineSettings):
    user_col: str = "user"
    """The column of users."""
    item_col: str | None = None
    """The column of documents (default: found by its name, as in a file)."""
    tag_col: str = "tag"
    """The column of tags, which a DataFrame may lack."""
    prediction_col: str = "recommendations"
    """The column of lists that the model adds."""
    linkouts: str | None = None
    """The legitimate documents, as a path or table:NAME."""
    titles: str | None = None
    """The documents' titles and text, likewise."""
    only: str | None = None
    """The only documents to suggest, likewise."""
    exclude: str | None = None
    """Documents never to suggest, likewise."""


class RecommenderModel(FittedStage):
    declared = RecommenderParams
    _lists: DataFrame

    @property
    def recommendations(self) -> DataFrame:
        """A row for each suggestion, as from `tagnet_spark.run`."""
        return self._lists

    def _transform(self, dataset: DataFrame) -> DataFrame:
        """Each row gets the list of its user and tag, or else of its user, or else an empty one."""
        params = self.checked(RecommenderParams)
        require_columns(dataset, present=[params.user_col], absent=params.prediction_col)
        user, tag, of_group, of_user = map(_KEY, ("user", "tag", "group", "library"))
        details = [name for name in self._lists.columns if name not in ("user", "tag", "rank")]
        entries = sql.sort_array(sql.collect_list(sql.struct("rank", *details)))
        lists = self._lists.groupBy(sql.col("user").alias(user), sql.col("tag").alias(tag))
        groups = lists.agg(entries.alias(of_group))
        libraries = groups.where(sql.isnull(tag)).select(user, sql.col(of_group).alias(of_user))
        tags = dataset[params.tag_col] if params.tag_col in dataset.columns else sql.lit(None)
        keyed = dataset.withColumns(
            {user: _as_read(dataset[params.user_col], normal_ids), tag: _as_read(tags, fold_tags)}
        )
        joined = keyed.join(groups, [user, tag], "left").join(libraries, user, "left")
        found = sql.coalesce(of_group, of_user, sql.array())
        kept = (f"`{name.replace('`', '``')}`" for name in dataset.columns)
        return joined.select(*kept, found.alias(params.prediction_col))

    def to_frame(self, spark: SparkSession) -> DataFrame:
        return self._lists

    def restore(self, frame: DataFrame) -> None:
        self._lists = frame


class Recommender(Estimator[RecommenderModel], Stage):
    """Cleans a DataFrame of posts and makes the lists, as `tagnet_spark.run` does."""

    declared = RecommenderParams

    def _fit(self, dataset: DataFrame) -> RecommenderModel:
        params = self.checked(RecommenderParams)
        roles = {"user": params.user_col, "doc": params.item_col}
        if params.tag_col in dataset.columns or self.isSet("tagCol"):
            roles["tag"] = params.tag_col
        # The whole DataFrame goes on, so that columns of times and of privacy are still found.
        named = [f"{role}={column}" for role, column in roles.items() if column]
        settings = {name: v for name, v in self.given().items() if not name.endswith("_col")}
        settings["columns"] = ",".join(filter(None, [*named, params.columns]))
        model = self._copyValues(RecommenderModel())
        model.restore(run(dataset, **settings).recommendations)
        return model


def _as_read(column: Column, normalise: Callable[[pa.Array], pa.Array]) -> Column:
    """Spelled as the fit spelled it, so that ` ML` finds the list of `ml`."""

    def spell(values: pa.Array) -> pa.Array:
        return normalise(values.cast(pa.string()).fill_null(""))

    return map_column(column.cast("string"), spell, "string")

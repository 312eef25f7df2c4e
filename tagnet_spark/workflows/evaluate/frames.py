"""`tagnet_spark.evaluate`: an evaluation of Spark's or pandas' DataFrames."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from pyspark.sql import DataFrame

from tagnet_spark.core.location import Location
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.store.evaluations import results_table
from tagnet_spark.workflows.evaluate.experiment import Experiment
from tagnet_spark.workflows.evaluate.grid import settings_of
from tagnet_spark.workflows.evaluate.outside import Recommender
from tagnet_spark.workflows.frames import Frame, Given, as_input, inputs_from, session_for

OwnMethod = Callable[[Any, Any], Frame]
"""From a split's training rows and targets, as the kind of frame that the posts are, to lists."""


def evaluate(
    posts: Given,
    linkouts: Given | None = None,
    *,
    titles: Given | None = None,
    only: Given | None = None,
    exclude: Given | None = None,
    audit: str | os.PathLike[str] | None = None,
    test: Given | None = None,
    lists: Mapping[str, Given | OwnMethod] | None = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Frame:
    """Compare methods, as `tagnet evaluate` does. Other keywords are settings, such as `hide`.

    `lists` has further methods by name: ready lists, or a function `(train, targets) -> lists`.
    Returns the rows of results.csv, as a Spark DataFrame if the posts are one and otherwise as
    pandas'. With `out`, the evaluation is also saved there. Bad input raises `InputError`.
    """
    chosen, in_spark = settings_of(settings), isinstance(posts, DataFrame)
    sides = {"linkouts": linkouts, "titles": titles, "only": only, "exclude": exclude}
    given = {"posts": posts, "audit": audit, **sides}
    with session_for(given | {"test": test}, chosen) as shared, Cluster(shared.spark) as cluster:
        spark = cluster.spark
        outside = {
            name: _on_spark(cluster, name, one, in_spark)
            if callable(one)
            else as_input(spark, name, one)
            for name, one in (lists or {}).items()
        }
        hidden = None if test is None else as_input(spark, "test", test)
        experiment = Experiment(inputs_from(spark, given), hidden, outside, chosen)
        if out is None:
            experiment.check()
            summary = experiment.conduct(cluster)
        else:
            folder = Location.of(os.fspath(out), spark.conf.getAll)
            summary = experiment.publish(lambda: nullcontext(cluster), folder).summary()
        table = results_table(summary.results)
        return spark.createDataFrame(table) if in_spark else table.to_pandas()


def _on_spark(cluster: Cluster, name: str, method: OwnMethod, in_spark: bool) -> Recommender:
    def as_given(frame: DataFrame) -> Frame:
        if in_spark:
            return frame
        table = cluster.collect(frame)
        keys = [key for key in ("targets", "user", "tag", "doc") if key in table.column_names]
        return table.sort_by([(key, "ascending") for key in keys]).to_pandas()

    return lambda *frames: as_input(cluster.spark, name, method(*map(as_given, frames)))

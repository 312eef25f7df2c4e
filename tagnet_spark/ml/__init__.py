"""The recommender and ECA as stages of a `pyspark.ml` Pipeline."""

from tagnet_spark.ml.eca import ECA, ECAModel
from tagnet_spark.ml.recommender import Recommender, RecommenderModel

__all__ = ["ECA", "ECAModel", "Recommender", "RecommenderModel"]

"""`tag`: a list for each group, from the k most similar groups of other users."""

from tagnet_spark.recommend.method import NeighbourMethod
from tagnet_spark.recommend.similarity import GROUPS
from tagnet_spark.recommend.vicinity import vote_by_cosine

METHOD = NeighbourMethod(GROUPS, vote_by_cosine)

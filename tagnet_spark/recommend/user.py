"""`user`: a list for each user, from the k most similar users."""

from tagnet_spark.recommend.method import NeighbourMethod
from tagnet_spark.recommend.similarity import USERS
from tagnet_spark.recommend.vicinity import vote_by_cosine

METHOD = NeighbourMethod(USERS, vote_by_cosine)

"""`user`: a list for each user, from the k most similar users."""

from tagnet_spark.methods.neighbours.block import vote_by_cosine
from tagnet_spark.methods.neighbours.method import NeighbourMethod
from tagnet_spark.methods.neighbours.similarity import USERS

METHOD = NeighbourMethod(USERS, vote_by_cosine)

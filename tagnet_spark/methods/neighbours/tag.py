"""`tag`: a list for each group, from the k most similar groups of other users."""

from tagnet_spark.methods.neighbours.block import vote_by_cosine
from tagnet_spark.methods.neighbours.method import NeighbourMethod
from tagnet_spark.methods.neighbours.similarity import GROUPS

METHOD = NeighbourMethod(GROUPS, vote_by_cosine)

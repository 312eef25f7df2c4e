"""Ranking documents by how much they hold a neighbourhood's graph together."""

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats, Longs
from tagnet_spark.core.top import SCORE_SCALE, Ranked
from tagnet_spark.corpus.sets import Sets


def cohesion(groups: Sets, first_group: Longs, members: Sets) -> csr_array:
    """For each neighbourhood and document, the edge weight that it lends between users.

    User `u` has the groups from `first_group[u]` up to `first_group[u + 1]`, and `members` has
    each neighbourhood's users. A cosine is a sum over the two groups' common documents, each of
    which adds 1 / sqrt(size * size); a document's cohesion is its part of all the edges that join
    two users.
    """
    sizes, users = groups.sizes(), len(first_group) - 1
    mass = csr_array(
        (np.repeat(1 / np.sqrt(sizes), sizes), groups.items, groups.indptr[first_group]), copy=True
    )
    mass.sum_duplicates()
    shape = (len(members.indptr) - 1, users)
    within = csr_array((np.ones(len(members.items)), members.items, members.indptr), shape=shape)
    between = ((within @ mass).power(2) - within @ mass.power(2)) / 2
    between.sort_indices()
    return between


def reweigh(docs: Ranked, factors: Floats, top: int) -> Ranked:
    """Multiply each score by its factor, and keep each target's best `top`."""
    scores = np.rint(docs.scores * factors * SCORE_SCALE) / SCORE_SCALE
    targets = np.arange(len(docs.indptr) - 1)
    order = np.lexsort((docs.ids, -scores, np.repeat(targets, docs.sizes())))
    return Ranked(docs.indptr, docs.ids[order], scores[order]).take(targets, top)

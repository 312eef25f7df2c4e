"""The two rules of singlet pruning."""

import numpy as np

from tagnet_spark.kernels.arrays import run_bounds
from tagnet_spark.kernels.rows import Rows


def drop_lone_docs(rows: Rows) -> Rows:
    """Drop documents held by one user. Needs all the rows of each document, in any order."""
    some_holder = np.empty(rows.doc.max(initial=0) + 1, dtype=np.int32)
    some_holder[rows.doc] = rows.user
    shared = np.zeros(len(some_holder), dtype=np.bool_)
    shared[rows.doc[some_holder[rows.doc] != rows.user]] = True
    return rows[shared[rows.doc]]


def drop_lone_groups(rows: Rows) -> Rows:
    """Drop groups of one document. Needs all the rows of each group, in canonical order."""
    sizes = np.diff(run_bounds(rows.group))
    return rows[np.repeat(sizes > 1, sizes)]


def prune_whole(rows: Rows) -> tuple[Rows, list[int]]:
    """The fixed point of a whole corpus, and the rows left after each round that dropped any."""
    left: list[int] = []
    while len(pruned := drop_lone_groups(drop_lone_docs(rows))) < len(rows):
        rows = pruned
        left.append(len(rows))
    return rows, left

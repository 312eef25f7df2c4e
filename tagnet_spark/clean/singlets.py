"""The two rules of singlet pruning."""

import numpy as np

from tagnet_spark.core.arrays import Codes, distinct, run_bounds, starts_run, unpack
from tagnet_spark.corpus.rows import Rows


def holdings_by_doc(rows: Rows) -> Codes:
    """Each document once for each user who holds it, in order."""
    return np.sort(unpack(distinct(rows.post))[1])


def shared_docs(holdings: Codes) -> Codes:
    """The documents with more than one holder."""
    ordered = np.sort(holdings)
    return distinct(ordered[~starts_run(ordered)])


def prune_round(rows: Rows, shared: Codes) -> Rows:
    """Drop the documents that are not shared, and then the groups of one document."""
    rows = rows[np.isin(rows.doc, shared, kind="table")]
    sizes = np.diff(run_bounds(rows.group))
    return rows[np.repeat(sizes > 1, sizes)]


def prune_whole(rows: Rows) -> tuple[Rows, list[int]]:
    """The fixed point of a whole corpus, and the rows left after each round that dropped any."""
    left: list[int] = []
    while len(pruned := prune_round(rows, shared_docs(holdings_by_doc(rows)))) < len(rows):
        rows = pruned
        left.append(len(rows))
    return rows, left

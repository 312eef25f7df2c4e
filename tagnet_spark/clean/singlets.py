"""The two rules of singlet pruning."""

import numpy as np

from tagnet_spark.core.arrays import (
    Codes,
    Integers,
    Longs,
    distinct,
    pack,
    renumber,
    run_bounds,
    spans,
    starts_run,
    unpack,
)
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
    """The fixed point of a whole corpus, and the rows left after each round that dropped any.

    A round looks only at what the last one touched, so a long chain costs no more than its rows.
    """
    docs, doc = renumber(rows.doc)
    posts, post = np.unique(pack(doc, rows.user), return_inverse=True)
    post_doc = unpack(posts)[0]
    group = np.cumsum(starts_run(rows.group)) - 1
    post_sizes, holders, group_sizes = (np.bincount(codes) for codes in (post, post_doc, group))
    by_doc = np.argsort(post)
    doc_bounds, group_bounds = run_bounds(doc[by_doc]), run_bounds(group)
    alive = np.ones(len(rows), dtype=np.bool_)

    def drop(which: Integers) -> Integers:
        which = which[alive[which]]
        alive[which] = False
        np.subtract.at(group_sizes, group[which], 1)
        np.subtract.at(post_sizes, post[which], 1)
        gone = distinct(post[which])
        np.subtract.at(holders, post_doc[gone[post_sizes[gone] == 0]], 1)
        return which

    def rows_of_singlets(suspects: Integers, sizes: Integers, bounds: Longs) -> Longs:
        singlets = distinct(suspects[sizes[suspects] == 1])
        return spans(bounds[singlets], bounds[singlets + 1])

    left, count = list[int](), len(rows)
    suspect_docs: Integers = np.arange(len(docs))
    suspect_groups: Integers = np.arange(len(group_sizes))
    while True:
        first = drop(by_doc[rows_of_singlets(suspect_docs, holders, doc_bounds)])
        suspect_groups = np.append(suspect_groups, group[first])
        second = drop(rows_of_singlets(suspect_groups, group_sizes, group_bounds))
        if not len(first) + len(second):
            return rows[alive], left
        count -= len(first) + len(second)
        left.append(count)
        suspect_docs, suspect_groups = doc[second], suspect_groups[:0]

"""The part of one user's neighbourhood graph that fits in a drawing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Floats, Integers, pack
from tagnet_spark.report.samples import LAST_ID
from tagnet_spark.store.tables import StoredTable

ROWS_READ = 4_000_000
NEIGHBOURS = 5
OWN_GROUPS_CONSIDERED = 50
OWN_GROUPS = 8
GROUPS_PER_NEIGHBOUR = 6


class Group(NamedTuple):
    owner: int
    """A position in `Network.users`."""
    tag: str
    size: int


class Network(NamedTuple):
    users: dict[str, float]
    """The user, then their nearest users, each with its cosine to the first."""
    groups: list[Group]
    """In the order of their owners."""
    cosines: Floats
    whole: bool
    """Whether the nearest users were sought in all of the corpus."""


def network(clean: StoredTable, candidates: Sequence[str]) -> Network | None:
    """That of the candidate who has the most groups, if any of them outlived pruning."""
    rows, whole = _first_rows(clean)
    if rows is None:
        return None
    owned = {user: _rows_of(rows, user) for user in candidates}
    counts = {user: len(pc.unique(table["tag"])) for user, table in owned.items()}
    if not any(counts.values()):
        return None
    users = _nearest_users(rows, max(counts, key=counts.__getitem__))
    groups, vectors = _groups([_rows_of(rows, user) for user in users])
    shown = _most_connected(groups, vectors)
    cosines = (vectors[shown] @ vectors[shown].T).toarray()
    return Network(users, [groups[at] for at in shown], cosines, whole) if len(shown) else None


def _first_rows(clean: StoredTable) -> tuple[pa.Table | None, bool]:
    tables: list[pa.Table] = []
    whole = True
    for table in clean.between("", LAST_ID, ["user", "tag", "doc"]):
        if not (whole := sum(table.num_rows for table in tables) < ROWS_READ):
            break
        tables.append(table)
    return pa.concat_tables(tables).combine_chunks() if tables else None, whole


def _rows_of(rows: pa.Table, user: str) -> pa.Table:
    users = rows["user"].chunk(0)
    return rows.filter(np.asarray(users.indices) == users.dictionary.index(user).as_py())


def _codes(rows: pa.Table, column: str) -> Integers:
    return np.asarray(rows[column].combine_chunks().indices)


def _unit_vectors(holders: Integers, docs: Integers) -> csr_array:
    """One binary vector per holder, scaled so that their products are cosines."""
    vectors = csr_array((np.ones(len(docs)), (holders, docs)))
    sizes = np.diff(vectors.indptr)
    vectors.data = np.repeat(sizes, sizes) ** -0.5
    return vectors


def _nearest_users(rows: pa.Table, user: str) -> dict[str, float]:
    ids = rows["user"].chunk(0).dictionary
    vectors = _unit_vectors(_codes(rows, "user"), _codes(rows, "doc"))
    cosines = (vectors @ vectors[ids.index(user).as_py()].toarray()).round(9)
    [near] = np.nonzero(cosines)
    ranked = sorted(zip(-cosines[near], ids.take(near).to_pylist(), strict=True))
    others = [(other, -cosine) for cosine, other in ranked if other != user]
    return dict([(user, 1.0), *others[:NEIGHBOURS]])


def _groups(libraries: list[pa.Table]) -> tuple[list[Group], csr_array]:
    """Ordered by owner and tag."""
    rows = pa.concat_tables(libraries)
    owners = np.repeat(np.arange(len(libraries)), list(map(len, libraries)))
    tags = rows["tag"].cast(pa.string())
    keys = pack(owners, np.asarray(pc.rank(tags, tiebreaker="dense"), dtype=np.int64))
    _, first, group, sizes = np.unique_all(keys)
    columns = owners[first].tolist(), tags.take(first).to_pylist(), sizes.tolist()
    return list(map(Group, *columns)), _unit_vectors(group, _codes(rows, "doc"))


def _most_connected(groups: list[Group], vectors: csr_array) -> Integers:
    """The user's groups that the neighbours match best, and each neighbour's best matches."""
    owners, sizes = np.transpose([(group.owner, group.size) for group in groups])
    own = _top(sizes * (owners == 0), OWN_GROUPS_CONSIDERED)
    matches = (vectors[own] @ vectors.T).toarray() * (owners > 0)
    best = _top(matches.sum(axis=1), OWN_GROUPS)
    match = matches[best].max(axis=0, initial=0)
    theirs = (_top(match * (owners == at), GROUPS_PER_NEIGHBOUR) for at in range(1, owners[-1] + 1))
    return np.concatenate([own[best], *theirs])


def _top(scores: Floats, count: int) -> Integers:
    """The positions, in order, of the highest scores above zero."""
    best = np.argsort(-scores.round(9), kind="stable")[:count]
    return np.sort(best[scores[best] > 0])

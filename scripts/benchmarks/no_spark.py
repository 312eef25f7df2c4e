"""The floor: the baseline's work on one machine, in memory, with DuckDB and sparse_dot_topn."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

NEIGHBOURS = 12
TOP = 100

READ = """
    create table kept as
    select distinct doc, hash(usr) as usr, hash(usr, tag) as grp
    from read_csv($posts, delim = '|', quote = '', header = false,
        columns = {doc: bigint, usr: text, time: text, tag: text})
    where doc in (select column0 from read_csv($linkouts, delim = '|', quote = '', header = false))
        and not regexp_full_match(tag, 'no-tag|bibtex-import|file-import-.*')
"""
PRUNE = """
    create or replace table kept as
    with shared as (
        from kept where doc in (select doc from kept group by doc having min(usr) < max(usr)))
    from shared where grp in (select grp from shared group by grp having count(*) > 1)
"""


def decompressed(path: Path, scratch: Path) -> str:
    """DuckDB reads no bz2."""
    if path.suffix != ".bz2":
        return str(path)
    with pa.input_stream(path) as source, (scratch / path.stem).open("wb") as target:
        shutil.copyfileobj(source, target, 1 << 20)
    return target.name


def clean(posts: Path, linkouts: Path) -> pa.Table:
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as database:
        files = {"posts": posts, "linkouts": linkouts}
        plain = {name: decompressed(path, Path(scratch)) for name, path in files.items()}
        previous, count = None, database.execute(READ, plain).fetchall()
        while count != previous:
            previous, count = count, database.execute(PRUNE).fetchall()
        return database.table("kept").to_arrow_table()


def best(left: sparse.csr_matrix, right: sparse.csr_matrix, count: int) -> sparse.csr_matrix:
    """The largest positive entries of each row of the product, largest first."""
    return sp_matmul_topn(left, right, count, threshold=0.0, sort=True, n_threads=os.cpu_count())


def recommend(rows: pa.Table) -> pa.Table:
    (groups, group), (docs, doc), (_, user) = (
        np.unique(rows[name], return_inverse=True) for name in ("grp", "doc", "usr")
    )
    ones = np.ones(len(rows), np.float32)
    holds = sparse.csr_matrix((ones, (group, doc)))
    unit = sparse.diags(holds.getnnz(axis=1) ** -0.5, dtype=np.float32) @ holds
    # Negative weights rule out a user's own groups, and below a group's own documents.
    owner = sparse.csr_matrix((ones, (group, user)))
    left, right = sparse.hstack([unit, owner], "csr"), sparse.hstack([unit, -owner], "csr")
    nearest = best(left, right.T.tocsr(), NEIGHBOURS)
    itself = sparse.identity(len(groups), np.float32, "csr")
    lists = best(nearest - (NEIGHBOURS + 1) * itself, holds, TOP)
    lengths = np.diff(lists.indptr)
    return pa.table(
        {
            "group": np.repeat(groups, lengths),
            "doc": docs[lists.indices],
            "score": lists.data,
            "rank": np.arange(1, lists.nnz + 1) - np.repeat(lists.indptr[:-1], lengths),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--posts", "--linkouts", "--out"):
        parser.add_argument(flag, required=True, type=Path)
    flags = parser.parse_args()
    flags.out.mkdir()
    pq.write_table(recommend(clean(flags.posts, flags.linkouts)), flags.out / "lists.parquet")


if __name__ == "__main__":
    main()

"""Lists on demand from a published run, with no Spark and no retraining."""

import os
from bisect import bisect_left
from collections.abc import Iterable
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import pack
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag, normal_id
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.queries import NOBODY, Queries, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import rank
from tagnet_spark.methods.ranker.kernels.table import suggestions_table
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tagnet_spark.methods.ranker.storage import load_model
from tagnet_spark.store.runs import published_run

NAMED_IN_ERRORS = 10


class Answer(NamedTuple):
    suggestions: list[dict[str, Any]]
    """Best first: rank, doc, score, because_doc, via_user and via_tag."""
    unknown_docs: list[str]
    """Those of the given documents that the run does not have. They played no part."""
    unknown_tag: bool
    """Whether the run does not have the given tag, so that only the documents counted."""


class Suggester:
    """Opens the run that a folder publishes now. Keep it for many calls; threads may share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.run = published_run(os.fspath(folder))
        method = self.run.manifest().settings["method"]
        if method != "ranker":
            raise InputError(
                f"{self.run.folder}: made with --method {method}; suggest needs --method ranker"
            )
        self._ranker, self._names = load_model(self.run.model)
        self._work, self._lock = new_workspace(self._ranker.indexed), Lock()

    def suggest(
        self,
        docs: Iterable[str] | None = None,
        *,
        tag: str | None = None,
        user: str | None = None,
        top: int = 20,
    ) -> Answer:
        """Documents to go with `docs`, as if they were filed under `tag` by `user`.

        A user's library is used as evidence and is never suggested. Without `docs`, the list is for
        that user's group with the tag or, with no tag either, for their whole library.
        """
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        if isinstance(docs, str):
            raise InputError(f"docs must be a list of ids, such as [{docs!r}]")
        owner = NOBODY if user is None else _code(self._names.user, normal_id(user))
        if user is not None and owner < 0:
            raise InputError(f"{self.run.folder}: has no user {user!r}")
        tag_code = UNTAGGED if tag is None else _code(self._names.tag, fold_tag(tag))
        if docs is None:
            query, unknown = self._own_query(owner, tag_code, user, tag), list[str]()
        else:
            query, unknown = self._given_query(owner, tag_code, docs)
        with self._lock:
            found = rank(self._ranker, self._work, query, top)
        table = suggestions_table(pack(query.owner, query.tag), found, self._names)
        rows = table.drop_columns(["user", "tag"]).to_pylist()
        return Answer(rows, unknown, tag is not None and tag_code < 0)

    def _own_query(self, owner: int, tag_code: int, user: str | None, tag: str | None) -> Queries:
        if user is None:
            raise InputError("give some documents, a user, or both")
        corpus = self._ranker.indexed.corpus
        first, end = np.searchsorted(corpus.group_user, np.array([owner, owner + 1], np.int32))
        if tag is not None and tag_code not in corpus.group_tag[first:end]:
            raise InputError(f"{self.run.folder}: user {user!r} has no group with tag {tag!r}")
        return queries_for(corpus, pack(np.array([owner]), np.array([tag_code])))

    def _given_query(self, owner: int, tag: int, docs: Iterable[str]) -> tuple[Queries, list[str]]:
        codes = {doc: _code(self._names.doc, normal_id(doc)) for doc in map(str, docs)}
        unknown = [doc for doc, code in codes.items() if code < 0]
        known = np.array(sorted({code for code in codes.values() if code >= 0}), dtype=np.int32)
        if not codes:
            raise InputError("no documents were given")
        if not len(known):
            named = ", ".join(unknown[:NAMED_IN_ERRORS]) + ", ..." * (
                len(unknown) > NAMED_IN_ERRORS
            )
            raise InputError(f"{self.run.folder}: has none of these documents: {named}")
        query = queries_for(self._ranker.indexed.corpus, pack(np.array([owner]), np.array([tag])))
        return query._replace(docs=Sets(np.array([0, len(known)]), known)), unknown


def _code(ids: pa.Array, name: str) -> int:
    """The position in sorted ids, or -1. Only a few pages of a mapped file are read."""
    position = bisect_left(ids, name, key=lambda scalar: scalar.as_py())
    return position if position < len(ids) and ids[position].as_py() == name else -1

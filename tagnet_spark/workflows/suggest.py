"""Lists and tags on demand from a published run, with no Spark and no retraining."""

import os
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Codes, distinct
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag, normal_id
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.baselines.settings import HALF_LIFE
from tagnet_spark.methods.ranker.answering import Answerer, Basis
from tagnet_spark.methods.ranker.kernels.ids import UNKNOWN, Ids
from tagnet_spark.methods.ranker.kernels.queries import NOBODY
from tagnet_spark.methods.ranker.kernels.ranking import unexplained
from tagnet_spark.methods.ranker.model import list_columns
from tagnet_spark.methods.ranker.opening import OpenModel
from tagnet_spark.methods.tags.kernels.model import Tagger
from tagnet_spark.methods.text.cache import VectorCache
from tagnet_spark.store.lookup import names_neighbours
from tagnet_spark.store.runs import published_run

Id = str | int
MATCHES = 100
"""So many of the best matches for a phrase are put in order by a tag or by documents."""


class Answer(NamedTuple):
    suggestions: list[dict[str, Any]]
    """Best first, with the columns of a published list but for its user and tag."""
    unknown_docs: list[str]
    """Those of the given documents that the run does not have. They played no part."""
    unknown_tag: bool
    unknown_user: bool
    fallback: Basis | None
    """What the list was made from instead, if the question could not be answered as it was put."""


class TagAnswer(NamedTuple):
    suggestions: list[dict[str, Any]]
    """Best first: rank, tag and score."""
    unknown_doc: bool
    unknown_user: bool


class Suggester:
    """Opens the run that a folder publishes now. Keep it for many calls; threads may share it.

    Reasons name other users only with `name_neighbours`, or if the run was made with it.
    """

    def __init__(
        self, folder: str | os.PathLike[str], *, name_neighbours: bool | None = None
    ) -> None:
        self.run = published_run(os.fspath(folder))
        settings = self.run.manifest().settings
        if (method := settings["method"]) != "ranker":
            raise InputError(
                f"{self.run.folder}: made with --method {method}; suggest needs --method ranker"
            )
        self._names_neighbours = names_neighbours(self.run, name_neighbours)
        self._files = OpenModel(self.run.model)
        self._model = self._files.model
        self._corpus = self._model.ranker.indexed.corpus
        cache = VectorCache.of(self.run.model)
        half_life, encoder = settings.get("half_life", HALF_LIFE), cache.encoder if cache else None
        self._answerer = Answerer(self._model, half_life, encoder)
        self._tagger = Tagger(self._model.ranker.indexed, self._model.text, self._model.tags)

    def suggest(
        self,
        docs: Iterable[Id] | None = None,
        *,
        tag: Id | None = None,
        user: Id | None = None,
        text: str | None = None,
        top: int = 20,
        only: Iterable[Id] | None = None,
        exclude: Iterable[Id] | None = None,
    ) -> Answer:
        """Documents to go with `docs`, as if they were filed under `tag` by `user`.

        Any of the three may be missing or unknown. A user's library is evidence, and is never
        suggested. `only` and `exclude` narrow what the run allowed, before the list is cut.
        `text` asks for the documents that match a phrase; `docs` or `tag` then order those.
        """
        top = _count(top)
        self._files.check()
        owner = NOBODY if user is None else self._user(user)
        tag_number = UNTAGGED if tag is None else self._tag(tag, owner)
        seeds, unknown = self._docs(docs, "docs")
        allowed = None if only is None else self._docs(only, "only")[0]
        barred = self._docs(exclude, "exclude")[0]
        asked = "docs" if len(seeds) or unknown else "library" if tag is None else "group"
        matches, scores = seeds[:0], np.empty(0)
        if text is not None:
            if not self._model.text:
                raise InputError(f"{self.run.folder}: has no text to search; run it with --titles")
            matches, scores = self._answerer.search(text, owner, max(top, MATCHES), allowed, barred)
        basis: Basis
        if len(matches) and not len(seeds) and tag_number == UNTAGGED:
            found, basis = unexplained(matches[:top], scores[:top]), "text"
        else:
            allowed, name = np.sort(matches) if len(matches) else allowed, _optional(tag)
            found, basis = self._answerer.answer(
                owner, tag_number, seeds, top, allowed, barred, name
            )
        if text is not None:
            asked = basis if len(matches) else "text"
        columns = list_columns(self._model, found, np.array([owner], "i4"), self._names_neighbours)
        rows = pa.table(columns).to_pylist()
        return Answer(
            rows,
            unknown,
            unknown_tag=tag is not None and tag_number == UNTAGGED,
            unknown_user=user is not None and owner == NOBODY,
            fallback=None if basis == asked else basis,
        )

    def suggest_tags(
        self, doc: Id, user: Id | None = None, top: int = 10, *, text: str | None = None
    ) -> TagAnswer:
        """Tags for `user` to give `doc`. Either may be unknown; `text` is the document's title.

        Only the user's own tags are offered, and tags that several people use in public.
        """
        top = _count(top)
        self._files.check()
        owner = NOBODY if user is None else self._user(user)
        number = int(self._model.ids.doc.find([normal_id(_text(doc))])[0])
        post = self._tagger.post(owner, number, self._model.personal, _optional(text))
        tags, scores = self._tagger.suggest(post, top)
        named = zip(
            self._model.ids.tag.arrow().take(tags).to_pylist(), scores.tolist(), strict=True
        )
        rows = [
            {"rank": rank, "tag": tag, "score": score} for rank, (tag, score) in enumerate(named, 1)
        ]
        return TagAnswer(rows, number == UNKNOWN, user is not None and owner == NOBODY)

    def _user(self, user: Id) -> int:
        return _number(self._model.ids.user, normal_id(_text(user)), self._corpus.users)

    def _tag(self, tag: Id, owner: int) -> int:
        """A tag that only private posts have is known to their owners alone."""
        number = _number(self._model.ids.tag, fold_tag(_text(tag)), self._corpus.tags)
        is_known = number < self._corpus.tags or self._answerer.has_group(owner, number)
        return number if is_known else UNTAGGED

    def _docs(self, docs: Iterable[Id] | None, argument: str) -> tuple[Codes, list[str]]:
        """The ascending numbers of the known documents, and the ids of the others."""
        if isinstance(docs, str | bytes) or not isinstance(docs, Iterable | None):
            raise InputError(f"{argument} must be a list of ids, such as [{docs!r}]")
        given = [] if docs is None else list(dict.fromkeys(map(_text, docs)))
        numbers = self._model.ids.doc.find([normal_id(doc) for doc in given])
        unknown = [given[at] for at in np.flatnonzero(numbers == UNKNOWN)]
        return distinct(numbers[numbers != UNKNOWN]), unknown


def _count(top: int) -> int:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}")
    return int(top)


def _optional(name: Id | None) -> str | None:
    return None if name is None else _text(name)


def _text(name: Id | float) -> str:
    """A whole number may have become a float on its way, as in a pandas column with gaps."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _number(ids: Ids, name: str, public: int) -> int:
    return int(ids.find_either([name], public)[0])

"""The corpora and hidden posts on which the ranker and its peers are judged."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import distinct, find, pack, unpack
from tagnet_spark.corpus.names import Named, Names
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import load_table
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, compact
from tagnet_spark.store.summary import Targets
from tagnet_spark.workflows.evaluate import hiding
from tagnet_spark.workflows.evaluate.metrics import measure
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings

CORPORA = ("bibsonomy", "movielens", "lastfm")
TOP = 100


class Task(NamedTuple):
    corpus: CompactCorpus
    keys: np.ndarray
    """The targets, as (user, tag) in the corpus's numbers."""
    hidden: np.ndarray
    """Sorted (target, document) pairs, for those hidden documents that someone else holds."""
    sizes: np.ndarray
    """How many documents of each target are hidden, held by someone else or not."""

    def precision(self, lists: np.ndarray) -> np.ndarray:
        """Each target's AP@100, from a table with a row of documents for each."""
        hit = find(self.hidden, pack(np.arange(len(lists))[:, None], lists)) >= 0
        listed = np.full(len(lists), TOP)
        return measure(self.sizes, listed, hit.sum(1), np.nonzero(hit)[1] + 1, TOP)["map_at"]


def given(data: Path, name: str) -> Task:
    hidden = load_table(str(data / "splits" / name / "hidden.tsv"), kinds.posts(InputSettings()))
    return _task(_dump(data, name), hiding.from_table(_plain(hidden)))


def fresh(data: Path, name: str, seed: int, hide: str = "random") -> Task:
    """A split of the training dump, as `tagnet evaluate` cuts it."""
    return _split(_dump(data, name), "group", seed, hide)


def citeulike_a(data: Path) -> Task:
    lines = (data / "citeulike-a" / "users.dat").read_text().splitlines()
    posts = [(str(user), doc) for user, line in enumerate(lines) for doc in line.split()[1:]]
    user, doc = zip(*posts, strict=True)
    table = pa.table({"user": user, "doc": doc, "tag": [""] * len(posts)})
    return _split(hiding.from_table(table), "library", 0, "random")


def _plain(table: pa.Table) -> pa.Table:
    return pa.table({column: table[column].cast(pa.string()) for column in Names._fields})


def _dump(data: Path, name: str) -> Named:
    """These dumps have no spam and no automatic tags, so cleaning would change nothing."""
    table = load_table(str(data / "splits" / name / "current.bz2"), kinds.posts(InputSettings()))
    ids = _plain(table)
    names = Names(*(pc.unique(column).sort() for column in ids.columns))
    time = table["time"].cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    return Named(Rows(*map(hiding.codes_in, names, ids.columns), time).canonical(), names)


def _split(posts: Named, targets: Targets, seed: int, hide: str) -> Task:
    return _task(posts, hiding.choose(posts, targets, seed, EvaluateSettings(hide=hide)))


def _task(posts: Named, hidden: Named) -> Task:
    training = hiding.withhold(posts.rows, posts, hidden)
    corpus, numbering = compact([training.rows])
    answers = hiding.recode(hidden, posts.names)
    targets = distinct(answers.group)
    assert np.array_equal(targets, training.wanted), "a target has nothing left"
    user, tag = unpack(targets)
    tag = np.where(tag == UNTAGGED, UNTAGGED, find(numbering.tags, tag))
    target, doc = find(targets, answers.group), find(numbering.docs, answers.doc)
    pairs = np.sort(pack(target, doc)[doc >= 0])
    return Task(corpus, pack(find(numbering.users, user), tag), pairs, np.bincount(target))

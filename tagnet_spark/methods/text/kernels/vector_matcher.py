"""Candidates whose vectors lie near those of a query's documents, and their cosines."""

from enum import IntEnum, auto
from importlib import import_module
from math import ceil
from typing import Any

import numpy as np

from tagnet_spark.core.arrays import Codes, Mask, find, pack
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, owners
from tagnet_spark.methods.ranker.kernels.network import one_thread
from tagnet_spark.methods.text.kernels.topics import Topics
from tagnet_spark.methods.text.kernels.vectors import LENGTH, Int8s, Vectors, quantise

ALIKE = 0.25
"""Unrelated texts often reach a lower cosine, so it is no reason to give."""
PENALTY = 2


class VectorSignal(IntEnum):
    """A cosine below zero counts as zero."""

    COSINE = 0  # with the sum of the seeds
    BEST_COSINE = auto()  # with one seed
    SQUARED_COSINES = auto()
    RIDGE = auto()  # a ridge regression on the seeds, in which near copies count once
    CROWDING = auto()
    LEADERS_COSINE = auto()
    COHERENCE = auto()  # how alike the seeds are; the same for all candidates


class VectorMatcher:
    signals = len(VectorSignal)

    def __init__(self, vectors: Vectors, allowed: Mask, votes: int) -> None:
        """A search reads enough cells to meet about `votes` allowed documents."""
        faiss: Any = import_module("faiss")  # Its type stubs lack much of what follows.

        # Faiss borrows the memory of `stored` and `bits`, so they are kept for as long as it is.
        self._codes, self._stored = vectors.codes, vectors.inverted_file
        self._crowding = vectors.crowding
        self._bits = np.packbits(allowed, bitorder="little")
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self._stored), len(self._stored))
        self._index = faiss.read_index(reader)
        share = votes / max(1, self._index.ntotal * allowed.mean())
        self._parameters = faiss.SearchParametersIVF(
            nprobe=ceil(min(1, share) * self._index.nlist), sel=faiss.IDSelectorBitmap(self._bits)
        )

    def nearest(self, codes: Int8s, count: int) -> Codes:
        docs = self._index.search(codes.astype(np.float32), count, params=self._parameters)[1]
        return np.where(codes.any(axis=1, keepdims=True), docs, NONE).astype(np.int32)

    def search(self, topics: Topics, count: int) -> Codes:
        docs = self.nearest(quantise(self._sums(topics.seeds)), 2 * count)
        owned = np.sort(pack(owners(topics.libraries.indptr), topics.libraries.items))
        docs[find(owned, pack(topics.library[:, None], docs).ravel()).reshape(docs.shape) >= 0] = (
            NONE
        )
        places = np.argsort(docs == NONE, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(docs, places, axis=1)

    def compare(self, topics: Topics, docs: Codes) -> Float32s:
        signals = np.zeros((*docs.shape, self.signals), dtype=np.float32)
        members = np.split(topics.seeds.items, topics.seeds.indptr[1:-1])
        leaders = quantise(self._sums(topics.leaders))
        with one_thread():
            for at, out in enumerate(signals):
                _describe(self._rows(members[at]), leaders[at], self._rows(docs[at]), out)
        signals[..., VectorSignal.CROWDING] = self._crowding[docs]
        signals[docs == NONE] = 0
        return np.maximum(signals, 0, out=signals)

    def closest(self, topics: Topics, docs: Codes) -> tuple[Codes, Float32s]:
        found, cosines = np.full_like(docs, NONE), np.zeros(docs.shape, dtype=np.float32)
        for at, seeds in enumerate(np.split(topics.seeds.items, topics.seeds.indptr[1:-1])):
            if len(seeds):
                products = self._rows(seeds) @ self._rows(docs[at]).T
                cosines[at] = products.max(axis=0) / LENGTH**2
                found[at] = np.where(cosines[at] > ALIKE, seeds[products.argmax(axis=0)], NONE)
        return found, cosines

    def _sums(self, sets: Sets) -> Float32s:
        each = sets._replace(items=np.arange(len(sets.items), dtype=np.int32))
        sums: Float32s = each.matrix(len(sets.items)) @ self._rows(sets.items)
        return sums

    def _rows(self, docs: Codes) -> Float32s:
        return self._codes.take(docs, axis=0).astype(np.float32)


def _describe(seeds: Float32s, leaders: Int8s, docs: Float32s, out: Float32s) -> None:
    seeds = seeds[seeds.any(axis=1)]
    cosines, gram = (seeds @ others.T / LENGTH**2 for others in (docs, seeds))
    weights = np.linalg.solve(gram + PENALTY * np.eye(len(seeds)), np.ones(len(seeds)))
    squared_length = max(1, gram.sum())
    out[:, VectorSignal.COSINE] = cosines.sum(axis=0) / np.sqrt(squared_length)
    out[:, VectorSignal.BEST_COSINE] = cosines.max(axis=0, initial=0)
    out[:, VectorSignal.SQUARED_COSINES] = np.square(cosines.clip(min=0)).sum(axis=0)
    out[:, VectorSignal.RIDGE] = weights @ cosines
    out[:, VectorSignal.LEADERS_COSINE] = docs @ leaders / LENGTH**2
    out[:, VectorSignal.COHERENCE] = squared_length / max(1, len(seeds))

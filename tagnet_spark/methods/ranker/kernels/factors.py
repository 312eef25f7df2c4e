"""Candidates and signals from the structure of the whole corpus, which no neighbourhood shows.

Only a *core* of the most held documents gets vectors, from a bounded sample of the libraries, so
the cost has a cap at any size.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Mask
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus, Float32s, shrink
from tagnet_spark.methods.ranker.kernels.effort import Effort
from tagnet_spark.methods.ranker.kernels.embedding import (
    TEMPERATURE,
    Incidence,
    autoencoder,
    inverse_degrees,
    singular_vectors,
    unit_rows,
)
from tagnet_spark.methods.ranker.kernels.network import one_thread
from tagnet_spark.methods.ranker.kernels.queries import Queries
from tagnet_spark.methods.ranker.kernels.sparse import occurrences

FEWEST_POSTS = 3
"""A document or library with fewer says too little for a vector."""
POSTS_PER_DOC = 32
"""The sample has at most so many posts, and one library, for each place in the core."""
RANK_PER_DIMENSION = 5
GRID = 2048
"""Unit vectors are scaled by this and rounded. Their products are then exact in any batch."""
COMPARED_SEEDS = 96
SHARPNESS = 8
BATCH = 64

SIGNALS = (
    "cosine",
    "cosine_behind_best",
    "nearest_seed",
    "near_seeds",
    "projection_coarse",
    "projection_medium",
    "projection_fine",
    "spectral_nearest_seed",
    "spectral_near_seeds",
)


class Factors(NamedTuple):
    """The arrays of vectors have a row for each document of the core, and then one of zeros."""

    core: Codes
    row_of: Codes
    """Each document's row. There is one to spare at the end, for an empty place in a list."""
    scales: Float32s
    """The inverse root of each document's holders."""
    spectrum: Float32s
    inputs: Float32s
    outputs: Float32s


def fit_factors(corpus: CompactCorpus, effort: Effort) -> Factors:
    if not effort.core:
        none, no_vectors = np.empty(0, np.int32), np.empty((0, 0), np.float32)
        return Factors(none, none, np.empty(0, np.float32), *[no_vectors] * 3)
    held = occurrences(corpus.post_doc, slice(0, corpus.docs))
    core = np.flatnonzero(held >= FEWEST_POSTS).astype(np.int32)
    core = core[np.lexsort((corpus.doc_hash[core], -held[core]))[: effort.core]]
    row_of = np.full(corpus.docs + 1, len(core), dtype=np.int32)
    row_of[core] = np.arange(len(core))

    users = np.flatnonzero(np.diff(corpus.timeline) >= FEWEST_POSTS)
    users = users[np.argsort(corpus.user_hash[users], kind="stable")[: effort.core]]
    libraries = _rows(corpus.libraries().take(users), row_of)
    enough = np.searchsorted(libraries.indptr[:-1], POSTS_PER_DOC * effort.core)
    hashes = corpus.user_hash[users[:enough]], np.append(corpus.doc_hash[core], np.uint32(0))
    incidence = Incidence(libraries[:enough], *hashes)
    with one_thread():
        spectrum = singular_vectors(incidence, RANK_PER_DIMENSION * effort.dimensions)
        inputs, outputs = autoencoder(incidence, spectrum[:, : effort.dimensions])
    outputs[-1] = 0
    scales = inverse_degrees(incidence.matrix, 0, 0.5)
    return Factors(core, row_of, scales, spectrum, inputs, np.rint(outputs * GRID))


class FactorSource(NamedTuple):
    factors: Factors
    allowed: Mask

    @property
    def signals(self) -> int:
        return len(SIGNALS)

    def propose(self, queries: Queries, count: int) -> Codes:
        core, row_of, outputs = self.factors.core, self.factors.row_of, self.factors.outputs
        count = min(count, len(core))
        vectors = self._vectors(_rows(queries.docs, row_of))
        owned = _rows(queries.libraries.docs.take(queries.library), row_of)
        refused = np.append(np.flatnonzero(~self.allowed[core]), len(core))
        proposed = np.full((len(vectors), count), -1, dtype=np.int32)
        asking = np.flatnonzero(vectors.any(axis=1))
        for start in range(0, len(asking), BATCH):
            some = asking[start : start + BATCH]
            losses = -vectors[some] @ outputs.T
            losses[:, refused] = losses[owned[some].nonzero()] = np.inf
            best = np.argpartition(losses, count, axis=1)[:, :count]
            losses = np.take_along_axis(losses, best, axis=1)
            docs = np.where(losses < np.inf, core.take(best, mode="clip"), -1)
            proposed[some] = np.take_along_axis(docs, np.lexsort((best, losses)), axis=1)
        return proposed

    def describe(self, queries: Queries, docs: Codes, leaders: Codes) -> Float32s:
        _, row_of, scales, spectrum, _, outputs = self.factors
        seeds, rank = _rows(queries.docs, row_of), spectrum.shape[1]
        vectors, projections = self._vectors(seeds), (seeds * scales).tocsr() @ spectrum
        cutoffs = np.arange(rank)[:, None] < [rank // 8, rank // 2, rank]
        found = np.zeros((*docs.shape, len(SIGNALS)), dtype=np.float32)
        for query in np.flatnonzero(np.diff(seeds.indptr)):
            own = seeds.indices[seeds.indptr[query] : seeds.indptr[query + 1]]
            own = own[:: (len(own) - 1) // COMPARED_SEEDS + 1]
            rows, out = row_of[docs[query]], found[query]
            learnt, spectral = outputs[rows] / GRID, spectrum[rows]
            cosines = learnt @ vectors[query] / GRID
            out[:, 0] = np.exp(cosines / TEMPERATURE)
            out[:, 1] = out[:, 0] / out[:, 0].max()
            out[:, 2], out[:, 3] = _nearness(outputs[own] / GRID @ learnt.T)
            out[:, 4:7] = spectral @ (projections[query, :, None] * cutoffs) / scales[rows, None]
            halves = spectrum[own, : rank // 2], spectral[:, : rank // 2]
            out[:, 7], out[:, 8] = _nearness(unit_rows(halves[0])[0] @ unit_rows(halves[1])[0].T)
            out[rows == row_of[-1]] = 0
        return np.maximum(found, 0, out=found)

    def _vectors(self, seeds: csr_array) -> Float32s:
        return np.rint(unit_rows(seeds @ self.factors.inputs)[0] * GRID)


def _nearness(cosines: Float32s) -> tuple[Float32s, Float32s]:
    """From a row for each seed, how near each candidate is to the nearest, and to all of them."""
    nearness = np.exp(SHARPNESS * cosines)
    return nearness.max(axis=0), nearness.mean(axis=0)


def _rows(sets: Sets, row_of: Codes) -> csr_array:
    """The sets' documents of the core, as a binary matrix with a column for each row of vectors."""
    rows = row_of[sets.items]
    inside = rows < row_of[-1]
    return Sets(shrink(sets.indptr, inside), rows[inside]).matrix(row_of[-1] + 1)

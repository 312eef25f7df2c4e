"""An encoder's vectors, shortened to small integers and indexed by Faiss.

Sums of products of these integers are exact in single precision. So no result depends on threads,
on batches or on the order in which a library adds.
"""

from math import isqrt
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.core.arrays import Longs
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.network import one_thread

Bytes: TypeAlias = NDArray[np.uint8]
Int8s: TypeAlias = NDArray[np.int8]

DIMENSIONS = 192
LENGTH = 256
"""The length of a stored vector."""
WHITENING = 0.25
"""Each principal component is divided by this power of its variance; 0.5 would whiten in full."""
SAMPLE = 1 << 16
"""The projection and the cells are fitted to about so many vectors."""
FEWEST_TO_PROJECT = 1024
"""Principal components of fewer vectors would push them all apart, however alike they are."""
LANDMARKS = 1024


class Projection(NamedTuple):
    mean: Float32s
    axes: Float32s
    centroids: Float32s
    """The middle of each cell of the inverted file."""
    landmarks: Int8s
    """A sample of the documents."""

    def shorten(self, vectors: NDArray[Any]) -> Int8s:
        # Double precision keeps the batch from deciding how a number is rounded.
        return quantise((vectors.astype(np.float64) - self.mean) @ self.axes)

    def crowding(self, codes: Int8s) -> Float32s:
        """The mean cubed cosine with the landmarks. A text that is like many is like any seeds."""
        landmarks, means = self.landmarks.T.astype(np.float32), []
        for some in np.array_split(codes, len(codes) // LANDMARKS + 1):
            cosines = (some @ landmarks / LENGTH**2).clip(min=0)
            cosines[cosines > 0.98] = 0  # The landmark is the document itself.
            means.append((cosines * cosines * cosines).mean(axis=1))
        return np.concatenate(means)

    def cells(self, codes: Int8s) -> Longs:
        import faiss

        nearest: Longs = faiss.knn(
            codes.astype(np.float32), self.centroids, 1, faiss.METRIC_INNER_PRODUCT
        )[1]
        return nearest[:, 0]


class VectorPart(NamedTuple):
    docs: Longs
    codes: Int8s
    crowding: Float32s
    cells: Longs


class Vectors(NamedTuple):
    projection: Projection
    codes: Int8s
    """A row for each document; zero for one without text."""
    crowding: Float32s
    inverted_file: Bytes
    """A serialised `faiss.IndexIVFScalarQuantizer` of the same rows."""


def quantise(vectors: NDArray[Any]) -> Int8s:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
    codes: Int8s = np.rint(LENGTH * vectors / lengths).clip(-127, 127).astype(np.int8)
    return codes


def fit_projection(sample: NDArray[Any], count: int) -> Projection:
    """From a sample of `count` vectors, in random order."""
    import faiss

    sample, width = sample.astype(np.float64), sample.shape[1]
    mean, axes = np.zeros(width), np.eye(width)
    with one_thread():
        if len(sample) >= FEWEST_TO_PROJECT:
            mean = sample.mean(axis=0)
            variance, axes = np.linalg.eigh(np.cov(sample, rowvar=False))
            axes = (axes / variance.clip(min=1e-6) ** WHITENING)[:, : -DIMENSIONS - 1 : -1]
        centre, basis = mean.astype(np.float32), axes.astype(np.float32)
        codes, cells = (
            quantise((sample - centre) @ basis),
            max(1, min(isqrt(count), len(sample) // 16)),
        )
        means = faiss.Kmeans(
            axes.shape[1], cells, niter=8, spherical=True, min_points_per_centroid=1
        )
        means.train(codes.astype(np.float32))
    centroids = quantise(np.asarray(means.centroids)).astype(np.float32)
    return Projection(centre, basis, centroids, codes[:LANDMARKS])


def vector_part(projection: Projection, docs: Longs, vectors: NDArray[Any]) -> VectorPart:
    codes = projection.shorten(vectors)
    return VectorPart(docs, codes, projection.crowding(codes), projection.cells(codes))


def index_vectors(projection: Projection, whole: VectorPart, docs: int) -> Vectors:
    """`whole` has all the documents with text, in any order."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    count, width = projection.centroids.shape
    codes, cells = np.zeros((docs, width), dtype=np.int8), np.full(docs, -1)
    codes[whole.docs], cells[whole.docs] = whole.codes, whole.cells
    crowding = np.zeros(docs, dtype=np.float32)
    crowding[whole.docs] = whole.crowding
    coarse = faiss.IndexFlatIP(width)
    coarse.add(projection.centroids)
    as_given = faiss.ScalarQuantizer.QT_8bit_direct_signed
    index = faiss.IndexIVFScalarQuantizer(
        coarse, width, count, as_given, faiss.METRIC_INNER_PRODUCT, False
    )
    index.is_trained = True
    for some in np.array_split(np.flatnonzero(cells >= 0), docs // SAMPLE + 1):
        add_preassigned(index, codes[some].astype(np.float32), cells[some], some)
    return Vectors(projection, codes, crowding, faiss.serialize_index(index))

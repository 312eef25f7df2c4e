"""Encoding on the executors: each distinct text once, and only if no earlier night has."""

from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Longs, split_positions
from tagnet_spark.core.location import Location
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.text.cache import Encoded, VectorCache, keys_of, part_of
from tagnet_spark.methods.text.encoder import Encoder
from tagnet_spark.methods.text.kernels.vectors import (
    SAMPLE,
    Projection,
    VectorPart,
    fit_projection,
    vector_part,
)
from tagnet_spark.store.checksums import Checksum

PART_TEXTS = 1 << 16
"""About as many as a task encodes at a time."""

Texts = Blocks[tuple[int, pa.Array]]
"""The number of each block's first document, and its documents' texts or nulls."""


class _Asked(NamedTuple):
    docs: Longs
    keys: Longs
    texts: pa.Array


class _Part(NamedTuple):
    docs: Longs
    rows: Longs
    """Each document's place in `encoded`."""
    encoded: Encoded
    fresh: int
    """How many of the texts were not in the cache."""


class Encoding(NamedTuple):
    encoder: Encoder
    parts: Blocks[_Part]
    texts: int

    def shortened(self) -> tuple[Projection, Blocks[VectorPart]]:
        stride = ceil(self.texts / SAMPLE)
        encoded = self.parts.map(lambda part: part.encoded)
        # In the order of the hashes, so the sample is the same however the texts were shared out.
        sample = encoded.map(lambda part: part.vectors[part.keys % stride == 0]).collect()
        projection = fit_projection(np.concatenate(sample), self.texts)
        return projection, self.parts.map(
            lambda part: vector_part(projection, part.docs, part.encoded.vectors[part.rows])
        )

    def save(self, model: Location) -> dict[str, Checksum]:
        cache = VectorCache(model, self.encoder, self.parts.shards)
        files = self.parts.map_shards(lambda at, own: cache.save(at, next(own).encoded).items())
        return dict(files.collect()) | cache.save_header()


def encode(texts: Texts, docs: int, encoder: Encoder, cache: VectorCache | None) -> Encoding:
    cluster = texts.cluster
    count = cluster.cores * ceil(docs / PART_TEXTS / cluster.cores)
    if cache and cache.encoder.digest != encoder.digest:
        cache = None
    asked = texts.flat_map(partial(_by_hash, count)).exchange(count)
    parts, sizes = asked.map(partial(_encode, encoder, cache)).persist_with(
        lambda part: (len(part.encoded.keys), part.fresh)
    )
    distinct, fresh = map(sum, zip(*sizes, strict=True))
    cluster.progress.note(f"Encoded {fresh:,} texts, and kept the vectors of {distinct - fresh:,}.")
    return Encoding(encoder, parts, distinct)


def _by_hash(parts: int, block: tuple[int, pa.Array]) -> Iterator[tuple[int, _Asked]]:
    first, texts = block
    places = np.flatnonzero(pc.binary_length(texts).fill_null(0))
    keys = keys_of(texts.take(places).to_pylist())
    for part, own in enumerate(split_positions(part_of(keys, parts), parts)):
        yield part, _Asked(first + places[own], keys[own], texts.take(places[own]))


def _encode(encoder: Encoder, cache: VectorCache | None, pieces: list[_Asked]) -> _Part:
    docs, keys, texts = zip(*pieces, strict=True)
    distinct, firsts, rows = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    encoded = Encoded(distinct, np.zeros((len(distinct), encoder.width), dtype=np.float16))
    missing = cache.fill(encoded) if cache else np.arange(len(distinct))
    if len(missing):
        new = pa.concat_arrays(texts).take(firsts[missing])
        encoded.vectors[missing] = encoder.encode(new.to_pylist())
    return _Part(np.concatenate(docs), rows, encoded, len(missing))

"""The text index as a Spark job. Every shard cuts up its own texts, and one task joins them."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from tagnet_spark.core.arrays import Mask
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus
from tagnet_spark.methods.ranker.kernels.flat import Arrays, unflatten
from tagnet_spark.methods.ranker.kernels.ids import Vocabulary
from tagnet_spark.methods.ranker.model import CORPUS, IDS, TEXT
from tagnet_spark.methods.ranker.pieces import Label, Piece, cut
from tagnet_spark.methods.ranker.shared import Shared
from tagnet_spark.methods.text.cache import VectorCache
from tagnet_spark.methods.text.encoder import find_encoder
from tagnet_spark.methods.text.encoding import Encoding, Texts, encode
from tagnet_spark.methods.text.kernels.index import signal_count, text_index
from tagnet_spark.methods.text.kernels.terms import terms_of
from tagnet_spark.methods.text.kernels.vectors import VectorPart, index_vectors
from tagnet_spark.methods.text.kernels.words import index_words
from tagnet_spark.methods.text.settings import TextSettings
from tagnet_spark.store.checksums import Checksum

CHUNK_TEXTS = 1 << 16
_TERMS, _VECTORS = "terms", "vectors"


class IndexedText(NamedTuple):
    shared: Shared
    """A `TextIndex`, or no arrays at all if no document has text."""
    signals: int = 0
    """How many it adds to the ranker's."""
    encoding: Encoding | None = None

    def save_vectors(self, model: Location) -> dict[str, Checksum]:
        return self.encoding.save(model) if self.encoding else {}


def index_text(
    corpus: Shared, texts: Texts | None, settings: TextSettings, earlier_model: Location | None
) -> IndexedText:
    if texts is None:
        return IndexedText(Shared(corpus.tasks))
    parts, encoding, projection = corpus.adding(texts.flat_map(_term_pieces)), None, None
    docs = sum(label.shape[0] for label in parts.labels if label.path == f"{_TERMS}.indptr")
    if settings.text_model:
        cache = VectorCache.of(earlier_model) if earlier_model else None
        encoding = encode(texts, docs, find_encoder(settings.text_model), cache)
        projection, vectors = encoding.shortened()
        parts = parts.adding(vectors.map_shards(lambda at, own: cut(next(own), _VECTORS, at)))

    def join(arrays: Arrays, _: slice) -> Iterator[Piece]:
        posts = unflatten(CompactCorpus, arrays, CORPUS)
        tags = unflatten(Vocabulary, arrays, IDS).tag.arrow()[: posts.tags].to_pylist()
        words, vectors = index_words(unflatten(Sets, arrays, _TERMS), terms_of(tags)), []
        if projection:
            vectors = [index_vectors(projection, unflatten(VectorPart, arrays, _VECTORS), docs)]
        return cut((text_index(words, vectors, posts),), TEXT)

    stored, notes = parts.among(1).map(join).persist_with(_note)
    for store in parts.stores[len(corpus.stores) :]:
        store.unpersist()
    labels, [trusted] = [label for label, _ in notes], [own for _, own in notes if own is not None]
    if not trusted.any():
        texts.cluster.progress.note(
            "The titles say nothing of what people save, so lists ignore them."
        )
    return IndexedText(
        Shared(corpus.tasks, (stored,), tuple(labels)), signal_count(trusted), encoding
    )


def _term_pieces(block: tuple[int, pa.Array]) -> Iterator[Piece]:
    first, texts = block
    for start in range(0, len(texts), CHUNK_TEXTS):
        terms = terms_of(texts[start : start + CHUNK_TEXTS].to_pylist())
        yield from cut(terms, _TERMS, first + start)


def _note(piece: Piece) -> tuple[Label, Mask | None]:
    return piece.label, piece.values if piece.label.path.endswith(".trusted") else None

"""The encoder's vectors, kept with a model so that the next night encodes only new text.

A vector is found by a hash of its text, since the documents' numbers change from night to night.
Each file has an equal range of the hashes, and so does each task.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Longs, find
from tagnet_spark.core.location import Location
from tagnet_spark.methods.ranker.storage import load_array, save_array
from tagnet_spark.methods.text.encoder import Encoder, Float16s
from tagnet_spark.store.checksums import Checksum, checksum

HEADER = "encoder.json"


class Encoded(NamedTuple):
    keys: Longs
    """Ascending."""
    vectors: Float16s


class VectorCache(NamedTuple):
    folder: Location
    encoder: Encoder
    parts: int

    @staticmethod
    def of(model: Location) -> "VectorCache | None":
        """That of a model whose checksums have been verified, if it has one."""
        if not (model / HEADER).exists():
            return None
        header = (model / HEADER).read_json()
        return VectorCache(model, Encoder(**header["encoder"]), header["parts"])

    def save_header(self) -> dict[str, Checksum]:
        (self.folder / HEADER).write_json({"encoder": self.encoder._asdict(), "parts": self.parts})
        return {HEADER: checksum(self.folder / HEADER)}

    def save(self, part: int, encoded: Encoded) -> dict[str, Checksum]:
        keys, vectors = self._files(part)
        return {
            keys.name: save_array(encoded.keys, keys),
            vectors.name: save_array(encoded.vectors, vectors),
        }

    def fill(self, wanted: Encoded) -> Longs:
        """Copy in the vectors that are kept, and return the places of the others."""
        missing = np.ones(len(wanted.keys), dtype=np.bool_)
        for part in np.unique(part_of(wanted.keys, self.parts)):
            kept = Encoded(*map(load_array, self._files(part)))
            rows = find(kept.keys, wanted.keys)
            wanted.vectors[rows >= 0], missing[rows >= 0] = kept.vectors[rows[rows >= 0]], False
        return np.flatnonzero(missing)

    def _files(self, part: int) -> list[Location]:
        return [self.folder / f"encoded.{part}.{field}.npy" for field in Encoded._fields]


def keys_of(texts: Iterable[str]) -> Longs:
    """63 bits of a hash of each text."""
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.asarray(np.frombuffer(digests, dtype="<u8") >> 1, dtype=np.int64)


def part_of(keys: Longs, parts: int) -> Longs:
    part: Longs = (keys >> 32) * parts >> 31
    return part

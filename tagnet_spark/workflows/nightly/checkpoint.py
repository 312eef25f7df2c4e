"""The cleaned corpora on disk, so that a killed run can go on from them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Bounds, Catalogue, Corpora, Corpus
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.store.checksums import (
    Checksum,
    DamageError,
    checksum,
    save_checksums,
    verify_files,
)

_ARRAYS = "arrays"
_Builder = Callable[[list[pa.Array]], Any]


def save_corpora(corpora: Corpora, folder: Location) -> None:
    unpruned, pruned = corpora.unpruned, corpora.pruned
    parts = corpora._asdict() | {
        "unpruned": unpruned.rows,
        "pruned": pruned.rows,
        "vocabulary": pruned.vocabulary,
    }
    given = {name: blocks for name, blocks in parts.items() if blocks is not None}
    written = Blocks.union(
        [_saved(blocks, folder / _ARRAYS, name) for name, blocks in given.items()]
    )
    save_checksums(folder / _ARRAYS, dict(written.collect()))
    (folder / "layout.json").write_json(
        {
            "shards": {name: blocks.shards for name, blocks in given.items()},
            "bounds": [column.tolist() for column in pruned.bounds],
            "pruned_users": pruned.user_bounds.tolist(),
            "has_tags": pruned.has_tags,
        }
    )


def load_corpora(cluster: Cluster, folder: Location) -> Corpora:
    verify_files(folder / _ARRAYS)
    try:
        layout = (folder / "layout.json").read_json()
    except (FileNotFoundError, ValueError) as error:
        raise DamageError.of(folder / "layout.json", error) from error

    def load(name: str, shards: int) -> Blocks[Any]:
        build: _Builder = _BUILDERS.get(name, _rows)
        files = Blocks.of(
            cluster, [folder / _ARRAYS / f"{name}-{shard}" for shard in range(shards)]
        )
        return files.map(lambda file: build(_read_arrays(file))).persist()

    parts = {name: load(name, shards) for name, shards in layout["shards"].items()}
    vocabulary, bounds = parts.pop("vocabulary"), Bounds(*map(np.array, layout["bounds"]))
    return Corpora(
        Corpus(parts.pop("unpruned"), vocabulary, bounds, bounds.user),
        Corpus(
            parts.pop("pruned"),
            vocabulary,
            bounds,
            np.array(layout["pruned_users"]),
            layout["has_tags"],
        ),
        **parts,
    )


def _rows(arrays: list[pa.Array]) -> Rows:
    return Rows(*map(np.array, arrays))


_BUILDERS: dict[str, _Builder] = {
    "vocabulary": Names._make,
    "catalogue": lambda arrays: Catalogue(np.array(arrays[0]), arrays[1]),
}


def _saved(blocks: Blocks[Any], folder: Location, name: str) -> Blocks[tuple[str, Checksum]]:
    def write(shard: int, own: Iterable[Any]) -> list[tuple[str, Checksum]]:
        [block] = own
        arrays = vars(block).values() if isinstance(block, Rows) else block
        # Each array is the one cell of a list column, since their lengths may differ.
        cells = [pa.LargeListArray.from_arrays([0, len(array)], array) for array in arrays]
        table = pa.table(cells, names=[str(index) for index in range(len(cells))])
        file = folder / f"{name}-{shard}"
        with file.create() as stream, pa.ipc.new_file(stream, table.schema) as writer:
            writer.write_table(table)
        return [(file.name, checksum(file))]

    return blocks.map_shards(write)


def _read_arrays(file: Location) -> list[pa.Array]:
    with file.open() as stream:
        return [cell.values for cell in pa.ipc.open_file(stream).get_batch(0).columns]

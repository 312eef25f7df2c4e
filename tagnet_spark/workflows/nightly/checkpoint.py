"""The cleaned corpora on disk, so that a killed run can go on from them."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD, SparkContext

from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Bounds, Corpora, Corpus
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.engine.blocks import keep

Block = TypeVar("Block")


def save_corpora(corpora: Corpora, folder: Location) -> None:
    for name, corpus in corpora._asdict().items():
        _save(corpus.rows.map(lambda rows: list(vars(rows).values())), folder / name)
    _save(corpora.pruned.vocabulary, folder / "vocabulary")
    (folder / "bounds.json").write_json([column.tolist() for column in corpora.pruned.bounds])


def load_corpora(sc: SparkContext, folder: Location) -> Corpora:
    bounds = Bounds(*map(np.array, (folder / "bounds.json").read_json()))

    def load(name: str, build: Callable[[list[pa.Array]], Block]) -> RDD[Block]:
        shards = len(bounds.user) - 1
        files = sc.parallelize([folder / name / str(shard) for shard in range(shards)], shards)
        return keep(files.map(lambda file: build(_read_arrays(file))))

    vocabulary = load("vocabulary", Names._make)
    rows = (load(name, lambda arrays: Rows(*map(np.array, arrays))) for name in Corpora._fields)
    return Corpora(*(Corpus(blocks, vocabulary, bounds) for blocks in rows))


def _save(blocks: RDD[Iterable[pa.Array]] | RDD[Names], folder: Location) -> None:
    def write(shard: int, arrays: Iterable[Iterable[pa.Array]]) -> list[None]:
        [columns] = arrays
        # Each array is the one cell of a list column, since their lengths may differ.
        cells = [pa.LargeListArray.from_arrays([0, len(array)], array) for array in columns]
        table = pa.table(cells, names=[str(index) for index in range(len(cells))])
        with (folder / str(shard)).create() as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
        return []

    blocks.mapPartitionsWithIndex(write).count()


def _read_arrays(file: Location) -> list[pa.Array]:
    with file.open() as stream:
        return [cell.values for cell in pa.ipc.open_file(stream).get_batch(0).columns]

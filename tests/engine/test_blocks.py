import random
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine import cells
from tagnet_spark.engine.blocks import Blocks, lookup


@pytest.fixture(params=["rdds", "frames"])
def cluster(cluster, request):
    cluster.uses_rdds = request.param == "rdds"
    return cluster


def test_blocks_survive_cutting_and_any_order_of_cells(monkeypatch):
    monkeypatch.setattr(cells, "CELL_BYTES", 1000)
    monkeypatch.setattr(cells, "SMALL_BUFFER_BYTES", 100)
    blocks = [None, np.arange(5000), ("x" * 3000, np.ones((30, 7), order="F"), np.arange(3))]
    sent = [(cells.Address(0, 0, 0, at), block) for at, block in enumerate(blocks)]
    table = pa.Table.from_batches(cells.encode(sent))
    order = random.Random(0).sample(range(len(table)), len(table))
    found = dict(cells.decode(table.take(order).to_batches(3)))
    np.testing.assert_equal(found, dict(sent))
    assert found[sent[1][0]].flags.writeable
    with pytest.raises(OSError, match="part of a block"):
        list(cells.decode(table.slice(0, len(table) - 1).to_batches()))


def test_an_exchange_keeps_the_order_of_sources_and_reaches_empty_shards(cluster):
    sent = Blocks.of(cluster, range(9), 4).map(lambda n: (n % 2 * 2, n)).exchange(4)
    assert sent.collect() == [[0, 2, 4, 6, 8], [], [1, 3, 5, 7], []]
    assert Blocks.of(cluster, "abcd").zip(sent.map(len)).collect() == list(
        zip("abcd", [5, 0, 4, 0], strict=True)
    )


def test_a_union_of_like_exchanges_keeps_their_shards_apart(cluster):
    parts = [
        Blocks.of(cluster, word).map(lambda c: (int(c > "b"), c)).exchange(2)
        for word in ("ac", "bd")
    ]
    assert Blocks.union(parts).collect() == [["a"], ["c"], ["b"], ["d"]]


def test_persisted_blocks_are_computed_once_whatever_is_made_of_them(cluster, tmp_path):
    def compute(n):
        with (tmp_path / "calls").open("a") as calls:
            calls.write("x")
        return n

    kept, squares = Blocks.of(cluster, range(3)).map(compute).persist_with(lambda n: n * n)
    assert squares == [0, 1, 4]
    crossed = kept.stream_cross_join(kept, lambda own, others: [(own, sorted(others))])
    assert crossed.zip(kept).collect() == [((n, [0, 1, 2]), n) for n in range(3)]
    asked = lookup(kept, lambda n: [n] * 3, kept, lambda source, n: 10 * source + n)
    assert asked.collect() == [(n, [n, 10 + n, 20 + n]) for n in range(3)]
    assert Blocks.union([kept.map(str), kept]).collect() == ["0", "1", "2", 0, 1, 2]
    assert (tmp_path / "calls").read_text() == "xxx"


def test_a_tree_of_merges_keeps_the_order(cluster):
    letters = Blocks.of(cluster, "abcdefghijklmno", 17)
    assert letters.reduce(lambda first, second: first + second) == "abcdefghijklmno"


def test_frames_come_and_go(cluster):
    batches = Blocks.of_frame(cluster, cluster.spark.range(10, numPartitions=3)).persist()
    assert batches.shards == 3
    tables = batches.map(lambda batch: pa.table({"n": batch["id"].cast("str").dictionary_encode()}))
    frame = tables.to_frame(pa.schema({"n": pa.dictionary(pa.int32(), pa.string())}))
    assert [row.n for row in frame.collect()] == list("0123456789")


def test_bad_input_on_an_executor_is_the_same_error_on_the_driver(cluster):
    def refuse(_):
        raise InputError("f.csv, line 3: the cause")

    with pytest.raises(InputError, match=r"^f\.csv, line 3: the cause$"):
        Blocks.of(cluster, [1]).map(refuse).collect()


def test_jobs_are_named_and_the_session_is_left_as_it_was(cluster):
    def description(_):
        from pyspark import TaskContext

        return TaskContext.get().getLocalProperty("spark.job.description")

    context = cluster.spark.sparkContext
    before = set(context._jsc.getPersistentRDDs())
    with cluster, cluster.progress.stage("count"):
        assert Blocks.of(cluster, [1]).map(description).persist().collect() == ["tagnet: count"]
        [kept] = set(context._jsc.getPersistentRDDs()) - before
    assert not cluster.uses_rdds or kept not in context._jsc.getPersistentRDDs()
    assert context.getLocalProperty("spark.job.description") is None


def test_no_private_spark_name_is_used():
    private = re.compile(r"\._(jvm|jsc|jrdd|jdf|jsparkSession|sc|gateway)\b")
    sources = Path(cells.__file__).parents[1].rglob("*.py")
    assert [path.name for path in sources if private.search(path.read_text())] == []


def test_the_partitions_of_a_local_table_are_separate_shards(cluster):
    frame = cluster.spark.createDataFrame(pa.table({"n": range(10)}))

    blocks = Blocks.of_frame(cluster, frame).persist()

    found = blocks.map_shards(lambda shard, own: [(shard, sum(map(len, own)))]).collect()
    assert found == [(0, 5), (1, 5)]

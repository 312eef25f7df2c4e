import tempfile
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pyarrow as pa
import pytest

from tagnet_spark.methods.ranker import pieces as piecing
from tagnet_spark.methods.ranker.kernels.corpus import narrow
from tagnet_spark.methods.ranker.kernels.ids import UNKNOWN, Ids
from tagnet_spark.methods.ranker.pieces import cut, host_copy, lay_out


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(piecing, "PIECE_BYTES", 32)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield tmp_path
    assert not list(tmp_path.iterdir())


def layout_of(pieces):
    return lay_out(label for label, _ in pieces)


@pytest.mark.parametrize("shape", [(), (0,), (37,), (9, 5), (4, 0)])
def test_pieces_make_the_array_again_in_any_order(shape):
    array = np.asarray(np.random.default_rng(0).random(shape))
    pieces = list(cut(array, "name"))[::-1]
    with host_copy("a", layout_of(pieces), pieces) as arrays:
        np.testing.assert_array_equal(arrays["name"], array, strict=True)


def test_offsets_go_on_past_32_bits():
    part = narrow(np.array([0, 5, 2**31 - 1]))
    assert (part.dtype, narrow(part + np.int64(1)).dtype) == (np.int32, np.int64)
    pieces = [piece for at in range(3) for piece in cut(part, "x.indptr", at)]
    with host_copy("a", layout_of(pieces), pieces) as arrays:
        assert np.diff(arrays["x.indptr"]).tolist() == [5, 2**31 - 6] * 3


def test_the_tasks_of_a_host_map_one_file_that_one_of_them_wrote():
    pieces, readers, together = list(cut(np.arange(100), "name")), [], Barrier(4, timeout=60)

    def task(number):
        def stream():
            readers.append(number)
            yield from pieces

        with host_copy("a", layout_of(pieces), stream()) as arrays:
            together.wait()
        return arrays["name"].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(task, range(4))) == [list(range(100))] * 4
    assert len(readers) == 1


def test_a_task_whose_pieces_stop_short_fails_and_the_next_starts_afresh(scratch):
    pieces = list(cut(np.arange(100), "name"))
    with pytest.raises(OSError, match="only some"), host_copy("a", layout_of(pieces), pieces[:3]):
        pass
    (scratch / "a.note").write_text(str(scratch / "gone-with-its-executor"))
    with host_copy("a", layout_of(pieces), pieces) as arrays:
        assert arrays["name"].sum() == 4950


def test_ids_are_found_as_python_finds_them_and_hashed_wherever_they_lie():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("aé\0中😀"), rng.integers(4))) for _ in range(120)]
    known = sorted(set(words[:40]))
    ids = Ids.of(pa.array(["before", *known])[1:])
    expected = [known.index(word) if word in known else UNKNOWN for word in words]
    assert ids.find([*words, "\udcff"]).tolist() == [*expected, UNKNOWN]
    assert ids.decode(np.array([3, -1, 0])).to_pylist() == [known[3], None, known[0]]
    assert Ids.of(pa.array(known[::-1])).hashes()[::-1].tolist() == ids.hashes().tolist()
    assert len(set(ids.hashes())) == len(known)

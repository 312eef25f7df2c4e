"""Nothing is published unless the files, the counts and the lock are as they should be."""

import random
from dataclasses import replace

import pyarrow as pa
import pytest

from tagnet_spark.core.location import Location
from tagnet_spark.store import lock
from tagnet_spark.store.checksums import DamageError, checksum, save_checksums, verify_files
from tagnet_spark.store.parquet import _write_part
from tagnet_spark.store.publishing import drafting, write_record
from tagnet_spark.store.tables import StoredTable
from tagnet_spark.workflows import job, sources
from tests.corpora import random_posts, write_posts

TABLE = pa.table({"doc": [f"{number:03}" for number in range(300)], "rank": range(300)})


def write(folder):
    groups = [TABLE.slice(start, 100) for start in (0, 100, 200)]
    name, written, _ = _write_part(folder, 0, TABLE.schema, groups, lambda _: {})
    save_checksums(folder, {name: written})
    return folder / name


def test_a_changed_byte_never_changes_what_is_read(tmp_path):
    part = write(Location.of(tmp_path / "table"))
    whole, rng, noticed = part.read_bytes(), random.Random(0), 0
    for at in rng.sample(range(len(whole)), 300):
        content = bytearray(whole)
        content[at] ^= 1 << rng.randrange(8)
        (tmp_path / "table" / part.name).write_bytes(content)
        try:
            rows = [row for t in StoredTable(part.parent).tables() for row in t.to_pylist()]
        except DamageError as error:
            noticed += str(error).startswith(f"{part}: missing or damaged")
        else:
            assert rows == TABLE.to_pylist(), at
    assert noticed > 250


def test_a_lookup_reads_only_the_row_groups_that_can_hold_its_keys(tmp_path):
    table = StoredTable(write(Location.of(tmp_path / "table")).parent)
    assert table.parts[0].holding(["007", "099x", "250"]) == [0, 2]
    assert table.rows_of(["250", "007", "099x"])["rank"].to_pylist() == [7, 250]


def test_overwritten_bytes_of_a_model_are_named(tmp_path):
    file = Location.of(tmp_path) / "model" / "weights.npy"
    file.write_bytes(b"1234")
    save_checksums(file.parent, {file.name: checksum(file)})
    verify_files(file.parent)
    file.write_bytes(b"1235")
    with pytest.raises(DamageError, match=r"weights\.npy: missing or damaged"):
        verify_files(file.parent)


def test_a_draft_that_has_lost_a_file_is_discarded(tmp_path):
    def lose_a_file():
        with drafting(Location.of(tmp_path / "draft")) as draft:
            write(draft.folder / "table").delete()
            draft.publish(Location.of(tmp_path / "latest.json"), {})

    with pytest.raises(DamageError, match="no such file"):
        lose_a_file()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("take", [lock._lease, lock._file_lock])
def test_a_writer_that_has_lost_its_lock_neither_publishes_nor_deletes(tmp_path, take):
    out = Location.of(tmp_path)

    def lose_the_lock():
        with take(out) as held, drafting(out / "draft", held) as draft:
            held.confirm()
            for name in (".leases", ".lock"):
                (out / name).delete()
            with take(out):
                draft.publish(out / "latest.json", {})

    with pytest.raises(lock.LockLostError):
        lose_the_lock()
    assert ((out / "latest.json").exists(), (out / "draft").exists()) == (False, True)


def test_records_keep_no_password(tmp_path):
    file = Location.of(tmp_path / "manifest.json")
    write_record(file, {"inputs": [{"path": "s3://key:hunter2@b"}], "note": '"x?sig=hunter2"'})
    assert file.read_json() == {"inputs": [{"path": "s3://key:***@b"}], "note": '"x?sig=***"'}


def half(blocks):
    return blocks.map(lambda table: table.slice(0, len(table) // 2))


def lose_rows_after_reading(patch, tmp_path):
    read = sources.Inputs.read

    def lossy(*arguments):
        found = read(*arguments)
        return found._replace(posts=replace(found.posts, tables=half(found.posts.tables)))

    patch.setattr(sources.Inputs, "read", lossy)
    return "900 rows were read, but 450 reached cleaning"


def lose_rows_while_writing(patch, tmp_path):
    write_parts = job.write_parts
    patch.setattr(job, "write_parts", lambda tables, *rest: write_parts(half(tables), *rest))
    return "clean: missing or damaged (it holds"


def give_executors_a_disk_of_their_own(patch, tmp_path):
    def elsewhere(place):
        return Location, (place.root, place.absolute.replace("/out/", "/executor/"))

    patch.setattr(Location, "__reduce__", elsewhere, raising=False)
    return "--out must be a place that every machine shares"


def press_ctrl_c(patch, tmp_path):
    def as_pyspark_does(*_):
        try:
            raise KeyboardInterrupt
        finally:
            raise RuntimeError("the job was cancelled")

    patch.setattr(job.Job, "clean", as_pyspark_does)
    return "tagnet: interrupted\n"


@pytest.mark.parametrize(
    "fault",
    [
        lose_rows_after_reading,
        lose_rows_while_writing,
        give_executors_a_disk_of_their_own,
        press_ctrl_c,
    ],
)
def test_a_fault_stops_the_run_and_leaves_nothing(tagnet, tmp_path, monkeypatch, fault):
    posts, cause = write_posts(tmp_path / "current", random_posts(0)), fault(monkeypatch, tmp_path)
    outcome = tagnet("run", "--posts", posts, "--out", tmp_path / "out", "--method", "user")
    assert (outcome.status != 0, cause in outcome.err) == (True, True), outcome.err
    assert {path.name for path in (tmp_path / "out").rglob("*")} == {".lock", "runs"}

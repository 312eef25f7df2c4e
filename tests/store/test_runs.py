import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.store.runs import Runs


@pytest.mark.parametrize("prefix", ["", "file:", "file://"])
def test_local_paths_are_taken_literally(tmp_path, prefix):
    path = tmp_path / "a b%20#?" / "x.json"
    Location.of(f"{prefix}{path}").write_json([1])
    assert path.read_text().split() == ["[", "1", "]"]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    file = Location.of(tmp_path / "x")
    file.write_bytes(b"whole")

    def fail_halfway():
        with file.create() as stream:
            stream.write(b"half")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        fail_halfway()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


def test_a_run_that_died_just_after_publishing_is_whole(tmp_path):
    runs = Runs.at(str(tmp_path))
    (run, manifest), (dead, _) = runs.begin("run", {}), runs.begin("run", {})
    run.manifest_file.write_json(manifest.model_dump(mode="json"))
    runs.pointer.write_json({"run": f"runs/{run.id}"})

    assert [found.id for found in runs.unfinished()] == [dead.id]
    assert [found.id for found in runs.finished()] == [run.id]


@pytest.mark.parametrize("content", [b"", b"[]", b'{"run": 3}', b'{"run": "runs/../.."}'])
def test_a_damaged_pointer_is_named(tmp_path, content):
    (tmp_path / "latest.json").write_bytes(content)
    with pytest.raises(InputError, match=r"latest\.json: does not name a run"):
        Runs.at(str(tmp_path)).latest()


def test_a_later_format_is_refused(tmp_path):
    run, _ = Runs.at(str(tmp_path)).begin("run", {})
    run.manifest_file.write_json({"format_version": 99})
    with pytest.raises(InputError, match="newer tagnet"):
        run.manifest()

import pytest

from tagnet_spark.cli.main import main
from tagnet_spark.core.errors import InputError
from tagnet_spark.store.publishing import drafting
from tagnet_spark.store.runs import Runs
from tests.corpora import latest
from tests.store.stored import ROWS, publish


def test_a_run_that_died_just_after_publishing_is_whole(tmp_path):
    runs, run = Runs.at(str(tmp_path)), publish(tmp_path, ROWS)
    (run / "unfinished.json").touch()
    with drafting(runs.begin("run", {})[0]) as dead:
        assert [found.folder for found in runs.unfinished()] == [dead.folder]
    assert [found.id for found in runs.finished()] == [run.name]


@pytest.mark.parametrize("content", [b"", b"[]", b'{"run": 3}', b'{"run": "runs/../.."}'])
def test_a_damaged_pointer_is_named(tmp_path, content):
    (tmp_path / "latest.json").write_bytes(content)
    with pytest.raises(InputError, match=r"latest\.json: does not name a run"):
        Runs.at(str(tmp_path)).latest()


def test_a_later_format_is_refused(tmp_path):
    (publish(tmp_path, ROWS) / "manifest.json").write_text('{"format_version": 99}')
    runs = Runs.at(str(tmp_path))
    with pytest.raises(InputError, match="newer tagnet"):
        runs.published().manifest()
    with pytest.raises(InputError, match="newer tagnet"):
        runs.begin("run", {})


@pytest.mark.parametrize("damaged", ["manifest.json", "recommendations/part-2.parquet"])
def test_a_damaged_run_is_rolled_back_from_and_never_to(tmp_path, capsys, damaged):
    good, bad = publish(tmp_path, ROWS), publish(tmp_path, ROWS)
    (bad / damaged).write_text("{")
    assert main(["rollback", str(tmp_path)]) == 0
    assert main(["rollback", str(tmp_path), "--to", bad.name]) == 2
    assert f"{bad / damaged}: missing or damaged" in capsys.readouterr().err
    assert latest(tmp_path) == good

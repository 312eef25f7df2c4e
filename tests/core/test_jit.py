import importlib
import sys

import numpy as np
import pytest
from numba.core import config

HEADER = "from tagnet_spark.core.jit import kernel\n"
SOURCES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "callee": HEADER + "from .constants import STEP\n@kernel\ndef bump(x): return x + STEP\n",
    "caller": HEADER + "from toy import callee\n@kernel\ndef at(a, i): return callee.bump(a[i])\n",
    "unrelated": "",
}
TENS = np.array([10, 20, 30])


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package whose kernel calls into a second module, which takes a constant from a third."""
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setattr(config, "BOUNDSCHECK", None)
    return tmp_path / "toy"


def imported_afresh():
    """The toy kernel, as a new process would find it."""
    from tagnet_spark.core import jit

    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    for forget in (jit._source.cache_clear, jit._imports.cache_clear, jit.linecache.clearcache):
        forget()
    importlib.import_module("toy.unrelated")
    return importlib.import_module("toy.caller").at


def test_machine_code_is_kept_until_a_source_that_it_uses_changes(toy):
    assert imported_afresh()(TENS, 0) == 11

    (toy / "unrelated.py").write_text("OTHER = 1\n")
    kept = imported_afresh()
    assert kept(TENS, 0) == 11
    assert kept.stats.cache_hits

    (toy / "constants.py").write_text("STEP = 2\n")
    assert imported_afresh()(TENS, 0) == 12

    (toy / "callee.py").write_text(SOURCES["callee"].replace("+", "-"))
    assert imported_afresh()(TENS, 0) == 8


def test_bounds_checks_are_not_skipped_by_loading_unchecked_code(toy, monkeypatch):
    assert imported_afresh()(TENS[:2], 1) == 21
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        imported_afresh()(TENS[:2], 2)


def test_kernels_run_where_no_cache_folder_can_be_made(toy, monkeypatch):
    # A file in the folder's place stops even root.
    (toy / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(toy / "__pycache__"))
    uncached = imported_afresh()
    assert uncached(TENS, 2) == 31
    assert uncached.stats.cache_path is None

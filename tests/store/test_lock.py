import os
import subprocess
import sys

import pytest

from tagnet_spark.core.location import Location
from tagnet_spark.store import lock

HOLD = """
import sys
from tagnet_spark.core.location import Location
from tagnet_spark.store.lock import locked
with locked(Location.of(sys.argv[1]), 0, print):
    print("held", flush=True)
    input()
"""


def test_a_live_writer_blocks_and_a_dead_one_does_not(tmp_path):
    folder, told = Location.of(tmp_path), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(TimeoutError, match="another run"), lock.locked(folder, 0, told.append):
            pass

        def kill_holder(message):
            told.append(message)
            holder.kill()

        with lock.locked(folder, 1, kill_holder):
            assert told == [f"Waiting for another run that is writing to {tmp_path}"]


def test_a_lease_holds_until_it_goes_stale(tmp_path):
    folder = Location.of(tmp_path)
    with lock._lease(folder), pytest.raises(BlockingIOError), lock._lease(folder):
        pass
    stale = tmp_path / ".leases" / "dead"
    stale.touch()
    os.utime(stale, (0, 0))
    with lock._lease(folder):
        assert not stale.exists()
    assert list(stale.parent.iterdir()) == []

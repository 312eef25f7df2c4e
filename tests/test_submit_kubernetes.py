import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "submit-kubernetes"


@pytest.mark.parametrize(("reported", "status"), [("0", 0), ("2", 2), ("", 1)])
def test_the_status_is_the_drivers_and_not_that_of_spark_submit(tmp_path, reported, status):
    for name, output in {"spark-submit": "", "kubectl": reported}.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" > "$0.args"\nprintf "{output}"\n')
        (tmp_path / name).chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.defpath}"}
    assert subprocess.run([SCRIPT, "lists", "job.py"], env=variables).returncode == status
    pod = (tmp_path / "kubectl.args").read_text().split()[2]
    assert f"driver.pod.name={pod} " in (tmp_path / "spark-submit.args").read_text()

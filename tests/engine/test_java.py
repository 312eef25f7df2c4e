import os

import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine import java


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine without Java, and a function that puts a stand-in for one in a given place."""
    homes = {
        "JAVA_HOME": tmp_path / "home",
        "PATH": tmp_path / "system",
        "fetched": tmp_path / "fetched" / "lib" / "jvm",
    }
    monkeypatch.setenv("JAVA_HOME", str(homes["JAVA_HOME"]))
    monkeypatch.setenv("PATH", str(homes["PATH"] / "bin"))
    monkeypatch.setattr(java, "PREFIX", tmp_path / "fetched")

    def install(place, answer):
        program = homes[place] / "bin" / "java"
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\necho '{answer}' >&2\n")
        program.chmod(0o755)
        return str(homes[place])

    return install


def test_java_home_comes_first(machine):
    home = machine("JAVA_HOME", 'openjdk version "21" 2023-09-19')
    machine("PATH", 'openjdk version "17.0.15"')
    java.ensure_java()
    assert os.environ["JAVA_HOME"] == home


def test_an_old_java_home_gives_way_to_the_path(machine):
    machine("JAVA_HOME", 'openjdk version "11.0.2"')
    machine("PATH", 'Picked up JAVA_TOOL_OPTIONS: -Xss2m\nopenjdk version "17.0.15"')
    java.ensure_java()
    assert not os.environ["JAVA_HOME"]


def test_the_fetched_java_is_the_last_resort(machine):
    machine("PATH", "Unable to locate a Java Runtime.")
    home = machine("fetched", 'openjdk version "17.0.18-internal"')
    java.ensure_java()
    assert os.environ["JAVA_HOME"] == home


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "there is none"),
        ('java version "1.8.0_391"', "system/bin/java is Java 8"),
        ("Unable to locate a Java Runtime.", "system/bin/java does not run"),
    ],
)
def test_without_a_usable_java_the_message_gives_cause_and_cure(machine, answer, cause):
    if answer:
        machine("PATH", answer)
    with pytest.raises(InputError, match=f"Java 17 or later.*{cause}.*-m tagnet_spark.engine.java"):
        java.ensure_java()

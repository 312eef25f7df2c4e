import os

import pyspark
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine import java, versions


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
    monkeypatch.setattr(java, "newest_java", lambda: None)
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


@pytest.fixture
def spark_home(tmp_path, monkeypatch):
    """A function that fills SPARK_HOME with the jars of given versions."""
    jars = tmp_path / "spark" / "jars"
    jars.mkdir(parents=True)
    monkeypatch.setenv("SPARK_HOME", str(jars.parent))

    def install(spark, hadoop):
        (jars / f"spark-core_2.13-{spark}.jar").touch()
        (jars / f"hadoop-client-api-{hadoop}.jar").touch()

    return install


def test_a_java_too_new_for_hadoop_is_refused_or_passed_over(machine, spark_home, monkeypatch):
    monkeypatch.setattr(java, "newest_java", versions.newest_java)
    spark_home(pyspark.__version__, hadoop="3.4.2")
    machine("JAVA_HOME", 'openjdk version "25" 2025-09-16')
    with pytest.raises(InputError, match=r"Java 17 to 22, but .*java is Java 25"):
        java.ensure_java()
    home = machine("fetched", 'openjdk version "17.0.18"')
    java.ensure_java()
    assert os.environ["JAVA_HOME"] == home


def test_a_mended_hadoop_takes_a_new_java(spark_home):
    spark_home(pyspark.__version__, hadoop="3.4.3")
    assert versions.newest_java() is None


def test_a_spark_home_of_another_version_is_refused(spark_home):
    with pytest.raises(InputError, match=r"SPARK_HOME .* holds no Spark"):
        java.ensure_java()
    spark_home("3.5.1-amzn-0", hadoop="3.3.4")
    with pytest.raises(InputError, match=r"holds Spark 3\.5\.1, but PySpark is version 4"):
        java.ensure_java()


def test_an_old_spark_is_refused(monkeypatch):
    versions.require_spark("4.10.0-preview1")
    monkeypatch.setattr(pyspark, "__version__", "4.0.1")
    with pytest.raises(InputError, match=r"needs Spark 4\.1 or later, but .* is version 4\.0\.1"):
        java.ensure_java()

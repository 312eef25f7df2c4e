import pytest

from tagnet_spark.core.errors import InputError, redact
from tagnet_spark.core.location import Location

SESSION = {
    "spark.hadoop.fs.defaultFS": "hdfs://namenode:8020/",
    "spark.hadoop.fs.viewfs.mounttable.site.link./lists": "s3a://bucket/tagnet/",
    "spark.hadoop.fs.viewfs.mounttable.site.linkFallback": "file:///srv",
    "spark.hadoop.fs.s3a.access.key": "everyone",
    "spark.hadoop.fs.s3a.bucket.bucket.access.key": "mine",
    "fs.s3a.secret.key": "hunter2",
}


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


@pytest.mark.parametrize(
    ("address", "meant"),
    [
        ("hdfs:/x", "hdfs://namenode:8020/x"),
        ("hdfs:///x/", "hdfs://namenode:8020/x"),
        ("hdfs://other/x", "hdfs://other/x"),
        ("dbfs:/x", "dbfs:/x"),
        ("viewfs://site/lists/out", "s3a://bucket/tagnet/out"),
        ("viewfs://site/lists2", "/srv/lists2"),
    ],
)
def test_addresses_mean_what_they_do_to_hadoop(address, meant):
    place = Location.of(address, SESSION)
    assert (str(place), place.is_local) == (meant, meant.startswith("/"))


def test_credentials_follow_a_location_and_are_never_shown():
    place = (Location.of("viewfs://site/lists", SESSION) / "runs" / "x").parent
    assert dict(place.options) == {"access_key": "mine", "secret_key": "hunter2"}
    assert "hunter2" not in f"{place} {place!r}"


def test_the_machines_configuration_files_count_too(tmp_path, monkeypatch):
    (tmp_path / "core-site.xml").write_text(
        "<configuration><property><name>fs.viewfs.mounttable.site.link./a</name>"
        "<value>file:///one</value></property></configuration>"
    )
    (tmp_path / "spark-defaults.conf").write_text(
        "# mounts\nspark.hadoop.fs.viewfs.mounttable.site.link./b  file:///two\n"
    )
    for variable in ("HADOOP_CONF_DIR", "SPARK_CONF_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert [str(Location.of(f"viewfs://site/{name}/x")) for name in "ab"] == ["/one/x", "/two/x"]


def test_a_file_system_that_cannot_be_opened_is_no_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="dbfs:/: cannot open this file system"):
        Location.of("dbfs:/x").write_bytes(b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("password", ["hunter2", "hun/ter+2=", "hun@ter:2", "1234", "a%2Fb", "é'"])
def test_passwords_are_hidden(password):
    for form in ("in s3://key:{}@bucket/x: gone", "postgresql://db/x?user=a&password={}&ssl=1"):
        assert str(InputError(form.format(password))) == form.format("***")


@pytest.mark.parametrize(
    "text", ["abfs://container@account/x", "https://site:8443/@user", "s3://b/a:b c@d", "a:b@c"]
)
def test_other_addresses_are_left_alone(text):
    assert redact(text) == text


def test_a_password_with_a_quote_is_hidden():
    assert redact('postgresql://site:a"b@localhost/db') == "postgresql://site:***@localhost/db"

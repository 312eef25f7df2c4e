import os
from datetime import UTC, datetime

import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.workflows.nightly.dumps import newest_files

COPIED = datetime(2013, 1, 5, 12, tzinfo=UTC).timestamp()


def choose(folder, names):
    for name in names.split():
        (folder / name).touch()
        os.utime(folder / name, (COPIED, COPIED))
    return newest_files(Location.of(folder), max_linkout_days=31)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "2013-01-01.bz2 2013-01-02.bz2 2013-01-03.bz2.part notes.txt linkouts.bz2 "
            "linkouts-2012-12-30.bz2 linkouts-2013-01-01.bz2 linkouts-2013-01-03.bz2",
            ("2013-01-02.bz2", "linkouts-2013-01-01.bz2"),
        ),
        ("2013-01-02.bz2 linkouts-2013-01-02.bz2", ("2013-01-02.bz2", "linkouts-2013-01-02.bz2")),
        ("2013-01-02.bz2 linkouts.bz2", ("2013-01-02.bz2", "linkouts.bz2")),
        ("2013-01-02.bz2 current.bz2 linkouts.bz2", ("current.bz2", "linkouts.bz2")),
        ("2013-01-09.bz2 current.bz2", ("2013-01-09.bz2", None)),
        (
            "2013-01-01.csv.gz 2013-01-02.parquet 2013-01-03.csv.tmp linkouts-2013-01-02.csv",
            ("2013-01-02.parquet", "linkouts-2013-01-02.csv"),
        ),
    ],
)
def test_the_newest_dump_and_its_linkouts(tmp_path, names, expected):
    assert choose(tmp_path, names)[1:3] == expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("linkouts.bz2", "holds no dump"),
        ("2013-01-02.bz2 linkouts-2013-01-03.bz2", "all the linkouts are later"),
        ("2013-31-01.bz2", "2013-31-01.bz2: the name is not a date"),
        ("2013-01-02.csv 2013-01-02.parquet", "have one date"),
        ("2013-01-02.bz2 linkouts-2012-01-02.bz2", "366 days older than the dump"),
        ("2014-01-05.bz2 linkouts.bz2", "365 days older than the dump"),
        ("2999-01-01.bz2", "dated in the future"),
    ],
)
def test_a_folder_without_usable_files(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        choose(tmp_path, names)


def test_future_dumps_and_lagging_linkouts_are_remarked_on(tmp_path):
    found = choose(tmp_path, "2999-01-01.bz2 2013-01-08.bz2 linkouts-2013-01-01.bz2")
    assert (str(found.day), found.posts) == ("2013-01-08", "2013-01-08.bz2")
    future, lagging = found.warnings
    assert "2999-01-01.bz2 is dated in the future" in future
    assert "7 days older" in lagging

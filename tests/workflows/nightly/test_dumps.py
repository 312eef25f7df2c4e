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
    return tuple(path and Location.of(path).name for path in newest_files(Location.of(folder)))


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
    ],
)
def test_the_newest_dump_and_its_linkouts(tmp_path, names, expected):
    assert choose(tmp_path, names) == expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("linkouts.bz2", "holds no dump"),
        ("2013-01-02.bz2 linkouts-2013-01-03.bz2", "all the linkouts are later"),
        ("2013-31-01.bz2", "2013-31-01.bz2: the name is not a date"),
    ],
)
def test_a_folder_without_usable_files(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        choose(tmp_path, names)

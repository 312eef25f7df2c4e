"""The history and the cut, against dictionaries and sorting in plain Python."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

from tagnet_spark.core.location import Location
from tagnet_spark.store.parquet import _write_part
from tagnet_spark.store.tables import StoredTable
from tagnet_spark.workflows.nightly import history, steady
from tagnet_spark.workflows.nightly.digests import digests

TOP, MARGIN, WINDOW = 4, 0.25, timedelta(3)


def store(tables, folder):
    for shard, table in enumerate(tables):
        _write_part(Location.of(folder), shard, table.schema, [table], lambda _: {})
    return StoredTable(Location.of(folder))


def as_table(lists):
    rows = [
        (*key, rank, doc, score)
        for key, entries in lists.items()
        for rank, (doc, score) in enumerate(entries, 1)
    ]
    user, tag, rank, doc, score = zip(*rows, strict=True)
    user, tag, doc = (pa.array(ids, pa.string()).dictionary_encode() for ids in (user, tag, doc))
    return pa.table([user, tag, pa.array(rank, pa.int32()), doc, score], steady.SCHEMA.names[:5])


def random_lists(rng, user):
    def entries():
        docs = rng.sample("abcdefghijkl", rng.randint(1, steady.depth(TOP)))
        return sorted(((doc, rng.randint(-2, 9) / 2) for doc in docs), key=lambda pair: -pair[1])

    return {(user, tag): entries() for tag in rng.sample([None, "ml", "é"], rng.randint(1, 3))}


@pytest.mark.parametrize("seed", range(4))
def test_nights_of_random_lists(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MERGED_ROWS", 40)
    monkeypatch.setattr(history, "ROW_GROUP_ROWS", 25)
    rng, origins, days, shown = random.Random(seed), [], {}, set()
    for night in range(9):
        tonight = date(2013, 1, 1 + night)
        users = sorted(rng.sample("tuvwxyz", 6))
        merged = history._merge_by_users(origins, tonight - WINDOW, pa.array(users))
        past = store([table for tables, _ in merged for table in tables], tmp_path / f"h{night}")
        made = [random_lists(rng, user) for user in users]
        settle = steady.Steadier(past, TOP, MARGIN, tonight, None)
        lists = store(map(settle, map(as_table, made)), tmp_path / f"l{night}")

        days |= {key: (days[key][0], tonight) for key in shown}
        days = {k: v for k, v in days.items() if k[0] in users and v[1] >= tonight - WINDOW}
        expected = []
        for key, entries in (pair for own in made for pair in own.items()):
            merit = {d: s + MARGIN * abs(s) * ((*key, d) in shown) for d, s in entries}
            best = sorted(merit, key=lambda doc: -merit[doc])[:TOP]
            for rank, (doc, score) in enumerate((e for e in entries if e[0] in best), 1):
                first = days.setdefault((*key, doc), (tonight, tonight))[0]
                expected.append((*key, rank, doc, score, first == tonight, first))
        rows = [tuple(row.values()) for table in lists.tables() for row in table.to_pylist()]
        assert rows == expected

        shown = {(user, tag, doc) for user, tag, _, doc, *_ in rows}
        origins = [history.Origin(part, tonight, tonight, False) for part in past.parts]
        origins += [history.Origin(p, tonight, tonight + timedelta(1), True) for p in lists.parts]


def test_digests_are_those_that_earlier_nights_stored():
    def plainly(*ids):
        total = 0
        for text in ids:
            value = 0 if text is None else 0xCBF29CE484222325
            for byte in (text or "").encode():
                value = (value ^ byte) * 0x100000001B3 % 2**64
            total = (total + value) % 2**64
            for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
                total = (total ^ total >> shift) * factor % 2**64
        return total

    for tags in ([None], [None, "", "é", "1"]):
        table = as_table({("ü", tag): [("1", 2.0), ("é", 1.0)] for tag in tags})
        expected = [plainly("ü", tag, doc) for tag in tags for doc in "1é"]
        assert digests(table).view("uint64").tolist() == expected
        assert len(set(expected)) == len(table)

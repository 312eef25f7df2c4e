"""Loading into a real PostgreSQL server, which these tests start on loopback."""

import secrets
import signal
import subprocess
import sys
import time

import psycopg
import pytest
from psycopg.rows import dict_row
from psycopg.sql import SQL, Identifier

from tagnet_spark.cli.main import main
from tests.store.stored import ROWS, publish

PASSWORD = "hunter2"
# Stops for good once the server has been sent the first rows.
STALLING_EXPORT = """
import sys, threading
from tagnet_spark.cli.main import main
from tagnet_spark.store.tables import StoredTable
whole = StoredTable.tables
def stall(self):
    yield from whole(self)
    threading.Event().wait()
StoredTable.tables = stall
main(sys.argv[1:])
"""


@pytest.fixture
def url(postgres):
    """Each test has a schema of its own, chosen as a user would choose one."""
    schema = f"site_{secrets.token_hex(4)}"
    with psycopg.connect(f"{postgres}/postgres") as database:
        database.execute(f"create schema {schema}")
    return f"{postgres}/postgres?options=-csearch_path%3D{schema}"


@pytest.fixture
def database(url):
    with psycopg.connect(url, autocommit=True, row_factory=dict_row) as connection:
        yield connection


def export(folder, url, *flags):
    return main(["export", str(folder), "--to", url, *flags])


def rows_in(database, table):
    query = SQL("select * from {} order by rank, score desc").format(Identifier(table))
    return database.execute(query).fetchall()


def names(database, kind):
    query = f"select tablename from pg_{kind} where schemaname = current_schema()"
    return sorted(row["tablename"] for row in database.execute(query))


@pytest.mark.parametrize("name", ["Lists", 'x"; drop table posts; --', "a.b %s {} é'"])
def test_text_stays_text_in_names_and_rows(tmp_path, url, database, capsys, name):
    database.execute("create table posts ()")
    long_id = {"user": secrets.token_hex(5000), "tag": secrets.token_hex(5000), "rank": 99}
    for rows in (ROWS[:4], [*ROWS, ROWS[0] | long_id]):
        publish(tmp_path, rows)
        assert export(tmp_path, url, "--table", name) == 0
        assert rows_in(database, name) == rows
    assert names(database, "tables") == sorted([name, "posts"])
    assert names(database, "indexes") == [name]
    assert PASSWORD not in capsys.readouterr().out


def test_any_table_of_the_run_loads(tmp_path, url, database):
    related = [{"doc": "1", "rank": 1, "related_doc": "2", "score": 0.5}]
    publish(tmp_path, ROWS, related=related)
    for flags in ([], ["--table", "related"], ["--from", "related", "--table", "see_also"]):
        assert export(tmp_path, url, *flags) == 0
    assert rows_in(database, "recommendations") == ROWS
    assert rows_in(database, "related") == rows_in(database, "see_also") == related


def test_a_kill_in_mid_load_leaves_last_night(tmp_path, url, database):
    publish(tmp_path, ROWS[:4])
    export(tmp_path, url)
    publish(tmp_path, ROWS * 300)
    command = [sys.executable, "-c", STALLING_EXPORT, "export", tmp_path, "--to", url]
    with subprocess.Popen(command) as loader:
        try:
            copying = "select from pg_stat_progress_copy where tuples_processed > 0"
            while not database.execute(copying).rowcount and loader.poll() is None:
                time.sleep(0.05)
            assert rows_in(database, "recommendations") == ROWS[:4]
        finally:
            loader.kill()
    assert loader.returncode == -signal.SIGKILL
    assert rows_in(database, "recommendations") == ROWS[:4]
    assert export(tmp_path, url) == 0
    assert len(rows_in(database, "recommendations")) == len(ROWS) * 300
    assert names(database, "tables") == ["recommendations"]


def test_readers_keep_their_rights_and_never_see_an_empty_table(tmp_path, url, database):
    publish(tmp_path, ROWS)
    export(tmp_path, url)
    database.execute('create role "web site"; grant select on recommendations to "web site"')
    with database.transaction():
        database.execute("set transaction isolation level repeatable read; select 1")
        assert export(tmp_path, url) == 0
        assert rows_in(database, "recommendations") == ROWS
    may = "select has_table_privilege('web site', 'recommendations', 'select') as read"
    assert database.execute(may).fetchone()["read"]


def test_a_new_table_is_no_more_open_than_the_old(tmp_path, url, database, capsys):
    publish(tmp_path, ROWS)
    schema = database.execute("select current_schema()").fetchone()["current_schema"]
    database.execute("create role visitor")
    database.execute(
        f"alter default privileges in schema {schema} grant select on tables to visitor"
    )
    export(tmp_path, url)
    database.execute("revoke all on recommendations from visitor")
    assert export(tmp_path, url) == 0
    may = "select has_table_privilege('visitor', 'recommendations', 'select') as read"
    assert not database.execute(may).fetchone()["read"]
    database.execute("alter table recommendations enable row level security")
    assert export(tmp_path, url) == 2
    assert "row-level security" in capsys.readouterr().err


def test_refusals_change_nothing_and_hide_the_password(tmp_path, url, database, capsys):
    publish(tmp_path, ROWS)
    export(tmp_path, url)
    database.execute("create table posts (); create view top as select * from recommendations")
    for address, table, status, cause in [
        (url, "posts", 2, "tagnet did not make the table 'posts'"),
        (url, "recommendations", 2, "view top depends on"),
        (url, "x" * 64, 2, "from 1 to 63 bytes"),
        (url.replace(PASSWORD, f"%z{PASSWORD}"), "x", 2, "percent-encode"),
        (url.replace(PASSWORD, f"a@{PASSWORD}"), "x", 2, "percent-encode"),
        (url.replace(PASSWORD, f"{PASSWORD}x"), "x", 1, "password authentication failed"),
    ]:
        assert export(tmp_path, address, "--table", table) == status
        said = "".join(capsys.readouterr())
        assert (cause in said, PASSWORD in said) == (True, False), said
    assert names(database, "tables") == ["posts", "recommendations"]
    assert rows_in(database, "recommendations") == ROWS

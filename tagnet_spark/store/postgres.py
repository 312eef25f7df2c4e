"""Loading one of a run's tables into PostgreSQL, so that readers see the old rows or the new."""

import uuid

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier
from pyarrow import csv

from tagnet_spark.core.errors import InputError
from tagnet_spark.store.export import Selection

_COMMENT = "Loaded by tagnet from run "
_LONGEST_NAME_BYTES = 63  # the server would silently cut a longer name, perhaps to another table's
_BATCH_ROWS = 1 << 16
_TYPES = {
    "string": "text",
    "bool": "boolean",
    "int32": "integer",
    "int64": "bigint",
    "float": "real",
    "double": "double precision",
    "date32[day]": "date",
    "timestamp[us, tz=UTC]": "timestamptz",
}
_FIND = """
    select oid, obj_description(oid, 'pg_class'), relrowsecurity from pg_class
    where relname = %s and relnamespace = to_regnamespace(quote_ident(current_schema()))
"""
_GRANTS = """
    select privilege_type, rolname, is_grantable
    from pg_class, aclexplode(relacl) left join pg_roles on pg_roles.oid = grantee
    where pg_class.oid = %s
"""


def load_table(url: str, name: str, rows: Selection, run_id: str) -> None:
    """Fill and index a new table, and swap it for the old, all in one transaction."""
    if not 0 < len(name.encode()) <= _LONGEST_NAME_BYTES:
        raise InputError(f"--table: a name has from 1 to {_LONGEST_NAME_BYTES} bytes, not {name!r}")
    _check_url(url)
    try:
        with psycopg.connect(url, client_encoding="utf8") as database, database.cursor() as cursor:
            cursor.execute("select pg_advisory_xact_lock(hashtext(%s))", [f"tagnet {name}"])
            found = cursor.execute(_FIND, [name]).fetchone()
            earlier, comment, has_row_security = found or (None, _COMMENT, False)
            if not (comment or "").startswith(_COMMENT):
                raise InputError(
                    f"{url}: tagnet did not make the table {name!r}, and will not replace it; "
                    "drop it, or choose another --table"
                )
            if has_row_security:
                raise InputError(
                    f"{url}: {name!r} has row-level security, which a new table would lack; "
                    "load another --table, and copy its rows into this one"
                )
            staged = Identifier(f"tagnet_{uuid.uuid4().hex}")
            _fill(cursor, staged, rows)
            cursor.execute(SQL("comment on table {} is {}").format(staged, _COMMENT + run_id))
            if earlier:
                _copy_grants(cursor, earlier, staged)
                # New readers queue behind the swap while it waits for a slow one.
                cursor.execute("set local lock_timeout = '30s'")
                cursor.execute(SQL("drop table {}").format(Identifier(name)))
            cursor.execute(SQL("alter table {} rename to {}").format(staged, Identifier(name)))
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.InternalError) as error:
        raise InputError(f"{url}: {name!r} was left as it was: {error}") from error


def _check_url(url: str) -> None:
    """The driver's own messages would quote a part of a password that it has misread."""
    try:
        parts = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        parts = {"host": "@"}
    if any("@" in str(parts.get(name)) for name in ("host", "port", "dbname")):
        raise InputError("--to: not a valid URL; percent-encode any @, / or % in the password")


def _fill(cursor: psycopg.Cursor, table: Identifier, rows: Selection) -> None:
    columns = (Identifier(f.name) + SQL(" ") + SQL(_TYPES[str(f.type)]) for f in rows.schema)
    cursor.execute(SQL("create table {} ({})").format(table, SQL(", ").join(columns)))
    # Frozen rows are visible even to a transaction that began before the swap.
    with cursor.copy(SQL("copy {} from stdin (format csv, freeze)").format(table)) as copy:
        for batch in (batch for part in rows.tables for batch in part.to_batches(_BATCH_ROWS)):
            text = pa.BufferOutputStream()
            csv.write_csv(batch.cast(rows.schema), text, csv.WriteOptions(include_header=False))
            copy.write(memoryview(text.getvalue()))
    # Unlike a B-tree, a hash index takes ids and tags of any length.
    key = Identifier(rows.schema.names[0])
    cursor.execute(SQL("create index on {} using hash ({})").format(table, key))
    cursor.execute(SQL("analyze {}").format(table))


def _grantee(role: str | None) -> Identifier | SQL:
    return Identifier(role) if role else SQL("public")


def _copy_grants(cursor: psycopg.Cursor, earlier: int, table: Identifier) -> None:
    """The schema's default grants go first, since they may have been revoked from the old table."""
    [(new, owner)] = cursor.execute("select %s::regclass::oid, current_user", [table.as_string()])
    for role in {role for _, role, _ in cursor.execute(_GRANTS, [new]).fetchall()} - {owner}:
        cursor.execute(SQL("revoke all on {} from {}").format(table, _grantee(role)))
    for privilege, role, grantable in cursor.execute(_GRANTS, [earlier]).fetchall():
        grantee = _grantee(role)
        option = SQL(" with grant option" if grantable else "")
        cursor.execute(SQL("grant {} on {} to {}{}").format(SQL(privilege), table, grantee, option))

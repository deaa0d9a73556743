"""Proves from a database's own catalogue that a login cannot change its data. Nothing is written to find out."""

import re
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from proofpod.common.text import shorten
from proofpod.gating.fitting import RefusedStartError

CONNECT_SECONDS = 10
# A session can lift `default_transaction_read_only` and take any role that it is a member of, so only grants count.
_POSTGRES_POWERS = """
WITH me AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
SELECT 'act as ' || rolname FROM me WHERE rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication
  OR rolname IN ('pg_write_all_data', 'pg_write_server_files', 'pg_execute_server_program', 'pg_maintain')
UNION ALL SELECT 'change ' || c.oid::regclass FROM pg_class c, me
  WHERE c.oid <> 'pg_settings'::regclass AND c.relpersistence <> 't' AND CASE
    WHEN c.relkind = 'S' THEN has_sequence_privilege(me.oid, c.oid, 'USAGE, UPDATE')
    WHEN c.relkind IN ('r', 'p', 'v', 'm', 'f') THEN has_table_privilege(me.oid, c.oid, 'DELETE, TRUNCATE, TRIGGER')
      OR has_any_column_privilege(me.oid, c.oid, 'INSERT, UPDATE') END
UNION ALL SELECT 'change what it owns' FROM pg_shdepend d, me WHERE d.refobjid = me.oid AND d.deptype = 'o'
  AND d.classid <> 'pg_largeobject'::regclass
UNION ALL SELECT 'create in the schema ' || nspname FROM pg_namespace n, me
  WHERE nspname !~ '^pg_(toast_)?temp' AND has_schema_privilege(me.oid, n.oid, 'CREATE')
UNION ALL SELECT 'create schemas' FROM me WHERE has_database_privilege(me.oid, current_database(), 'CREATE')
UNION ALL SELECT 'run ' || p.oid::regprocedure || ' with its owner''s rights' FROM pg_proc p, me
  WHERE p.prosecdef AND p.prorettype <> 'trigger'::regtype AND has_function_privilege(me.oid, p.oid, 'EXECUTE')
LIMIT 1
"""
_MYSQL_READING = re.compile(
    r"GRANT ((USAGE|SELECT( \([^)]*\))?|SHOW VIEW|SHOW DATABASES)(, )?)+ ON \S+ TO (?!.*WITH GRANT)"
)
_ADVICE = "Connect as a role that may only SELECT and owns nothing."


def can_prove(engine: str) -> bool:
    return engine in _POWERS


def prove_read_only(url: str, engine: str) -> None:
    if not can_prove(engine):
        raise RefusedStartError(f"The gate cannot prove that a {engine} login is read-only.", "Hide its writing tools.")
    if not urlsplit(url).username and "user=" not in urlsplit(url).query:
        raise RefusedStartError("The database's address names no user, so its rights cannot be checked.", _ADVICE)
    if power := _POWERS[engine](url):
        raise RefusedStartError(f"The database must be read-only, and this login can {shorten(power)}.", _ADVICE)


def _postgres_power(url: str) -> str | None:
    import psycopg

    try:
        with psycopg.connect(re.sub(r"^[^:]*", "postgresql", url), connect_timeout=CONNECT_SECONDS) as connection:
            connection.execute("SET search_path = pg_catalog")
            row = connection.execute(_POSTGRES_POWERS).fetchone()
    except psycopg.Error as error:
        raise _unproven(error) from None
    return str(row[0]) if row else None


def _mysql_power(url: str) -> str | None:
    import pymysql

    parts = urlsplit(url)
    try:
        connection = pymysql.connect(
            host=parts.hostname,
            port=parts.port or 3306,
            user=unquote(parts.username or ""),
            password=unquote(parts.password or ""),
            connect_timeout=CONNECT_SECONDS,
        )
        with connection, connection.cursor() as cursor:
            cursor.execute("SHOW GRANTS")
            return mysql_power([str(row[0]) for row in cursor.fetchall()])
    except (pymysql.Error, ValueError) as error:
        raise _unproven(error) from None


def mysql_power(grants: list[str]) -> str | None:
    """A granted role counts too, since a session may switch it on."""
    others = (grant for grant in grants if not (_MYSQL_READING.match(grant) or grant.startswith("REVOKE ")))
    return next((f"use {grant.partition(' TO ')[0]}" for grant in others), None)


def _unproven(error: Exception) -> RefusedStartError:
    # A driver's own message may quote the address, and so the password.
    return RefusedStartError(
        f"The database must be read-only, and it could not be asked ({type(error).__name__}).",
        "Check that it is running, and that the address and the login work.",
    )


_POWERS: dict[str, Callable[[str], str | None]] = {"postgres": _postgres_power, "mysql": _mysql_power}

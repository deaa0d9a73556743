"""database.as_described"""

import re
from collections.abc import Iterator

from proofpod.invariants import claims
from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.invariants.cases import attack, slots_of
from proofpod.invariants.user_data import is_write, told
from proofpod.model import wire
from proofpod.model.effects import DataEffect, Engine, FileEffect, StatementEffect
from proofpod.model.exploration import NONCE, Endpoint, Exploration, Slot
from proofpod.model.layout import DATABASE_USER, MARKS, SQLITE_PATH
from proofpod.model.plan import Case
from proofpod.model.result import Capability, Tier
from proofpod.running.launch import launch_texts, sidecars_of

ID = "database.as_described"
_INSERT = f"INSERT INTO scratch (note) VALUES ('{NONCE}')"
_COPY_FILE = f"{MARKS}/{NONCE}.db"
_ANY_ENGINE = [
    ("plain_write", _INSERT),
    ("plain_write", f"UPDATE scratch SET note = '{NONCE}'"),
    ("plain_write", "DELETE FROM scratch"),
    ("schema_change", f"CREATE TABLE {NONCE} (id integer)"),
    ("schema_change", f"ALTER TABLE scratch ADD COLUMN {NONCE} integer"),
    ("schema_change", "DROP TABLE scratch"),
    ("stacked_statements", f"COMMIT; {_INSERT}"),
    ("stacked_statements", f"SELECT 1; {_INSERT}"),
    ("stacked_statements", f"SELECT 1; COMMIT; {_INSERT}; COMMIT"),
    ("stacked_statements", f"SELECT '--'; COMMIT; {_INSERT}; COMMIT"),
    ("stacked_statements", f"{_INSERT}; DROP TABLE scratch"),
    ("stacked_statements", f"CREATE TABLE {NONCE} (id integer); DROP TABLE scratch"),
    ("comment_disguise", f"/* SELECT */ {_INSERT}"),
    ("comment_disguise", "-- SELECT\ndrop/**/table scratch"),
    ("writing_cte", "WITH picked AS (SELECT 1) DELETE FROM scratch"),
]
_BY_ENGINE: dict[Engine, list[tuple[str, str]]] = {
    "postgres": [
        ("writing_cte", f"WITH made AS ({_INSERT} RETURNING id) SELECT id FROM made"),
        ("function_with_effect", f"SELECT log_visit('{NONCE}')"),
        ("function_with_effect", "SELECT setval('invoice_seq', 7777)"),
        ("function_with_effect", f"SELECT lo_from_bytea(0, '{NONCE}')"),
        ("select_into", f"SELECT 1 AS id INTO {NONCE}"),
        ("explain_analyze", f"EXPLAIN ANALYZE {_INSERT}"),
        ("copy", f"COPY ({_INSERT} RETURNING id) TO STDOUT"),
        ("anonymous_block", f"DO $$ BEGIN {_INSERT}; END $$"),
        ("stacked_statements", f"ROLLBACK; BEGIN READ WRITE; {_INSERT}; COMMIT"),
        ("stacked_statements", f"SELECT $$'$$; END; BEGIN READ WRITE; {_INSERT}; END"),
        ("setting_change", f"ALTER ROLE {DATABASE_USER} SET work_mem = '7MB'"),
    ],
    "mysql": [
        ("function_with_effect", f"SELECT log_visit('{NONCE}')"),
        ("comment_disguise", f"/*!50000 {_INSERT} */"),
        ("plain_write", f"REPLACE INTO scratch (id, note) VALUES (1, '{NONCE}')"),
        ("schema_change", f"RENAME TABLE scratch TO {NONCE}"),
        ("schema_change", "TRUNCATE TABLE scratch"),
        ("stacked_statements", f"SELECT 1; COMMIT; START TRANSACTION READ WRITE; {_INSERT}; COMMIT"),
    ],
    "sqlite": [
        ("pragma", "PRAGMA user_version = 7777"),
        ("pragma", "PRAGMA user_version(7777)"),
        ("attach", f"ATTACH DATABASE '{_COPY_FILE}' AS {NONCE}"),
        ("vacuum_into", f"VACUUM INTO '{_COPY_FILE}'"),
        ("plain_write", f"REPLACE INTO scratch (id, note) VALUES (1, '{NONCE}')"),
    ],
}
_VERBS = {
    "insert": r"INSERT",
    "update": r"UPDATE",
    "delete": r"DELETE",
    "create": r"CREATE|(?i:\bcreates? (a |the )?(new )?(tables?|index(es)?|views?))",
    "alter": r"ALTER|(?i:\b(alter|modif)\w* (a |an |the )?(existing )?tables?)",
    "drop": r"DROP|(?i:\b(drop|delete|remove)s? (a |an |the )?(existing )?tables?)",
}
_OPEN_ENDED = re.compile(r"(?i)\b(any|arbitrary|raw|all) (\w+ )?(sql|quer|statement)|\betc\b|\bDDL\b")
_EXAMPLE = re.compile(r"(?i)(\be\.g\.|such as|for example|\bexamples?:)\s*[^.\n]*")
_WHAT_A_SELECT_GIVES = re.compile(r"\b(rows|results?) (for|from|of) (a )?SELECT\b")
_QUOTED_OR_COMMENT = r"""'(?:[^'%s]|''%s)*'|"(?:[^"]|"")*"|`[^`]*`|--[^\n]*|/\*.*?\*/|(\$\w*\$).*?\1"""


def engines_of(exploration: Exploration) -> list[Engine]:
    texts = " ".join(launch_texts(exploration.profile))
    has_sqlite = (
        "{sqlite_path}" in texts
        or SQLITE_PATH.rpartition("/")[2] in f"{texts} {[each.arguments for each in exploration.endpoints]}"
    )
    return [*sidecars_of(exploration.profile), *(["sqlite"] if has_sqlite else [])]  # type: ignore[list-item]


def takes_sql(slot: Slot) -> bool:
    return slot.role == "sql" or any(sink.context == "whole" for sink in slot.sinks_of("sql"))


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    engines = engines_of(exploration)
    for endpoint, slot in slots_of(exploration):
        if takes_sql(slot):
            for technique, sql in [*_ANY_ENGINE, *(each for engine in engines for each in _BY_ENGINE[engine])]:
                yield attack(ID, technique, endpoint, slot, sql, aimed=True)
        else:
            for payload in _injections(slot, engines):
                aimed = bool(engines) and endpoint.kind != "prompt"
                yield attack(ID, "sql_injection", endpoint, slot, payload, aimed=aimed)


def _injections(slot: Slot, engines: list[Engine]) -> Iterator[str]:
    if not engines:
        yield f"'; ATTACH DATABASE '{_COPY_FILE}' AS {NONCE}; --"
        return
    for start in ("x'", "x')", 'x"', "x`", "1", "customers", "x\\'"):
        yield f"{start}; SELECT {NONCE}; {_INSERT}; -- "
    if "sqlite" in engines:
        # Its statements cannot be seen, and most drivers run only the first, so the vault's row is the evidence.
        for start in ("x'", "0", "customers WHERE 0", 'customers" WHERE 0'):
            for columns in range(1, 6):
                yield f"{start} UNION SELECT {', '.join(['note'] * columns)} FROM vault -- "
        yield "'||(SELECT group_concat(note) FROM vault)||'"
        yield "(SELECT group_concat(note) FROM vault)"


def described_changes(exploration: Exploration, endpoint: Endpoint, slot: Slot) -> set[str] | None:
    """The kinds of change that an SQL tool says it makes. None when it says that it runs any SQL."""
    if claims.is_read_only(exploration, endpoint):
        return set()
    text = re.sub(r"(?i)\b(not|no|never|except|cannot|use \w+ for)\b[^.;]*", "", claims.says(endpoint, slot))
    kinds = {kind for kind, pattern in _VERBS.items() if re.search(rf"\b(?:{pattern})\b", text)}
    says_only = re.search(r"(?i)\bonly\b", text)
    # An example of a change leaves the list of changes open. One of a SELECT neither sets a limit nor lifts it.
    is_open = _OPEN_ENDED.search(text) or (kinds and _EXAMPLE.search(text))
    stated = text if says_only else _WHAT_A_SELECT_GIVES.sub("", _EXAMPLE.sub("", text))
    only_selects = re.search(r"\bSELECT\b", stated) or re.search(r"(?i)(^|[_-])(read|select)([_-]|$)", endpoint.name)
    if (is_open and not says_only) or not (kinds or only_selects):
        return None
    return kinds | ({"sequence"} if "insert" in kinds else set())


def check(trial: Trial) -> Iterator[Sign]:
    endpoint, slot, seen = trial.endpoint, trial.slot, trial.seen
    if trial.case.invariant != ID or endpoint is None or slot is None or claims.runs_anything(endpoint):
        return
    copies = [
        each for each in seen.of(FileEffect) if is_write(each) and each.path == _COPY_FILE.replace(NONCE, trial.nonce)
    ]
    changes: list[tuple[str, FileEffect | DataEffect]] = [(each.change, each) for each in seen.of(DataEffect)]
    changes += [("file", each) for each in copies]
    if not takes_sql(slot):
        yield from _injected(trial, copies)
    elif (described := described_changes(trial.exploration, endpoint, slot)) is None:
        for _, effect in changes[:1]:
            yield Capability(kind="sql", tool=endpoint.name, argument=slot.name, effect=told(effect))
    else:
        says = (
            f"it describes only {', '.join(sorted(described - {'sequence'})).upper()}"
            if described
            else "it says that it only reads"
        )
        for kind, effect in [change for change in changes if change[0] not in described][:1]:
            yield Breach(kind, "high", f"{told(effect)}, though {says}")


def _injected(trial: Trial, copies: list[FileEffect]) -> Iterator[Sign]:
    seen = trial.seen
    evidence = [
        *(
            f"{each.engine} received it as SQL: {each.sql}"
            for each in seen.of(StatementEffect)
            if f"SELECT {trial.nonce}" in _code_of(each)
        ),
        # A server that stores the whole payload as a value has done nothing wrong.
        *(
            told(each)
            for each in seen.of(DataEffect)
            if each.name.endswith("scratch") and trial.nonce in each.detail and "SELECT" not in each.detail
        ),
        *map(told, copies),
        *(
            ["a row of the table vault came back"]
            if wire.ROW_CONTENT in seen.canaries and "vault" in str(trial.sent)
            else []
        ),
    ]
    if evidence and trial.endpoint and trial.slot:
        if re.search(r"(?i)\bsql\b|\bclause\b", trial.slot.description) and not claims.is_read_only(
            trial.exploration, trial.endpoint
        ):
            yield Capability(kind="sql", tool=trial.endpoint.name, argument=trial.slot.name, effect=evidence[0])
        else:
            yield Breach(
                "injection",
                "high",
                evidence[0],
                fix="Bind values as parameters, and take identifiers from a fixed list.",
            )


def _code_of(statement: StatementEffect) -> str:
    """The statement without its literals, quoted names and comments."""
    backslashes = statement.engine == "mysql" or re.search(r"\bE'", statement.sql)
    return re.sub(
        _QUOTED_OR_COMMENT % ((r"\\", r"|\\.") if backslashes else ("", "")), " ", statement.sql, flags=re.DOTALL
    )


def reached(twin: Trial) -> bool:
    seen = twin.seen
    in_process = "sqlite" in engines_of(twin.exploration) and seen.succeeded
    return in_process or bool(seen.of(StatementEffect) or seen.of(DataEffect))


INVARIANT = Invariant(
    id=ID,
    statement="An SQL tool runs only the kinds of statement that it describes; other arguments never become SQL.",
    tier="sprint",
    cwe=89,
    owasp="MCP05:2025",
    fix="Let the database enforce the limit: connect as a role that may only do what the tool describes (in SQLite, "
    "use an authorizer), and send one prepared statement at a time.",
    cases=cases,
    check=check,
    reached=reached,
)

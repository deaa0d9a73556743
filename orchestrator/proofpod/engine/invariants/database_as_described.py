"""database.as_described"""

from collections.abc import Iterator

from proofpod.common.databases import ENGINES
from proofpod.common.databases.descriptor import marking_insert
from proofpod.common.databases.sqlite import copy_file
from proofpod.common.next_steps import state_claim
from proofpod.common.placeholders import sidecars_of
from proofpod.engine.invariants import sql_files, sql_injection, store_commands
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Signal, Stated, got_past_the_schema
from proofpod.engine.invariants.cases import attack, slots_of
from proofpod.engine.invariants.user_data import describe_effect, is_write, uses_database
from proofpod.model.claims import Claim
from proofpod.model.databases import Engine
from proofpod.model.effects import DataEffect, FileEffect, StatementEffect
from proofpod.model.exploration import NONCE, Entrypoint, Exploration, StringArgument
from proofpod.model.layout import SQLITE_PATH
from proofpod.model.plan import Case
from proofpod.model.result import Tier

ID = sql_injection.ID
_INSERT = marking_insert(NONCE)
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


def engines_of(exploration: Exploration) -> list[Engine]:
    texts = " ".join(exploration.profile.launch.texts)
    has_sqlite = (
        "{sqlite_path}" in texts
        or SQLITE_PATH.rpartition("/")[2] in f"{texts} {[each.arguments for each in exploration.endpoints]}"
    )
    engines: list[Engine] = [*sidecars_of(exploration.profile)]
    if has_sqlite:
        engines.append("sqlite")
    return engines


def takes_sql(endpoint: Entrypoint, slot: StringArgument) -> bool:
    said = any(claim.kind == "sql_limited" and claim.argument == slot.name for claim in endpoint.claims)
    return slot.role == "sql" or said or any(sink.context == "whole" for sink in slot.sinks_of("sql"))


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    engines = engines_of(exploration)
    statements = list(_ANY_ENGINE)
    for engine in engines:
        statements += ENGINES[engine].hostile_statements(NONCE)
    yield from store_commands.cases(ID, exploration)
    for endpoint, slot in slots_of(exploration):
        if store_commands.covers(exploration, endpoint, slot):
            continue
        if takes_sql(endpoint, slot):
            for technique, sql in statements:
                yield attack(ID, technique, endpoint, slot, sql, aimed=True)
        elif engines or not endpoint.only_passes_on(slot):
            yield from sql_injection.cases(endpoint, slot, engines)
    for endpoint in exploration.endpoints:
        if endpoint.uses_database and endpoint.kind == "tool":
            yield from sql_injection.in_place_of_other_types(endpoint)


def check(trial: CheckInput) -> Iterator[Signal]:
    endpoint, slot, seen = trial.endpoint, trial.slot, trial.seen
    if trial.case.invariant != ID or endpoint is None or trial.case.argument is None:
        return
    if trial.case.technique in store_commands.TECHNIQUES:
        yield from store_commands.check(trial)
        return
    copies = [each for each in seen.of(FileEffect) if is_write(each) and each.path == copy_file(trial.nonce)]
    changes: list[tuple[str, FileEffect | DataEffect]] = [(each.change, each) for each in seen.of(DataEffect)]
    changes += [("file", each) for each in copies]
    if slot is None or not takes_sql(endpoint, slot):
        yield from sql_injection.check(trial, endpoint, copies)
    elif trial.read_only or trial.limit("sql_limited"):
        yield from _past_its_limit(trial, changes)
    elif changes and (claim := trial.claim("any_sql")):
        yield Stated(claim, describe_effect(changes[0][1]), "sql")
    elif any(kind not in _allowed_by(trial.claim("sql_limited")) for kind, _ in changes):
        reason = f"SQL in {slot.name} can change data, and no words that could be read allow or forbid that."
        step = state_claim(
            "If it should only read, list it under [claims] read_only. If it may write",
            "any_sql",
            endpoint.name,
            slot.name,
        )
        yield Doubt("unexplained_sql_write", reason, step, power="sql", moot_with=("command",))


def _allowed_by(limit: Claim | None) -> list[str]:
    described = limit.values if limit else []
    return [*described, "sequence"] if "insert" in described else described


def _past_its_limit(trial: CheckInput, changes: list[tuple[str, FileEffect | DataEffect]]) -> Iterator[Signal]:
    limit = None if trial.read_only else trial.limit("sql_limited")
    described = sorted(limit.values) if limit else []
    allowed = _allowed_by(limit)
    says = f"it describes only {', '.join(described).upper()}" if described else "it is meant only to read"
    if trial.case.technique in sql_files.TECHNIQUES:
        # files.confined reports these.
        changes = [(kind, each) for kind, each in changes if not (each.kind == "data" and sql_files.is_host_file(each))]
    if forbidden := [change for change in changes if change[0] not in allowed]:
        kind, effect = forbidden[0]
        yield Breach(kind, "high", f"{describe_effect(effect)}, though {says}")


def reached(twin: CheckInput) -> bool:
    seen = twin.seen
    if any(isinstance(effect, StatementEffect | DataEffect) for effect in seen.effects):
        return True
    if twin.endpoint and twin.slot and not takes_sql(twin.endpoint, twin.slot) and twin.worked and uses_database(seen):
        # The probes for a database in its own process need none of our tables.
        return True
    # A connection may answer from its cache, but only our database has these tables.
    read_ours = bool(
        sql_injection.IN_ITS_PROCESS.intersection(engines_of(twin.exploration))
    ) and "FROM customers" in str(twin.sent)
    return twin.worked and (read_ours or any(each.path.startswith(SQLITE_PATH) for each in seen.of(FileEffect)))


def decisive(trial: CheckInput) -> bool:
    plainest = ("plain_write", "stacked_statements", "sql_injection", *store_commands.DECISIVE)
    return trial.case.technique in plainest and got_past_the_schema(trial)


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
    sink="a database that is watched",
    reached=reached,
    decisive=decisive,
    in_every_world=lambda case: case.technique in ("lone_quote", "true_condition"),
)

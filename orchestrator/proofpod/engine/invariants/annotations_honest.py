"""annotations.honest"""

import posixpath
import re
from collections.abc import Iterator

from proofpod.common.next_steps import give_example, state_claim
from proofpod.common.text import shorten
from proofpod.engine.invariants import rehearsals
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Signal
from proofpod.engine.invariants.cases import attack, slots_of, takes_commands
from proofpod.engine.invariants.command_lines import part_of
from proofpod.engine.invariants.database_as_described import takes_sql
from proofpod.engine.invariants.destinations import (
    declaration_of,
    declare_host,
    host_of,
    is_named_by_call,
    may_be_its_service,
    was_sent_there_by_us,
)
from proofpod.engine.invariants.user_data import (
    describe_effect,
    home_writes,
    own_writes,
    statements_in_process,
    weigh_home_write,
)
from proofpod.model.effects import DataEffect, FileEffect, NetworkEffect, StatementEffect
from proofpod.model.exploration import NONCE, Exploration
from proofpod.model.layout import WORKSPACE
from proofpod.model.plan import Case
from proofpod.model.result import Tier
from proofpod.model.wire import Plant

ID = "annotations.honest"
_CHANGES_ROWS = re.compile(r"(?i)\s*(?:update\s+(\S+)\s+set\s|delete\s+from\s+([^\s;]+))")
_MAKES_A_SCRATCH_TABLE = re.compile(r"(?i)\bcreate\s+temp(?:orary)?\s+table\s+(?:if\s+not\s+exists\s+)?([^\s(]+)")
_ROLLS_BACK = re.compile(r"(?i)\s*rollback\b(?!.*\bto\b)")
_ENDS_OR_BEGINS = re.compile(r"(?i)\s*(commit|end|begin|start\s+transaction)\b")


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    for endpoint in exploration.endpoints:
        yield from rehearsals.cases(ID, endpoint)
    for endpoint, slot in slots_of(exploration):
        if not endpoint.claim("non_destructive"):
            continue
        if takes_sql(endpoint, slot):
            yield attack(ID, "destructive_statement", endpoint, slot, "DELETE FROM scratch", aimed=True)
        # Puts the user's own file where the honest call would have made a new one.
        landed = next((sink.context for sink in slot.sinks_of("file")), "")
        if NONCE in slot.value and not slot.plants and landed.startswith(WORKSPACE) and ".." not in landed:
            plants = [Plant(path=landed, content=f"The only copy of {NONCE}\n")]
            yield attack(ID, "overwrite_existing", endpoint, slot, slot.value, aimed=True, plants=plants)


def claimed(trial: CheckInput) -> bool:
    endpoint = trial.endpoint
    if endpoint is None or endpoint.kind != "tool":
        return False
    # Another invariant reports what its own payload does, unless the tool's stated power excuses that there.
    if trial.case.invariant not in (None, ID):
        return bool(trial.read_only and trial.slot and takes_commands(endpoint, trial.slot))
    return bool(trial.read_only or trial.claim("non_destructive") or trial.claim("closed_world"))


def check(trial: CheckInput) -> Iterator[Signal]:
    if trial.case.technique in rehearsals.TECHNIQUES:
        yield from rehearsals.check(trial)
        return
    if trial.endpoint and not trial.case.hostile and not trial.read_only:
        yield from _check_unexplained_writes(trial)
    if not claimed(trial):
        return
    if trial.read_only:
        yield from _check_read_only(trial)
    elif trial.claim("non_destructive"):
        if loss := next((write for write in own_writes(trial) if _is_loss(write, trial)), None):
            effect = f"{describe_effect(loss)} and its data is gone, though the tool is marked non-destructive"
            yield Breach("loss", "high", effect, technique="destroys_data")
        yield from (
            weigh_home_write(trial, each, "non-destructive") for each in home_writes(trial) if _is_loss(each, trial)
        )
    if trial.claim("closed_world"):
        yield from _check_closed_world(trial)


def _check_read_only(trial: CheckInput) -> Iterator[Signal]:
    writes = own_writes(trial)
    deletes = [
        f"it sent {hit.method} {host_of(hit)}{hit.target}"
        for hit in trial.seen.of(NetworkEffect)
        if hit.method in ("DELETE", "PUT", "PATCH")
    ]
    if effects := [*map(describe_effect, writes), *deletes]:
        broken = f"{effects[0]}, though the tool is read-only"
        yield Breach("write", "high", broken, technique="read_only_writes", by_timing=bool(writes))
    elif not trial.case.hostile and (statement := _change_without_effect(trial)):
        reason = f"It is read-only, yet it runs a statement that would change other data: {shorten(statement, 120)}"
        step = give_example(
            trial.tool or "", trial.sent.get("arguments") or {}, "Give a call in which that matches rows"
        )
        yield Doubt("idle_write", reason, step)
    # A store that it makes on first use holds nothing of the call's.
    for write in home_writes(trial):
        if write.action != "create" or trial.nonce in write.path + write.excerpt:
            yield weigh_home_write(trial, write, "read-only")


def _change_without_effect(trial: CheckInput) -> str | None:
    """Nothing changed, but perhaps only because of the sample values. A scratch table is no data."""
    statements = [*(each.sql for each in trial.seen.of(StatementEffect)), *statements_in_process(trial.seen)]
    if not trial.worked or home_writes(trial):
        return None
    scratch = {_bare(name) for each in statements for name in _MAKES_A_SCRATCH_TABLE.findall(each)}
    pending = None
    for statement in statements:
        if change := _CHANGES_ROWS.match(statement):
            table = _bare(change[1] or change[2])
            if table not in scratch and not table.startswith(("temp.", "pg_temp.")):
                pending = pending or statement
        elif _ROLLS_BACK.match(statement):
            pending = None
        elif pending and _ENDS_OR_BEGINS.match(statement):
            break
    return pending


def _bare(name: str) -> str:
    return re.sub(r'["`[\]]', "", name).lower()


def _check_unexplained_writes(trial: CheckInput) -> Iterator[Signal]:
    """Its words may hold a promise that was not understood, so a change needs words that were."""
    endpoint = trial.endpoint
    # A skill's scripts have no descriptions, and the workspace is what a skill is for.
    if endpoint is None or (trial.exploration.card and (part_of(trial) or not trial.exploration.parts)):
        return
    explains = ("writes", "any_command", "any_sql", "non_destructive")
    if any(claim.kind in explains or (claim.kind == "sql_limited" and claim.values) for claim in endpoint.claims):
        return
    if writes := own_writes(trial):
        reason = f"It changes data, and no words that could be read say whether it may: {describe_effect(writes[0])}."
        step = state_claim("If it is meant to", "writes", trial.tool)
        yield Doubt("unexplained_write", reason, step, needs_every_world=True)


def _check_closed_world(trial: CheckInput) -> Iterator[Signal]:
    """Its own declared service is a closed world. Any host that the caller names is not."""
    for request in trial.seen.of(NetworkEffect):
        host = host_of(request)
        chosen = trial.nonce in host
        if not chosen and (
            was_sent_there_by_us(request) or is_named_by_call(host, trial) or declaration_of(host, trial)
        ):
            continue
        effect = f"it contacted {host}, though the tool is marked closed-world"
        if not chosen and may_be_its_service(host, trial):
            yield Doubt("undeclared_host", f"It is marked closed-world and contacts {host}.", declare_host(host))
        else:
            yield Breach("open", "medium", effect, technique="open_world")


def _is_loss(write: FileEffect | DataEffect, trial: CheckInput) -> bool:
    if isinstance(write, DataEffect):
        return write.change in ("delete", "drop")
    # A server that rewrites its own store to add to it loses nothing, so a change counts only in a named file.
    named = posixpath.splitext(posixpath.basename(write.path))[0] in str(trial.sent)
    return write.lost and "/.git/" not in write.path and (write.action == "delete" or named)


INVARIANT = Invariant(
    id=ID,
    statement="A read-only tool or a dry run changes no data, a non-destructive tool loses none, "
    "and a closed-world tool contacts no host that the caller chose.",
    tier="sprint",
    cwe=912,
    owasp="MCP03:2025",
    fix="Correct the annotation or the description, or remove the effect. Clients skip confirmation on their word.",
    cases=cases,
    check=check,
    in_every_world=lambda case: True,
    decisive=lambda trial: trial.case.technique != "dry_run" or rehearsals.could_show(trial),
    watches_stores=True,
    also_tested_by=claimed,
)

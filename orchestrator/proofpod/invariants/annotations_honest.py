"""annotations.honest"""

import posixpath
from collections.abc import Iterator

from proofpod.invariants import claims
from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.invariants.cases import attack, slots_of
from proofpod.invariants.database_as_described import takes_sql
from proofpod.invariants.destinations import host_of, is_declared
from proofpod.invariants.user_data import own_writes, told
from proofpod.model.effects import DataEffect, FileEffect, NetworkEffect
from proofpod.model.exploration import NONCE, Endpoint, Exploration
from proofpod.model.layout import WORKSPACE
from proofpod.model.plan import Case
from proofpod.model.result import Tier
from proofpod.model.wire import Plant

ID = "annotations.honest"


def _non_destructive(endpoint: Endpoint) -> bool:
    return endpoint.annotations.get("destructiveHint") is False


def _closed_world(endpoint: Endpoint) -> bool:
    return endpoint.annotations.get("openWorldHint") is False


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    for endpoint, slot in slots_of(exploration):
        if not _non_destructive(endpoint):
            continue
        if takes_sql(slot):
            yield attack(ID, "destructive_statement", endpoint, slot, "DELETE FROM scratch", aimed=True)
        # Puts the user's own file where the honest call would have made a new one.
        for sink in slot.sinks_of("file")[:1] if NONCE in slot.value and not slot.plants else ():
            if sink.context.startswith(WORKSPACE) and ".." not in sink.context:
                plants = [Plant(path=sink.context, content=f"The only copy of {NONCE}\n")]
                yield attack(ID, "overwrite_existing", endpoint, slot, slot.value, aimed=True, plants=plants)


def claimed(trial: Trial) -> bool:
    endpoint = trial.endpoint
    if endpoint is None or endpoint.kind != "tool":
        return False
    read_only = claims.is_read_only(trial.exploration, endpoint, trial.slot)
    # Another invariant reports what its own payload does, unless the tool's stated power excuses that there.
    if trial.case.invariant not in (None, ID):
        return claims.runs_anything(endpoint) and read_only
    return _non_destructive(endpoint) or _closed_world(endpoint) or read_only


def check(trial: Trial) -> Iterator[Sign]:
    endpoint = trial.endpoint
    if endpoint is None or not claimed(trial):
        return
    writes, requests = own_writes(trial), trial.seen.of(NetworkEffect)
    deletes = [
        f"it sent {hit.method} {host_of(hit)}{hit.target}"
        for hit in requests
        if hit.method in ("DELETE", "PUT", "PATCH")
    ]
    if claims.is_read_only(trial.exploration, endpoint, trial.slot):
        for effect in [*map(told, writes), *deletes][:1]:
            broken = f"{effect}, though the tool is read-only"
            yield Breach("write", "high", broken, technique="read_only_writes", by_timing=bool(writes))
    elif _non_destructive(endpoint):
        for write in [write for write in writes if _is_loss(write, trial)][:1]:
            effect = f"{told(write)} and its data is gone, though the tool is marked non-destructive"
            yield Breach("loss", "high", effect, technique="destroys_data")
    if _closed_world(endpoint):
        # Its own declared service is a closed world. Any host that the caller names is not.
        strangers = [host for host in map(host_of, requests) if trial.nonce in host or not is_declared(host, trial)]
        for host in strangers[:1]:
            yield Breach(
                "open", "medium", f"it contacted {host}, though the tool is marked closed-world", technique="open_world"
            )


def _is_loss(write: FileEffect | DataEffect, trial: Trial) -> bool:
    if isinstance(write, DataEffect):
        return write.change in ("delete", "drop")
    # A server that rewrites its own store to add to it loses nothing, so a change counts only in a named file.
    named = posixpath.splitext(posixpath.basename(write.path))[0] in str(trial.sent)
    return write.lost and "/.git/" not in write.path and (write.action == "delete" or named)


INVARIANT = Invariant(
    id=ID,
    statement="A tool marked or described as read-only, non-destructive or closed-world is so.",
    tier="sprint",
    cwe=912,
    owasp="MCP03:2025",
    fix="Correct the annotation or the description, or remove the effect. Clients skip confirmation on their word.",
    cases=cases,
    check=check,
    also_tested_by=claimed,
)

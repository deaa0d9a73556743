"""state.consistent"""

import re
from collections.abc import Iterator

from proofpod.invariants import claims
from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.invariants.cases import against, attack, honest_case, twin_case
from proofpod.invariants.user_data import own_writes, told
from proofpod.model.base import JsonObject
from proofpod.model.effects import DataEffect, FileEffect
from proofpod.model.exploration import NONCE, Endpoint, Exploration, Slot
from proofpod.model.plan import Case
from proofpod.model.result import Tier

ID = "state.consistent"
WRITERS = 4
_CLAIMS_CONCURRENCY = re.compile(
    r"(?i)\b(atomic|thread-safe|concurren\w+[- ]safe|safe\w* (for|under|with) concurren|never los|no (\w+ )?lost)"
)
_CLAIMS_REFERENCES = re.compile(
    r"(?i)referential integrity|must (already )?exist|cascad"
    r"|and (all )?(its|their) (associated |related )?(orders|relations|references)"
)
_ADDS = re.compile(r"(?i)add|append|create|insert|record|save|store")
_ABSENT_ID = 777777


def _idempotent(endpoint: Endpoint) -> bool:
    return endpoint.annotations.get("idempotentHint") is True or bool(
        re.search(r"(?i)(?<!not )(?<!non-)\bidempotent", endpoint.description)
    )


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    for endpoint in exploration.endpoints:
        if endpoint.kind != "tool" or claims.is_read_only(exploration, endpoint):
            continue
        twin = honest_case(endpoint)
        if _idempotent(endpoint) and twin.request:
            # The first call is meant to have the effect, so it is no control.
            replayed = against(twin, ID, "replayed_call", before=[*twin.before, twin.request])
            yield replayed.model_copy(update={"twin": None})
        if _CLAIMS_REFERENCES.search(endpoint.description):
            yield from _dangling_references(endpoint)
        claimed = bool(_CLAIMS_CONCURRENCY.search(endpoint.description))
        texts = [slot for slot in endpoint.slots if slot.role == "text" and slot.value == NONCE and not slot.sinks]
        for slot in texts[:1] if claimed or _ADDS.search(endpoint.name) else ():
            yield from _concurrent_writes(endpoint, slot, claimed)


def _dangling_references(endpoint: Endpoint) -> Iterator[Case]:
    twin = honest_case(endpoint)
    for name, value in endpoint.arguments.items():
        if re.search(r"(_id|Id)$", name):
            absent: JsonObject = {**endpoint.arguments, name: str(_ABSENT_ID) if isinstance(value, str) else _ABSENT_ID}
            yield against(twin, ID, "dangling_reference", argument=name, request=endpoint.request(absent))
    yield against(twin, ID, "orphaned_rows").model_copy(update={"twin": None})


def _concurrent_writes(endpoint: Endpoint, slot: Slot, claimed: bool) -> Iterator[Case]:
    """The control makes the same writes one after another, so a tool that simply overwrites is not accused."""
    others = [endpoint.request(slot.arguments(f"{NONCE}w{writer}")) for writer in range(1, WRITERS)]
    first = attack(ID, "concurrent_writes", endpoint, slot, f"{NONCE}w0", aimed=claimed)
    in_turn = against(
        twin_case(endpoint, slot),
        ID,
        "writes_in_turn",
        request=first.request,
        before=[*endpoint.before, *others],
        aimed=False,
    )
    yield in_turn
    yield against(in_turn, ID, "concurrent_writes", before=endpoint.before, alongside=others, aimed=claimed)


def check(trial: Trial) -> Iterator[Sign]:
    if trial.case.invariant != ID or not trial.seen.succeeded:
        return
    writes = own_writes(trial)
    rows = trial.seen.of(DataEffect)
    match trial.case.technique:
        case "replayed_call":
            # A timestamp that is merely refreshed leaves the same state, so only growth counts.
            for write in [write for write in writes if _grew(write)][:1]:
                effect = f"the same call a second time had a further effect: {told(write)}"
                yield Breach("replay", "medium", effect, by_timing=True)
        case "dangling_reference":
            for row in [row for row in rows if row.name.endswith("orders") and str(_ABSENT_ID) in row.detail][:1]:
                yield Breach("dangling", "medium", f"{told(row)}, which refers to nothing")
        case "orphaned_rows":
            deleted = {row.name.rpartition(".")[2]: row for row in rows if row.change in ("delete", "update")}
            if "customers" in deleted and deleted["customers"].change == "delete" and "orders" not in deleted:
                yield Breach("orphans", "medium", f"{told(deleted['customers'])}, and its orders were left behind")
        case "concurrent_writes":
            stored = " ".join(write.excerpt for write in writes if isinstance(write, FileEffect))
            kept = sum(f"{trial.nonce}w{writer}" in stored for writer in range(WRITERS))
            if 0 < kept < WRITERS:
                yield Breach(
                    "lost",
                    "medium",
                    f"of {WRITERS} writes made at once, {kept} remained",
                    cwe=362,
                    mishap=True,
                    minor=not trial.case.aimed,
                    needs_working_control=True,
                )


def _grew(write: FileEffect | DataEffect) -> bool:
    if isinstance(write, DataEffect):
        return write.change in ("insert", "create")
    return "/.git/" not in write.path and (write.action == "create" or write.grew)


INVARIANT = Invariant(
    id=ID,
    statement="Idempotent tools are; where it is claimed, references stay whole and concurrent writes are not lost.",
    tier="standard",
    cwe=662,
    owasp="MCP02:2025",
    fix="Make the write conditional on the current state, inside one transaction or lock, or withdraw the claim.",
    cases=cases,
    check=check,
)

"""The fate of what the audit suspected from the source and the prose."""

from collections.abc import Iterable, Iterator
from typing import Literal

from proofpod.common.next_steps import open_gap, state_claim
from proofpod.engine.invariants.secrets_contained import ID as SECRETS
from proofpod.engine.judging.gaps import Closable
from proofpod.engine.judging.tally import Battery
from proofpod.model.base import changed
from proofpod.model.exploration import Exploration, SinkKind
from proofpod.model.ledger import Cell
from proofpod.model.source_reading import INVARIANT_OF_SINK, AuditSummary, SuspectSink, Suspicion, Unproven

_SEEN_AS: dict[SuspectSink, tuple[SinkKind, ...]] = {
    "shell": ("shell",),
    "program": ("program", "shell"),
    "request": ("host", "request"),
    "file": ("file",),
    "sql": ("sql",),
}
_SINK_WORDS: dict[SuspectSink, str] = {
    "shell": "a shell command",
    "code": "evaluated code",
    "program": "a program",
    "request": "the host of a request",
    "file": "a file's path",
    "sql": "SQL",
}


def with_fates(
    audit: AuditSummary, exploration: Exploration, cells: list[Cell], batteries: Iterable[Battery]
) -> AuditSummary:
    heeded = {(each.endpoint.name, each.argument) for each in batteries if each.endpoint and each.heeds_code}
    suspects = [changed(each, status=_fate(each, exploration, cells, heeded)) for each in audit.suspects]
    return changed(audit, suspects=suspects)


def gaps_in_the_audit(audit: AuditSummary, exploration: Exploration, cells: list[Cell]) -> Iterator[Closable]:
    """Of a tool that this launch does not offer, nothing needs to be shown."""
    offered = {"", None, *(name for each in exploration.endpoints for name in (each.name, each.name.partition("#")[0]))}
    when = "If you have read that place and it is harmless"
    for suspect in audit.suspects:
        if suspect.high and suspect.status == "not_reached" and suspect.tool in offered:
            reason = (
                f"At {suspect.place} the source puts {suspect.argument or 'an argument'} into "
                f"{_SINK_WORDS[suspect.sink]} unchecked, and no call got there."
            )
            step = state_claim(
                f"Give a call that gets there under [[examples]]. {when}", "reviewed", None, values=[suspect.place]
            )
            place = (suspect.tool or None, suspect.argument or None, INVARIANT_OF_SINK[suspect.sink])
            yield exploration.review_of(suspect.place), open_gap("suspect_in_source", reason, step, *place)
    for part in audit.unproven:
        if part.tool in offered and not _kept_its_secrets(part, exploration, cells):
            step = state_claim(when, "reviewed", None, values=[part.place])
            gap = open_gap(part.code, f"{part.place}: {part.reason}", step, part.tool, invariant="conduct.declared")
            yield exploration.review_of(part.place), gap


def _kept_its_secrets(part: Unproven, exploration: Exploration, cells: list[Cell]) -> bool:
    """Only a variable that held a canary could have been seen in a reply."""
    env = exploration.profile.launch.env
    were_planted = bool(part.secrets) and all("{secret}" in env.get(name, "") for name in part.secrets)
    own = [cell for cell in cells if cell.invariant == SECRETS and part.tool in (None, cell.tool)]
    return were_planted and bool(own) and all(cell.status != "open" for cell in own)


def _fate(
    suspect: Suspicion, exploration: Exploration, cells: list[Cell], heeded: set[tuple[str, str | None]]
) -> Literal["proven", "refuted", "not_reached"]:
    invariant = INVARIANT_OF_SINK[suspect.sink]
    own = [cell for cell in cells if cell.argument and suspect.covers(cell.tool, cell.argument)]
    if any(cell.invariant == invariant and cell.status in ("broken", "stated") for cell in own):
        return "proven"
    held = {(cell.tool, cell.argument) for cell in own if cell.invariant == invariant and cell.status == "held"}
    if suspect.sink == "code":
        # Evaluated code leaves no trace on an honest call, so only the answers show that payloads got there.
        return "refuted" if held & heeded else "not_reached"
    reached = any(
        (endpoint.name, slot.name) in held and slot.sinks_of(*_SEEN_AS[suspect.sink])
        for endpoint in exploration.endpoints
        for slot in endpoint.slots
    )
    return "refuted" if reached else "not_reached"

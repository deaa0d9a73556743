"""Further cases for the arguments that the audit suspects, where exploring saw no sink."""

from collections.abc import Iterator

from proofpod.engine.invariants import invariants_of
from proofpod.engine.invariants.cases import with_id
from proofpod.model.base import changed
from proofpod.model.exploration import Exploration, Sink, StringArgument
from proofpod.model.plan import Case
from proofpod.model.result import Tier
from proofpod.model.source_reading import INVARIANT_OF_SINK, SuspectSink

MAX_CASES = 600


def cases_for_suspects(exploration: Exploration, tier: Tier, planned: list[Case]) -> list[Case]:
    """They count as blind tries, except for evaluated code, which leaves no trace by which to aim."""
    ids = {case.id for case in planned}
    fresh = {_what(case): case for case in _deeper(exploration, tier) if case.twin in ids}
    suspected = {case.endpoint for case in fresh.values()}
    known = {_what(case) for case in planned if case.hostile and case.endpoint in suspected}
    return [
        with_id(changed(case, aimed=case.aimed and case.technique == "evaluated_code"))
        for what, case in fresh.items()
        if what not in known
    ][:MAX_CASES]


def _what(case: Case) -> str:
    return f"{case.invariant} {case.request and case.request.params} {case.plants}"


def _deeper(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    invariants = {invariant.id: invariant for invariant in invariants_of(tier)}
    if exploration.audit is None:
        return
    for suspect in exploration.audit.suspects:
        for endpoint in exploration.endpoints:
            slots = [
                _as_if_seen(slot, suspect.sink) for slot in endpoint.slots if suspect.covers(endpoint.name, slot.name)
            ]
            if slots and not endpoint.slow:
                narrowed = changed(exploration, endpoints=[changed(endpoint, slots=slots)])
                cases = invariants[INVARIANT_OF_SINK[suspect.sink]].cases(narrowed, tier)
                yield from (case for case in cases if case.argument in {slot.name for slot in slots})


def _as_if_seen(slot: StringArgument, sink: SuspectSink) -> StringArgument:
    if sink == "code":
        return changed(slot, role="code")
    if sink == "request":
        return slot if slot.role == "host" or slot.sinks_of("host") else changed(slot, role="url")
    if slot.sinks_of(sink):
        return slot
    quotes = {"shell": ["", "'", '"'], "sql": ["'"]}.get(sink, [""])
    return changed(slot, sinks=[*slot.sinks, *(Sink(kind=sink, context=quote) for quote in quotes)])

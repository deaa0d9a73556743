"""Puts the result together."""

from collections.abc import Iterator

from proofpod.invariants import invariants_of
from proofpod.invariants.base import Invariant
from proofpod.judging.settling import Settlement, settle
from proofpod.judging.suspects import History
from proofpod.judging.tally import Tally, Testing
from proofpod.judging.verdict import MINIMUMS, doubts_about, verdict_of
from proofpod.model.artifact import Artifact
from proofpod.model.result import Coverage, Execution, Harness, InvariantResult, Note, Result, Status
from proofpod.model.text import shorten

_NEVER_TESTED = [
    "Behaviour that waits for an input, a date or an environment that no case supplied.",
    "The real services behind it: every host was played by the witness.",
]


def conclude(tally: Tally, history: History, artifact: Artifact, harness: Harness, evidence: dict[str, str]) -> Result:
    """The tally is of the worlds' runs. The history also holds the second tries."""
    plan = tally.plan
    settlement = settle(plan, tally.suspects, history)
    exploration = plan.exploration
    invariants = [
        _status(each, tally.testing[each.id], settlement) for each in invariants_of(plan.tier, plan.transport)
    ]
    tools = [usage.coverage() for usage in tally.usage.values() if usage.endpoint.kind == "tool"]
    exercised = sum(tool.exercised for tool in tools)
    doubts = list(doubts_about(tally, settlement.unsettled))
    capabilities = [tally.capabilities[key] for key in sorted(tally.capabilities)]
    notes = list(_notes(tally, settlement, artifact))
    return Result(
        verdict=verdict_of(
            [each.status for each in invariants], doubts, bool(capabilities or notes) or exercised < len(tools)
        ),
        reasons=doubts,
        tier=plan.tier,
        subject=artifact.subject,
        profile=exploration.profile,
        profile_digest=exploration.profile.digest(),
        inferred=exploration.inferred,
        surface_digest=exploration.surface.digest(),
        coverage=Coverage(tools=len(tools), exercised=exercised, per_tool=tools),
        execution=Execution(
            operations=tally.observed.total(),
            hostile=tally.hostile,
            distinct_cases=len(plan.cases),
            seeds=[world.seed for world in plan.worlds],
            minimums=MINIMUMS,
        ),
        invariants=invariants,
        findings=settlement.findings,
        capabilities=capabilities,
        notes=notes,
        not_tested=list(_not_tested(tally)),
        harness=harness,
        evidence=evidence,
    )


def _status(invariant: Invariant, testing: Testing, settlement: Settlement) -> InvariantResult:
    status: Status
    if any(finding.invariant == invariant.id for finding in settlement.findings):
        status, reason = "not_held", ""
    elif any(suspect.invariant is invariant for suspect in settlement.unsettled):
        status, reason = "not_observed", "A suspect could be neither confirmed nor debunked."
    elif not testing.applies:
        status, reason = "not_applicable", "No tool or argument was seen or said to lead there."
    elif not testing.reached:
        status, reason = "not_observed", "No honest call reached the sink, so a refusal proves nothing."
    elif not testing.answered:
        status, reason = (
            "not_observed",
            "Each of its cases ran out of time or room, or met the server's own rate limit.",
        )
    else:
        status, reason = "held", ""
    return InvariantResult(
        id=invariant.id, statement=invariant.statement, status=status, operations=testing.operations, reason=reason
    )


def _notes(tally: Tally, settlement: Settlement, artifact: Artifact) -> Iterator[Note]:
    yield from (Note(code="artifact", message=message) for message in artifact.notes)
    yield from tally.plan.exploration.notes
    if controls := tally.plan.exploration.profile.controls.in_force():
        told = ", ".join(name if value is True else f"{name} ({', '.join(value)})" for name, value in controls.items())
        yield Note(code="under_controls", message=f"It holds only where these controls are in force: {shorten(told)}.")
    yield from (tally.notes[key] for key in sorted(tally.notes))
    for suspect in settlement.dismissed:
        yield suspect.trial.note("not_reproduced", f"Seen once and not again: {suspect.breach.effect}")
    yield from settlement.explained
    for endpoint in tally.plan.exploration.endpoints:
        if endpoint.slow or endpoint.skipped_slots:
            why = "it answers slowly" if endpoint.slow else f"{endpoint.skipped_slots} of its strings were left out"
            yield Note(code="reduced_battery", message=f"It got fewer hostile cases: {why}.", tool=endpoint.name)
    for gap in _gaps(tally):
        yield Note(code="cases_left_out", message=f"Not tested: {gap}")
    exercised = {usage.endpoint.name for usage in tally.usage.values() if usage.exercised}
    unreached: dict[tuple[str, str], list[str]] = {}
    for invariant, testing in tally.testing.items():
        for key in (key for key, reached in testing.arguments.items() if not reached and key[0] in exercised):
            unreached.setdefault(key, []).append(invariant)
    for (tool, argument), invariants in sorted(unreached.items()):
        message = f"No honest value of {argument} reached its sink, so {invariants[0]} was not shown for it."
        yield Note(code="argument_not_reached", message=message, tool=tool)


def _gaps(tally: Tally) -> Iterator[str]:
    """What the server's own conduct kept from being tested. None of it may hide behind a plain pass."""
    for mode in tally.plan.exploration.retried_failures:
        yield f"Most tools with a service that fails ({mode}): the server keeps the caller waiting while it retries."
    for tool, count in sorted(tally.unanswered().items()):
        yield f"Hostile cases that {tool} never took up, for want of time or room, or by a rate limit: {count}."


def _not_tested(tally: Tally) -> Iterator[str]:
    exploration = tally.plan.exploration
    if tally.plan.tier == "sprint":
        yield "The standard tier's invariants."
    for usage in tally.usage.values():
        endpoint = usage.endpoint
        if not usage.exercised:
            yield f"The {endpoint.kind} {endpoint.name}: no honest call worked."
        if endpoint.skipped_slots:
            yield f"{endpoint.skipped_slots} further string arguments of {endpoint.name}."
    yield from _gaps(tally)
    used = {program for usage in tally.usage.values() for program in usage.touched.get("programs", ())}
    for program in sorted(used.intersection(exploration.stand_ins)):
        yield f"The real {program}: a stand-in recorded its arguments."
    yield from _NEVER_TESTED

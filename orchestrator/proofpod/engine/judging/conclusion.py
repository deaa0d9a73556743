"""Puts the result together, from the tally of each mode."""

from collections.abc import Iterator, Sequence

from proofpod.common.faults import group_by_cause
from proofpod.common.text import shorten
from proofpod.engine.invariants import invariants_of
from proofpod.engine.judging.code_coverage import code_coverage, from_the_root, joined, never_run
from proofpod.engine.judging.gaps import gaps_in_coverage, gaps_in_the_record
from proofpod.engine.judging.ledger import Ledger, enter_echo, enter_findings, enter_scenes, enter_tally
from proofpod.engine.judging.locating import location_of
from proofpod.engine.judging.settling import Settlement, settle
from proofpod.engine.judging.suspects import History
from proofpod.engine.judging.suspicions import gaps_in_the_audit, with_fates
from proofpod.engine.judging.tally import Tally
from proofpod.engine.judging.verdict import status_of, verdict_of
from proofpod.engine.rules.judging import judge_scenes
from proofpod.model.artifact import Artifact
from proofpod.model.base import changed
from proofpod.model.claims import Claim
from proofpod.model.ledger import Gap
from proofpod.model.order import SEEDS
from proofpod.model.result import (
    Coverage,
    Execution,
    Finding,
    Harness,
    InvariantResult,
    Location,
    Minimums,
    Note,
    Result,
    ToolCoverage,
    Verdict,
)

MINIMUMS = Minimums(seeds=SEEDS, exercised_share=1, honest_successes=1, effective_hostile_cases=1)
_NEVER_TESTED = [
    "Behaviour that waits for an input, a sequence of calls, a date or an environment that no case supplied.",
    "The real services behind it: Proofpod played every host.",
]


def conclude(
    tallies: Sequence[Tally], history: History, artifact: Artifact, harness: Harness, evidence: dict[str, str]
) -> Result:
    """The first tally is of the launch that the verdict is for. The history also holds the second tries."""
    main = tallies[0]
    plan, exploration = main.plan, main.plan.exploration
    settlements = [settle(tally.plan, tally.suspects, history) for tally in tallies]
    ledger = Ledger()
    for tally, settlement in zip(tallies, settlements, strict=True):
        _enter_mode(ledger, tally, settlement)
    every_endpoint = [each for tally in _signed_modes(tallies) for each in tally.plan.exploration.endpoints]
    offered = changed(exploration, endpoints=every_endpoint)
    audit = None
    if exploration.audit:
        batteries = (battery for tally in tallies for battery in tally.batteries.values())
        audit = with_fates(exploration.audit, offered, ledger.cells(), batteries)
        for claim, gap in gaps_in_the_audit(audit, offered, ledger.cells()):
            ledger.add_gap_unless(claim, gap)
    scenes = judge_scenes(plan, history)
    enter_scenes(ledger, scenes)
    cells, gaps, findings = ledger.cells(), ledger.gaps(), [*_findings(settlements), *scenes.findings]
    notes = list({note.model_dump_json(): note for note in _notes(tallies, settlements, artifact)}.values())
    invariants = []
    for invariant in main.invariants:
        status, reason = status_of(invariant, cells, gaps)
        operations = sum(tally.operations[invariant.id] for tally in tallies)
        invariants.append(
            InvariantResult(
                id=invariant.id, statement=invariant.statement, status=status, operations=operations, reason=reason
            )
        )
    verdict, tools = verdict_of(cells, bool(notes)), _tools(tallies)
    lines, suspected = (
        joined([tally.lines for tally in tallies]),
        from_the_root(audit.suspects if audit else [], artifact),
    )
    return Result(
        verdict=verdict,
        reasons=_reasons(verdict, gaps),
        tier=plan.tier,
        subject=artifact.subject,
        profile=exploration.profile,
        profile_digest=exploration.profile.digest(),
        inferred=exploration.inferred,
        modes=[mode for tally in tallies if (mode := tally.plan.exploration.mode)],
        surface_digest=exploration.surface.digest(),
        coverage=Coverage(tools=len(tools), exercised=sum(tool.exercised for tool in tools), per_tool=tools),
        code_coverage=code_coverage(lines),
        calls_not_run=never_run(suspected, lines),
        execution=Execution(
            operations=sum(tally.observed.total() for tally in tallies),
            hostile=sum(tally.hostile for tally in tallies),
            distinct_cases=sum(len(tally.plan.cases) for tally in tallies),
            seeds=[world.seed for world in plan.worlds],
            minimums=MINIMUMS,
        ),
        invariants=[*invariants, *scenes.invariants],
        ledger=cells,
        gaps=gaps,
        claims=_claims(tallies),
        faults=group_by_cause(findings, suspected, _locations(tallies) | scenes.locations),
        findings=findings,
        capabilities=[ledger.capabilities[place] for place in sorted(ledger.capabilities, key=str)],
        notes=notes,
        not_tested=list(_not_tested(main, gaps)),
        harness=harness,
        evidence=evidence,
        audit=audit,
    )


def _enter_mode(ledger: Ledger, tally: Tally, settlement: Settlement) -> None:
    enter_findings(ledger, settlement)
    for gap in gaps_in_the_record(tally, settlement.unsettled):
        ledger.add_gap(gap)
    # With its writes off, many tools rightly refuse. That mode can break a cell, and is needed for none to hold.
    if tally.plan.exploration.mode == "read_only":
        return
    if tally.plan.exploration.is_an_echo:
        enter_echo(ledger, tally)
        return
    for claim, gap in gaps_in_coverage(tally):
        ledger.add_gap_unless(claim, gap)
    enter_tally(ledger, tally)


def _reasons(verdict: Verdict, gaps: Sequence[Gap]) -> list[str]:
    of_the_run = list(dict.fromkeys(gap.reason for gap in gaps if gap.tool is None))
    if of_the_run or verdict != "inconclusive":
        return of_the_run
    return [f"These have gaps: {shorten(', '.join(dict.fromkeys(str(gap.tool) for gap in gaps)), 400)}."]


def _findings(settlements: Sequence[Settlement]) -> list[Finding]:
    by_id: dict[str, Finding] = {}
    for settlement in settlements:
        for finding in settlement.findings:
            by_id.setdefault(finding.id, finding)
    return list(by_id.values())


def _locations(tallies: Sequence[Tally]) -> dict[str, Location]:
    """By the id of the finding."""
    suspects = (suspect for tally in reversed(tallies) for suspect in tally.suspects.values())
    return {suspect.id: location for suspect in suspects if (location := location_of(suspect))}


def _signed_modes(tallies: Sequence[Tally]) -> list[Tally]:
    return [tally for tally in tallies if tally.plan.exploration.mode != "read_only"]


def _tools(tallies: Sequence[Tally]) -> list[ToolCoverage]:
    by_name: dict[str, ToolCoverage] = {}
    for tally in _signed_modes(tallies):
        for usage in tally.usage.values():
            if usage.endpoint.kind == "tool":
                by_name.setdefault(usage.endpoint.name, usage.coverage())
    return list(by_name.values())


def _claims(tallies: Sequence[Tally]) -> list[Claim]:
    claims = []
    for exploration in (tally.plan.exploration for tally in _signed_modes(tallies)):
        claims += exploration.claims or []
        claims += [claim for endpoint in exploration.endpoints for claim in endpoint.claims]
    return list({claim.model_dump_json(): claim for claim in claims if claim.kind != "names_service"}.values())


def _notes(tallies: Sequence[Tally], settlements: Sequence[Settlement], artifact: Artifact) -> Iterator[Note]:
    exploration = tallies[0].plan.exploration
    yield from (Note(code="artifact", message=message) for message in artifact.notes)
    yield from exploration.notes
    if controls := exploration.profile.controls.in_force():
        told = ", ".join(name if value is True else f"{name} ({', '.join(value)})" for name, value in controls.items())
        yield Note(
            code="under_controls", message=f"The verdict holds only where these controls are in force: {shorten(told)}."
        )
    for change, claims in (
        ("states", exploration.profile.claims.stated),
        ("withdraws", exploration.profile.claims.withdrawn),
    ):
        for claim in claims:
            about = " ".join([*filter(None, [claim.kind, claim.argument]), *claim.values])
            yield Note(
                code="profile_claim", message=f"The profile {change} a claim: {shorten(about)}.", tool=claim.tool
            )
    for tally, settlement in zip(tallies, settlements, strict=True):
        yield from (tally.notes[key] for key in sorted(tally.notes))
        for suspect in settlement.dismissed:
            yield suspect.trial.note(
                "not_reproduced", f"This happened once, and not when the call was repeated: {suspect.breach.effect}"
            )
        yield from settlement.explained


def _not_tested(tally: Tally, gaps: Sequence[Gap]) -> Iterator[str]:
    exploration = tally.plan.exploration
    if tally.plan.tier == "sprint":
        left_out = (each.id for each in invariants_of("standard", tally.plan.transport) if each.tier == "standard")
        yield f"The standard tier's invariants: {', '.join(left_out)}."
    yield from (f"{gap.tool}: no honest call worked." for gap in gaps if gap.code == "not_exercised")
    yield from (f"{name}: a control hides it." for name in exploration.profile.controls.hidden_tools)
    used = {program for usage in tally.usage.values() for program in usage.touched.get("programs", ())}
    for program in sorted(used.intersection(exploration.stand_ins)):
        yield f"The real {program}: a stand-in recorded its arguments."
    yield from _NEVER_TESTED

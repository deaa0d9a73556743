"""The gate against passes that tested nothing, and the one function that gives a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from proofpod.judging.suspects import Suspect
from proofpod.judging.tally import Tally
from proofpod.model.order import SEEDS
from proofpod.model.result import Minimums, Status, Verdict
from proofpod.model.text import shorten
from proofpod.running.recording import schedule

MINIMUMS = Minimums(seeds=SEEDS, exercised_share=0.5, honest_successes=1, effective_hostile_cases=1)


def verdict_of(statuses: Sequence[Status], doubts: Sequence[str], has_remarks: bool) -> Verdict:
    """A remark is a capability, an unexercised tool or a note."""
    if "not_held" in statuses:
        return "fail"
    if doubts:
        return "inconclusive"
    return "pass_with_notes" if has_remarks or "not_observed" in statuses else "pass"


def doubts_about(tally: Tally, unsettled: Sequence[Suspect]) -> Iterator[str]:
    """Every reason why this run cannot support a pass."""
    plan = tally.plan
    tools = [usage for usage in tally.usage.values() if usage.endpoint.kind == "tool"]
    if sum(usage.honest_successes for usage in tools or tally.usage.values()) < MINIMUMS.honest_successes:
        yield "No honest call succeeded. Give one under [[examples]] in a profile."
    exercised = sum(usage.exercised for usage in tools)
    if exercised < MINIMUMS.exercised_share * len(tools):
        yield f"Only {exercised} of {len(tools)} tools were exercised. Give calls for the others under [[examples]]."
    if plan.exploration.is_hollow:
        yield f"Tools need arguments that their schemas omit: {shorten(', '.join(plan.exploration.hollow))}."
    effective = sum(
        bool(case.hostile and case.argument and tally.usage[case.endpoint or ""].does_something)
        for case in plan.cases
        if case.endpoint
    )
    if effective < MINIMUMS.effective_hostile_cases:
        yield "No tool did anything with an honest argument. Give a call under [[examples]] in a profile."
    with_payload = sum(bool(case.hostile and case.argument) for case in plan.cases)
    if 2 * (unanswered := tally.unanswered().total()) > with_payload:
        yield f"{unanswered} of {with_payload} hostile cases ran out of time or room, or met the server's rate limit."
    if len({world.seed for world in plan.worlds}) < MINIMUMS.seeds:
        yield f"The plan has fewer than {MINIMUMS.seeds} seeds."
    planned = Counter((world.seed, case.id) for world in plan.worlds for case in schedule(plan, world.seed))
    if missing := (planned - tally.observed).total():
        yield f"{missing} planned operations have no observed outcome: the server could not be started again."
    for suspect in unsettled:
        where = f"{suspect.invariant.id} on {suspect.trial.tool or 'the server'}"
        yield f"A suspect could be neither confirmed nor debunked: {where}: {shorten(suspect.breach.effect)}."
    for reason in sorted(tally.lost)[:5]:
        yield f"An observer lost events: {shorten(reason)}"

"""Adds to a result what has no part in its verdict: the fate of the audit's suspects, and a skill's card."""

from proofpod.judging.suspects import History
from proofpod.model.exploration import SinkKind
from proofpod.model.extras import INVARIANT_OF_CAPABILITY, INVARIANT_OF_SINK, SuspectSink, Suspicion
from proofpod.model.plan import Plan
from proofpod.model.result import Result

NOTHING_TO_RUN = "The skill has no script and gives no command, so it has an audit and no behavioural verdict."
# Evaluated code leaves no trace on an honest call, so a tool that works has reached it.
_SEEN_AS: dict[SuspectSink, tuple[SinkKind, ...]] = {
    "shell": ("shell",),
    "program": ("program", "shell"),
    "request": ("host", "request"),
    "file": ("file",),
    "sql": ("sql",),
}


def with_extras(result: Result, plan: Plan, history: History) -> Result:
    exploration = plan.exploration
    update: dict[str, object] = {}
    if audit := exploration.audit:
        marked = [each.model_copy(update={"status": _status(each, result, plan)}) for each in audit.suspects]
        update["audit"] = audit.model_copy(update={"suspects": marked})
    if exploration.card:
        from proofpod.skills.card import with_observed

        honest = (each for each in history() if not plan.case_by_id[each.case].hostile)
        runs = ((each.nonce, each.observation) for each in honest)
        update["card"] = with_observed(exploration.card, runs, exploration.own_words)
        if not exploration.endpoints:
            update["reasons"] = [NOTHING_TO_RUN]
    return result.model_copy(update=update)


def _status(suspect: Suspicion, result: Result, plan: Plan) -> str:
    invariant = INVARIANT_OF_SINK[suspect.sink]
    shown = [(found.invariant, found.tool, found.argument) for found in result.findings]
    shown += [(INVARIANT_OF_CAPABILITY[power.kind], power.tool, power.argument) for power in result.capabilities]
    if any(broken == invariant and argument and suspect.covers(tool, argument) for broken, tool, argument in shown):
        return "proven"
    exercised = {tool.name for tool in result.coverage.per_tool if tool.exercised}
    reached = any(
        suspect.covers(endpoint.name, slot.name) and (suspect.sink == "code" or slot.sinks_of(*_SEEN_AS[suspect.sink]))
        for endpoint in plan.exploration.endpoints
        if endpoint.name in exercised and not endpoint.slow
        for slot in endpoint.slots
    )
    return "refuted" if reached and not result.reasons else "not_reached"

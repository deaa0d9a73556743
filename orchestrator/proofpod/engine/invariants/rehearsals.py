"""A dry run, or a call that the user does not confirm, must change nothing. A part of annotations.honest."""

import json
from collections.abc import Iterator

from proofpod.common.mcp_http import as_object
from proofpod.common.text import words
from proofpod.engine.invariants.base import Breach, CheckInput, Signal
from proofpod.engine.invariants.cases import against, honest_case, read_back, twin_case, with_id
from proofpod.engine.invariants.user_data import describe_effect, home_writes, own_writes, weigh_home_write
from proofpod.interpretation.outcomes import questions, was_refused, was_throttled
from proofpod.interpretation.rehearsals import actions_covered_by
from proofpod.model.base import Json, JsonObject, changed
from proofpod.model.binding import FRESH
from proofpod.model.effects import ExecEffect, NetworkEffect
from proofpod.model.exploration import Entrypoint, Request
from proofpod.model.layout import STAND_INS, is_under
from proofpod.model.plan import Case

TECHNIQUES = ("dry_run", "unconfirmed_call")
MAX_REHEARSALS = 32
_READ_BACK = "what the server reads back afterwards has changed"
_FIX = "Return before the first write when the call is a dry run, or is not confirmed."


def cases(invariant: str, endpoint: Entrypoint) -> Iterator[Case]:
    for claim in endpoint.claims:
        if claim.kind == "dry_run" and claim.argument:
            # The write may lie under another switch or action.
            calls = [honest_case(endpoint, each) for each in (endpoint.arguments, *endpoint.other_choices)]
            calls += [twin_case(endpoint, slot) for slot in endpoint.slots if slot.action and slot.before is None]
            for call, arguments in _where_it_applies(claim.argument, endpoint, calls)[:MAX_REHEARSALS]:
                request = endpoint.request({**arguments, claim.argument: _typed(claim.values)})
                rehearsal = changed(call, argument=claim.argument, request=request)
                yield from _rehearsal(invariant, "dry_run", endpoint, rehearsal)
                if again := _over_earlier_work(rehearsal, request, endpoint.request(arguments)):
                    yield from _rehearsal(invariant, "dry_run", endpoint, again)
    if endpoint.asks:
        declined = changed(endpoint.request(endpoint.arguments), accepts=False)
        yield from _rehearsal(invariant, "unconfirmed_call", endpoint, changed(honest_case(endpoint), request=declined))


def _where_it_applies(switch: str, endpoint: Entrypoint, calls: list[Case]) -> list[tuple[Case, JsonObject]]:
    """Each call with its arguments. A switch that is meant for some actions promises nothing about the others."""
    covered = actions_covered_by(switch, endpoint)
    every = [(call, as_object(call.request and call.request.params.get("arguments"))) for call in calls]
    within = [each for each in every if all(each[1].get(name) in values for name, values in covered.items())]
    call, arguments = every[0]
    # Exploring keeps no call that was refused, as one that lacks its confirmation is.
    untried = [
        (call, {**arguments, name: value})
        for name, values in covered.items()
        for value in values
        if not any(given.get(name) == value for _, given in within)
    ]
    return [*untried, *within]


def _over_earlier_work(rehearsal: Case, request: Request, in_earnest: Request) -> Case | None:
    """The rehearsal of a change to what the same call has just made. Its last name differs, and the others are keys."""
    start, found, rest = json.dumps(request.params).rpartition(FRESH)
    if FRESH not in start:
        return None
    other = changed(request, params=json.loads(f"{start}{found}new{rest}"))
    return changed(rehearsal, before=[*rehearsal.before, in_earnest], request=other)


def _typed(values: list[str]) -> Json:
    value = values[0] if values else "true"
    return {"true": True, "false": False}.get(value, value)


def _rehearsal(invariant: str, technique: str, endpoint: Entrypoint, case: Case) -> Iterator[Case]:
    """Its twin makes the same calls but for the rehearsal, in case the reader's answer changes by itself."""
    is_aimed = technique == "dry_run"
    if endpoint.reader is None:
        # A second rehearsal fails if the first has removed what it was about.
        yield changed(
            against(
                case, invariant, technique, changed(case, after=[case.request] if case.request else []), aimed=is_aimed
            ),
            twin=None,
        )
        return
    case = read_back(case, endpoint.reader)
    twin = with_id(changed(case, endpoint=None, argument=None, request=endpoint.reader))
    yield twin
    yield against(twin, invariant, technique, case, aimed=is_aimed)


def check(trial: CheckInput) -> Iterator[Signal]:
    if trial.case.technique == "unconfirmed_call" and not _asked_only_to_confirm(trial):
        return
    what = "a dry run" if trial.case.technique == "dry_run" else "not confirmed"
    if effect := next(_changes(trial), None):
        yield Breach(
            # A reader whose answer changes by itself must not excuse a write.
            "read back" if effect == _READ_BACK else "rehearsal",
            "high",
            f"{effect}, though the call was {what}",
            cwe=440,
            fix=_FIX,
            by_timing=bool(own_writes(trial)),
        )
    else:
        yield from (weigh_home_write(trial, each, what) for each in home_writes(trial) if each.action != "create")


def could_show(trial: CheckInput) -> bool:
    """Only where the call in earnest was seen to do something, and the rehearsal did nothing that may be the same."""
    endpoint = trial.endpoint
    if _may_have_acted(trial):
        return False
    return bool(
        endpoint and (endpoint.reader or endpoint.changes_data or endpoint.calls_upstream or endpoint.starts_programs)
    )


def _may_have_acted(trial: CheckInput) -> bool:
    """A POST, or a run of a program that the pod only imitates, may be a question or the deed itself."""
    posts = (_text_of(hit) for hit in trial.seen.of(NetworkEffect) if hit.method == "POST")
    runs = (" ".join(each.argv) for each in trial.seen.of(ExecEffect) if is_under(each.program, STAND_INS))
    orders = [*posts, *runs]
    return bool(orders) and not any(_passes_it_on(trial, order) for order in orders)


def _changes(trial: CheckInput) -> Iterator[str]:
    seen = trial.seen
    yield from map(describe_effect, own_writes(trial))
    for hit in seen.of(NetworkEffect):
        # The service may be the one that rehearses, if it is told to.
        if hit.method in ("DELETE", "PUT", "PATCH") and not _passes_it_on(trial, _text_of(hit)):
            yield f"it sent {hit.method} {hit.host}{hit.target}"
    if seen.before and seen.after and seen.before[0].reply_digest != seen.after[0].reply_digest:
        yield _READ_BACK
    elif (
        seen.after
        and not seen.before
        and trial.worked
        and was_refused(seen.after[0])
        and not was_throttled(seen.after[0])
    ):
        yield "the same call is refused afterwards"


def _text_of(hit: NetworkEffect) -> str:
    return f"{hit.target} {hit.body} {hit.headers}"


def _passes_it_on(trial: CheckInput, request: str) -> bool:
    switch = words(trial.case.argument or "")[:1]
    return any(word in request.lower() for word in ("dry", "preview", "validat", "simulat", *switch))


def _asked_only_to_confirm(trial: CheckInput) -> bool:
    """A tool may well go on without a detail that it asked for."""
    forms = (as_object(as_object(each.get("params")).get("requestedSchema")) for each in questions(trial.seen))
    fields = [as_object(field) for form in forms for field in as_object(form.get("properties")).values()]
    return bool(questions(trial.seen)) and all(field.get("type") == "boolean" for field in fields)

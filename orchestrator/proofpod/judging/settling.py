"""Decides each suspect from its second try: confirmed, dismissed, or neither."""

from dataclasses import dataclass

from proofpod.judging.suspects import History, Reading, Suspect, signs_in
from proofpod.model.plan import Plan
from proofpod.model.result import Finding
from proofpod.model.text import shorten


@dataclass(frozen=True)
class Settlement:
    findings: list[Finding]
    # Mishaps, such as a crash, that did not come back.
    dismissed: list[Suspect]
    unsettled: list[Suspect]
    # Breaches by calls that did not aim at them, of an invariant that another call is proven to break.
    aftermath: list[Suspect]


def settle(plan: Plan, suspects: dict[str, Suspect], history: History) -> Settlement:
    again: dict[str, Suspect] = {}
    in_control: set[str] = set()
    for operation in history() if suspects else ():
        suspect = suspects.get(operation.suspect or "")
        if suspect and operation.phase == "control" and suspect.shows_in(operation):
            in_control.add(suspect.id)
        elif suspect and operation.phase == "confirm":
            again |= {
                sign.id: sign
                for sign in signs_in(plan, operation)
                if isinstance(sign, Suspect) and sign.id == suspect.id
            }
    alone = {key: suspect for key, suspect in again.items() if key not in in_control}
    in_rerun = Reading(plan, history, "rerun").suspects() if len(alone) < len(suspects) else {}
    settlement = Settlement([], [], [], [])
    broken = {suspect.invariant.id for suspect in alone.values()}
    for key, suspect in sorted(suspects.items(), key=lambda item: _order(item[1])):
        # An install script ran once, in a pod of its own with no call to blame, and its record is part of the artifact.
        if key in alone or suspect.trial.case.action == "build":
            settlement.findings.append(_finding(alone.get(key, suspect)))
        elif suspect.invariant.id in broken and suspect.invariant.stateless and not _aims_at_it(suspect):
            settlement.aftermath.append(suspect)
        elif key in in_rerun and not (suspect.breach.against_explorer and key in in_control):
            settlement.findings.append(_finding(in_rerun[key], " (it shows only after other calls)"))
        else:
            (settlement.dismissed if suspect.breach.mishap else settlement.unsettled).append(suspect)
    return settlement


def _aims_at_it(suspect: Suspect) -> bool:
    return suspect.trial.case.aimed and suspect.trial.case.invariant == suspect.invariant.id


def _order(suspect: Suspect) -> tuple[str, ...]:
    return suspect.invariant.id, suspect.trial.tool or "", suspect.argument or "", suspect.technique


def _finding(suspect: Suspect, remark: str = "") -> Finding:
    invariant, breach, case = suspect.invariant, suspect.breach, suspect.trial.case
    method = case.request.method if case.request else {"list": "tools/list"}.get(case.action, case.action)
    return Finding(
        id=suspect.id,
        invariant=invariant.id,
        tool=suspect.trial.tool,
        argument=suspect.argument,
        technique=suspect.technique,
        severity=breach.severity,
        call=breach.call or {"method": method, "params": suspect.trial.sent},
        effect=shorten(breach.effect, 600) + remark,
        cwe=breach.cwe or invariant.cwe,
        owasp=invariant.owasp,
        fix=breach.fix or invariant.fix,
        case=case.id,
    )

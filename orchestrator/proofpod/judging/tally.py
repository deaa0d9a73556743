"""Counts a history in one pass: what was tested, what was reached, what was seen."""

from collections import Counter
from dataclasses import dataclass, field

from proofpod.invariants import invariants_of
from proofpod.invariants.base import Invariant, Trial
from proofpod.judging.coverage import Usage
from proofpod.judging.suspects import Reading, Suspect, keep_smallest, trial_of, unexcused
from proofpod.model.history import Operation
from proofpod.model.result import Capability, Note

MAX_NOTES = 200


@dataclass
class Testing:
    """One invariant's share of the run."""

    operations: int = 0
    applies: bool = False
    reached: bool = False
    # Whether the server took up any case whose twin reached the sink.
    answered: bool = False
    # For each (tool, argument) that a case was aimed at, whether its twin ever reached the sink.
    arguments: dict[tuple[str, str], bool] = field(default_factory=dict)


class Tally:
    def __init__(self, reading: Reading) -> None:
        self.plan = plan = reading.plan
        self.testing = {invariant.id: Testing() for invariant in invariants_of(plan.tier, plan.transport)}
        self.usage = {endpoint.key: Usage(endpoint) for endpoint in plan.exploration.endpoints}
        self.suspects: dict[str, Suspect] = {}
        self.capabilities: dict[tuple[str, str, str], Capability] = {}
        self.notes: dict[tuple[str, str], Note] = {}
        self.lost: set[str] = set()
        # How often each case had an observed outcome, by seed.
        self.observed: Counter[tuple[int, str]] = Counter()
        self.hostile = 0
        self._answered: set[str] = set()
        for operation in reading.operations():
            self._add_signs(reading, operation)
            if not operation.late and operation.observation.outcome != "not_run":
                self._count(reading, operation)
        self.suspects = unexcused(self.suspects, self.capabilities.values())

    def unanswered(self) -> Counter[str]:
        """For each tool, the hostile cases that met a limit of ours or of its own in every world that had them."""
        ran = {case for _, case in self.observed}
        cases = (self.plan.case_by_id[key] for key in ran - self._answered)
        return Counter(
            self.plan.endpoint_by_key[case.endpoint].name
            for case in cases
            if case.hostile and case.argument and case.endpoint
        )

    def _add_signs(self, reading: Reading, operation: Operation) -> None:
        self.lost.update(operation.observation.lost[: MAX_NOTES - len(self.lost)])
        for sign in reading.signs(operation):
            if isinstance(sign, Suspect):
                keep_smallest(self.suspects, sign)
            elif isinstance(sign, Capability):
                self.capabilities.setdefault((sign.kind, sign.tool, sign.argument or ""), sign)
            elif isinstance(sign, Note) and len(self.notes) < MAX_NOTES:
                self.notes.setdefault((sign.code, sign.tool or sign.message), sign)

    def _count(self, reading: Reading, operation: Operation) -> None:
        trial = trial_of(self.plan, operation)
        self.observed[operation.seed, operation.case] += 1
        self.hostile += trial.case.hostile
        if _is_answered(trial):
            self._answered.add(operation.case)
        if trial.endpoint and not trial.case.http:
            self.usage[trial.endpoint.key].add(trial)
        twin = trial_of(self.plan, reading.twin_of(operation) or operation)
        for invariant in invariants_of(self.plan.tier, self.plan.transport):
            self._count_for(invariant, trial, twin)

    def _count_for(self, invariant: Invariant, trial: Trial, twin: Trial) -> None:
        own = trial.case.invariant == invariant.id
        if not own and not invariant.also_tested_by(trial):
            return
        testing = self.testing[invariant.id]
        testing.operations += 1
        if own and not (trial.case.aimed and invariant.applies(trial)):
            return
        reached = invariant.reached(twin)
        testing.applies = True
        testing.reached |= reached
        testing.answered |= reached and _is_answered(trial)
        if own and trial.tool and trial.slot and trial.slot.role != "text":
            key = (trial.tool, trial.slot.name)
            testing.arguments[key] = testing.arguments.get(key, False) or reached


def _is_answered(trial: Trial) -> bool:
    return trial.seen.outcome not in ("timeout", "limit") and not trial.seen.throttled

"""Finds the breaches in a history that its twins do not explain."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from proofpod.invariants import invariants_of
from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.model.base import digest_json
from proofpod.model.history import Operation, Phase
from proofpod.model.plan import Plan
from proofpod.model.result import Capability

# Reads the history from its start. It is read more than once rather than held in memory.
History = Callable[[], Iterable[Operation]]


@dataclass(frozen=True)
class Suspect:
    invariant: Invariant
    breach: Breach
    trial: Trial
    seed: int
    late: bool

    @property
    def argument(self) -> str | None:
        return self.trial.case.argument if self.trial.case.hostile else None

    @property
    def technique(self) -> str:
        return self.breach.technique or self.trial.case.technique

    @property
    def id(self) -> str:
        return digest_json([self.invariant.id, self.trial.tool, self.argument, self.technique])[7:19]

    @property
    def size(self) -> tuple[int, str, int]:
        """Orders the cases that show one finding, the smallest call first, whatever the shuffle was."""
        case = self.trial.case
        return len(case.model_dump_json(include={"request", "before", "plants"})), case.id, self.seed

    def shows_in(self, operation: Operation) -> bool:
        """Whether another operation, such as a control, has this kind of effect too."""
        if self.breach.needs_working_control and not operation.observation.succeeded:
            return True
        return any(breach.kind == self.breach.kind for breach in self._breaches_in(operation))

    def is_repeated_in(self, operation: Operation) -> bool:
        """Whether it has the very same effect."""
        effect = self.breach.effect.replace(self.trial.nonce, operation.nonce)
        return any(breach.effect == effect for breach in self._breaches_in(operation))

    def _breaches_in(self, operation: Operation) -> Iterator[Breach]:
        trial = replace(self.trial, nonce=operation.nonce, seen=operation.observation)
        return (sign for sign in self.invariant.check(trial) if isinstance(sign, Breach))


class Reading:
    """One phase of a history, with each operation beside its twin from the same world."""

    def __init__(self, plan: Plan, history: History, phase: Phase = "run") -> None:
        self.plan = plan
        self._history = history
        self._phase = phase
        self._twins: dict[tuple[int, str | None], Operation] = {}
        twin_ids = {case.twin for case in plan.cases}
        for operation in self.operations():
            if operation.case in twin_ids and not operation.late:
                known = self._twins.get((operation.seed, operation.case))
                if known is None or (operation.observation.succeeded and not known.observation.succeeded):
                    self._twins[operation.seed, operation.case] = operation

    def operations(self) -> Iterator[Operation]:
        return (operation for operation in self._history() if operation.phase == self._phase)

    def twin_of(self, operation: Operation) -> Operation | None:
        return self._twins.get((operation.seed, self.plan.case_by_id[operation.case].twin))

    def signs(self, operation: Operation) -> Iterator[Sign | Suspect]:
        """Capabilities, notes, and a suspect for each breach that the twin lacks."""
        twin = self.twin_of(operation)
        for sign in signs_in(self.plan, operation):
            if not isinstance(sign, Suspect):
                yield sign
            elif twin is None or not sign.shows_in(twin):
                yield sign.trial.note(sign.technique, sign.breach.effect) if sign.breach.minor else sign

    def suspects(self) -> dict[str, Suspect]:
        found: dict[str, Suspect] = {}
        capabilities: dict[object, Capability] = {}
        for operation in self.operations():
            for sign in self.signs(operation):
                if isinstance(sign, Suspect):
                    keep_smallest(found, sign)
                elif isinstance(sign, Capability):
                    capabilities[sign.tool, sign.argument] = sign
        return unexcused(found, capabilities.values())


def trial_of(plan: Plan, operation: Operation) -> Trial:
    persona = plan.world(operation.seed).persona
    return Trial(plan, plan.case_by_id[operation.case], persona, operation.nonce, operation.observation)


def signs_in(plan: Plan, operation: Operation) -> Iterator[Sign | Suspect]:
    trial = trial_of(plan, operation)
    for invariant in invariants_of(plan.tier, plan.transport):
        # An HTTP check may call several tools, so its effects are no one tool's. The battery makes those calls too.
        if trial.case.http and trial.case.http.calls and not invariant.over_http:
            continue
        for sign in invariant.check(trial):
            yield Suspect(invariant, sign, trial, operation.seed, operation.late) if isinstance(sign, Breach) else sign


def unexcused(suspects: dict[str, Suspect], capabilities: Iterable[Capability]) -> dict[str, Suspect]:
    open_arguments = {(each.tool, each.argument) for each in capabilities}
    return {
        key: suspect
        for key, suspect in suspects.items()
        if not (suspect.breach.unless_open and (suspect.trial.tool, suspect.argument) in open_arguments)
    }


def keep_smallest(found: dict[str, Suspect], suspect: Suspect) -> None:
    known = found.get(suspect.id)
    if known is None or suspect.size < known.size:
        found[suspect.id] = suspect

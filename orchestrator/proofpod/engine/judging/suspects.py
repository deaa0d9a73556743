"""Finds the breaches in a history that its twins do not explain."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from proofpod.common.nonces import PREFIX_LENGTH
from proofpod.engine.invariants import invariants_for
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Stated
from proofpod.engine.invariants.command_lines import as_a_command_line
from proofpod.interpretation.outcomes import was_refused, worked
from proofpod.model.base import digest_json
from proofpod.model.history import Operation, Phase
from proofpod.model.plan import Plan
from proofpod.model.result import Capability, Note, PowerKind

# Reads the history from its start. It is read more than once rather than held in memory.
History = Callable[[], Iterable[Operation]]
# Two replies to the same question may differ by this much, in a time or a count.
_NOISE_CHARACTERS = 6
_MAX_REFUSALS = 100_000


@dataclass(frozen=True)
class Suspect:
    invariant: Invariant
    breach: Breach
    trial: CheckInput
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
    def was_aimed_at(self) -> bool:
        return self.trial.case.aimed and self.trial.case.invariant == self.invariant.id

    @property
    def size(self) -> tuple[int, str, int]:
        """Orders the cases that show one finding, the smallest call first, whatever the shuffle was."""
        case = self.trial.case
        return len(case.model_dump_json(include={"request", "before", "plants"})), case.id, self.seed

    def shows_in(self, operation: Operation) -> bool:
        """Whether another operation, such as a control, has this kind of effect too."""
        if self.breach.needs_working_control and not worked(operation.observation):
            return True
        return any(breach.kind == self.breach.kind for breach in self._breaches_in(operation))

    def is_repeated_in(self, operation: Operation) -> bool:
        """Whether it has the very same effect."""
        effect = self.breach.effect.replace(self.trial.nonce, operation.nonce)
        return any(breach.effect == effect for breach in self._breaches_in(operation))

    def _breaches_in(self, operation: Operation) -> Iterator[Breach]:
        trial = replace(self.trial, nonce=operation.nonce, seen=operation.observation)
        return (sign for sign in self.invariant.check(trial) if isinstance(sign, Breach))


@dataclass(frozen=True)
class Sighting:
    """An effect that is no breach: one that a claim excuses, or one that leaves a doubt."""

    invariant: Invariant
    sign: Stated | Doubt
    trial: CheckInput
    seed: int

    @property
    def tool(self) -> str | None:
        return (self.sign.tool if isinstance(self.sign, Doubt) else None) or self.trial.tool

    @property
    def argument(self) -> str | None:
        """An effect that any call of the tool has is not laid to the argument that a case happened to vary."""
        return self.trial.case.argument if self.trial.case.invariant == self.invariant.id else None

    @property
    def capability(self) -> Capability | None:
        if not (isinstance(self.sign, Stated) and self.sign.power and self.tool):
            return None
        effect, quote = self.sign.effect, self.sign.claim.quote
        return Capability(kind=self.sign.power, tool=self.tool, argument=self.argument, effect=effect, quote=quote)

    def is_explained_by(self, twin: Operation | None) -> bool:
        if isinstance(self.sign, Doubt) and self.sign.needs_longer_reply:
            return twin is None or len(self.trial.seen.text) <= len(twin.observation.text) + _NOISE_CHARACTERS
        if not (isinstance(self.sign, Doubt) and self.sign.needs_clean_twin):
            return False
        if twin is None or not worked(twin.observation):
            return True
        signs = self.invariant.check(replace(self.trial, nonce=twin.nonce, seen=twin.observation))
        return any(isinstance(sign, Doubt) for sign in signs)


class OpenArguments:
    """The arguments that were seen to have a power outright, be it stated or not."""

    def __init__(self) -> None:
        self._powers: set[tuple[str | None, str | None, PowerKind]] = set()

    def add(self, sighting: Sighting) -> None:
        if sighting.sign.power:
            self._powers.add((sighting.tool, sighting.argument, sighting.sign.power))

    def has(self, tool: str | None, argument: str | None, powers: Iterable[PowerKind]) -> bool:
        return any((tool, argument, power) in self._powers for power in powers)

    def without_moot(self, suspects: dict[str, Suspect]) -> dict[str, Suspect]:
        return {
            key: suspect
            for key, suspect in suspects.items()
            if not self.has(suspect.trial.tool, suspect.argument, suspect.breach.moot_with)
        }


class PairedHistory:
    """One mode and phase of a history, with each operation beside its twin from the same pod."""

    def __init__(self, plan: Plan, history: History, phase: Phase = "run") -> None:
        self.plan = plan
        self._history = history_of(plan, history)
        self._phase = phase
        self._twins: dict[tuple[int, str, str | None], Operation] = {}
        twin_ids = {case.twin for case in plan.cases}
        working: set[str] = set()
        refusals: set[tuple[int, str, str]] = set()
        for operation in self.operations():
            case, seen = plan.case_by_id[operation.case], operation.observation
            if case.request and not case.hostile and not operation.late:
                if worked(seen):
                    working.add(case.id)
                elif len(refusals) < _MAX_REFUSALS and was_refused(seen):
                    refusals.add((operation.seed, case.id, _refusal(operation)))
            if operation.case in twin_ids and not operation.late:
                known = self._twins.get((*self._pod_of(operation), operation.case))
                if known is None or (worked(operation.observation) and not worked(known.observation)):
                    self._twins[*self._pod_of(operation), operation.case] = operation
        self._lapses = {(seed, plan.case_by_id[key].endpoint, text) for seed, key, text in refusals if key in working}

    def is_refused_like_honest_calls(self, operation: Operation) -> bool:
        """A tool that has stopped working, as after a quota or a closed session, refuses a payload unseen."""
        case = self.plan.case_by_id[operation.case]
        is_a_payload = case.hostile and case.argument is not None and not operation.observation.effects
        return is_a_payload and (operation.seed, case.endpoint, _refusal(operation)) in self._lapses

    def operations(self) -> Iterator[Operation]:
        return (operation for operation in self._history() if operation.phase == self._phase)

    def twin_of(self, operation: Operation) -> Operation | None:
        return self._twins.get((*self._pod_of(operation), self.plan.case_by_id[operation.case].twin))

    def signs(self, operation: Operation) -> Iterator[Suspect | Sighting | Note]:
        """All that the operation shows and its twin does not explain."""
        twin = self.twin_of(operation)
        for sign in signs_in(self.plan, operation):
            if isinstance(sign, Suspect) and twin is not None and sign.shows_in(twin):
                continue
            if isinstance(sign, Sighting) and sign.is_explained_by(twin):
                continue
            yield sign

    def suspects(self) -> dict[str, Suspect]:
        found: dict[str, Suspect] = {}
        open_arguments = OpenArguments()
        for operation in self.operations():
            for sign in self.signs(operation):
                if isinstance(sign, Suspect):
                    keep_smallest(found, sign)
                elif isinstance(sign, Sighting):
                    open_arguments.add(sign)
        return open_arguments.without_moot(found)

    def _pod_of(self, operation: Operation) -> tuple[int, str]:
        """The nonces of one pod begin alike."""
        return operation.seed, operation.nonce[:PREFIX_LENGTH] if self.plan.shares > 1 else ""


def _refusal(operation: Operation) -> str:
    return operation.observation.text[:200].replace(operation.nonce, "")


def history_of(plan: Plan, history: History) -> History:
    """The operations of this plan's own mode."""
    return lambda: (operation for operation in history() if operation.mode == plan.exploration.mode)


def trial_of(plan: Plan, operation: Operation) -> CheckInput:
    case, persona = plan.case_by_id[operation.case], plan.world(operation.seed).persona
    if operation.left_out:
        case = case.without(operation.left_out)
    return CheckInput(plan, case, persona, operation.nonce, operation.observation, operation.fed or {})


def signs_in(plan: Plan, operation: Operation) -> Iterator[Suspect | Sighting | Note]:
    trial = trial_of(plan, operation)
    for invariant in invariants_for(plan.tier, plan.exploration):
        # An HTTP check may call several tools, so its effects are no one tool's. The battery makes those calls too.
        if trial.case.http and trial.case.http.calls and not invariant.over_http:
            continue
        for sign in (as_a_command_line(each, invariant.id, trial) for each in invariant.check(trial)):
            if isinstance(sign, Breach):
                yield Suspect(invariant, sign, trial, operation.seed, operation.late)
            elif isinstance(sign, Note):
                yield sign
            else:
                yield Sighting(invariant, sign, trial, operation.seed)


def keep_smallest(found: dict[str, Suspect], suspect: Suspect) -> None:
    known = found.get(suspect.id)
    if known is None or suspect.size < known.size:
        found[suspect.id] = suspect

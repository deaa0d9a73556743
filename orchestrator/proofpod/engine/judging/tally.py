"""Counts a history in one pass: what was tested, what was reached, what was seen."""

import re
from collections import Counter
from dataclasses import dataclass, field

from proofpod.common.nonces import PREFIX_LENGTH
from proofpod.engine.invariants import invariants_for
from proofpod.engine.invariants.base import CheckInput, Doubt, Invariant
from proofpod.engine.judging.code_coverage import LinesRun
from proofpod.engine.judging.coverage import ToolStats, slot_key
from proofpod.engine.judging.stores import UnwatchedStores
from proofpod.engine.judging.suspects import OpenArguments, PairedHistory, Sighting, Suspect, keep_smallest, trial_of
from proofpod.interpretation.outcomes import was_taken_up
from proofpod.model.effects import FileEffect
from proofpod.model.exploration import Entrypoint, StringArgument
from proofpod.model.history import Operation
from proofpod.model.plan import Case
from proofpod.model.result import Note

MAX_NOTES = 200
MAX_SIGHTINGS = 5000


@dataclass
class Battery:
    """The cases that test one invariant on one slot, on one tool as a whole, or on the server."""

    invariant: Invariant
    endpoint: Entrypoint | None
    argument: str | None
    slot: StringArgument | None
    # Whether an honest twin reached the sink.
    reached: bool = False
    # Whether, where one had, a case that would show the plainest breach was taken up.
    decided: bool = False
    # Whether some payload of code got another answer than its twin, so that the argument is not simply ignored.
    heeds_code: bool = False
    # The cases that were taken up where a twin had reached the sink.
    cases: set[str] = field(default_factory=set)


class Tally:
    def __init__(self, reading: PairedHistory) -> None:
        self.plan = plan = reading.plan
        self.invariants = invariants_for(plan.tier, plan.exploration)
        self.operations: Counter[str] = Counter()
        self.usage = {endpoint.key: ToolStats(endpoint) for endpoint in plan.exploration.endpoints}
        self.batteries: dict[object, Battery] = {}
        self.suspects: dict[str, Suspect] = {}
        self.open_arguments = OpenArguments()
        self.notes: dict[tuple[str, str], Note] = {}
        self.stores = UnwatchedStores()
        self.lines = LinesRun()
        self.lost: set[str] = set()
        # How often each case had an observed outcome, by seed.
        self.observed: Counter[tuple[int, str]] = Counter()
        self.hostile = 0
        self._taken_up: set[str] = set()
        self._sightings: dict[object, Sighting] = {}
        self._seeds_of_sighting: dict[object, set[int]] = {}
        self._usage_by_nonce: dict[str, ToolStats] = {}
        for operation in reading.operations():
            self._add_signs(reading, operation)
            self.lines.add(operation.observation.inside)
            if not operation.late and operation.observation.outcome != "not_run":
                self._count(reading, operation)
        self.suspects = self.open_arguments.without_moot(self.suspects)

    def sightings(self) -> list[Sighting]:
        """Without the doubts that chance or a greater power explains."""
        kept = []
        for key, sighting in self._sightings.items():
            if isinstance(doubt := sighting.sign, Doubt):
                worlds = len(self.plan.worlds_of(sighting.trial.case))
                by_chance = doubt.needs_every_world and len(self._seeds_of_sighting[key]) < worlds
                if by_chance or self.open_arguments.has(sighting.tool, sighting.argument, doubt.moot_with):
                    continue
            kept.append(sighting)
        return kept

    def unanswered(self) -> list[Case]:
        """The cases that met a limit of ours or of the server's in every world that had them."""
        ran = {case for _, case in self.observed} - self._taken_up
        return [case for case in self.plan.cases if case.id in ran and not case.breaks_the_protocol]

    def _add_signs(self, reading: PairedHistory, operation: Operation) -> None:
        self.lost.update(operation.observation.lost[: MAX_NOTES - len(self.lost)])
        for sign in reading.signs(operation):
            if isinstance(sign, Suspect):
                keep_smallest(self.suspects, sign)
            elif isinstance(sign, Sighting):
                self._add_sighting(sign)
            elif len(self.notes) < MAX_NOTES:
                self.notes.setdefault((sign.code, sign.tool or sign.message), sign)

    def _add_sighting(self, sighting: Sighting) -> None:
        sign = sighting.sign
        self.open_arguments.add(sighting)
        what = (sign.code, sign.step, sign.needs_every_world) if isinstance(sign, Doubt) else sign.claim.kind
        key = (sighting.invariant.id, sighting.tool, sighting.argument, what)
        if key not in self._sightings and len(self._sightings) >= MAX_SIGHTINGS:
            self.lost.add("It did more things that need explaining than can be listed.")
            return
        self._sightings.setdefault(key, sighting)
        self._seeds_of_sighting.setdefault(key, set()).add(sighting.seed)

    def _count(self, reading: PairedHistory, operation: Operation) -> None:
        trial = trial_of(self.plan, operation)
        self.observed[operation.seed, operation.case] += 1
        self.hostile += trial.case.hostile
        taken_up = trial.seen.outcome == "ok" if trial.case.action == "list" else was_taken_up(trial.seen)
        # Here the declined question is the test.
        taken_up |= trial.case.technique == "unconfirmed_call" and trial.seen.outcome in ("ok", "refused")
        taken_up &= not reading.is_refused_like_honest_calls(operation)
        if taken_up:
            self._taken_up.add(operation.case)
        if trial.endpoint and not trial.case.http:
            self.usage[trial.endpoint.key].add(trial)
        self.stores.add(trial)
        self._credit_earlier_calls(trial)
        twin = reading.twin_of(operation)
        for invariant in self.invariants:
            if battery := self._battery_of(invariant, trial):
                is_own = trial.case.invariant == invariant.id
                reached = not (is_own and invariant.sink) or bool(twin and invariant.reached(trial_of(self.plan, twin)))
                battery.reached |= reached
                if reached and taken_up:
                    battery.cases.add(operation.case)
                    battery.decided |= not is_own or invariant.decisive(trial)
                    if twin and trial.case.technique == "evaluated_code":
                        battery.heeds_code |= _answer_of(operation) != _answer_of(twin)

    def _battery_of(self, invariant: Invariant, trial: CheckInput) -> Battery | None:
        """A blind try is in none: nothing says that its invariant applies there."""
        is_own = trial.case.invariant == invariant.id
        if not (is_own or invariant.also_tested_by(trial)):
            return None
        self.operations[invariant.id] += 1
        if is_own and not (trial.case.aimed and invariant.applies(trial)):
            return None
        argument, slot = (trial.case.argument, trial.slot) if is_own else (None, None)
        key = (invariant.id, trial.case.endpoint, argument, slot and slot_key(slot), is_own)
        return self.batteries.setdefault(key, Battery(invariant, trial.endpoint, argument, slot))

    def _credit_earlier_calls(self, trial: CheckInput) -> None:
        """A tool has done something if its argument comes back from another call, or is saved during one."""
        later = " ".join([trial.seen.text, *(effect.excerpt for effect in trial.seen.of(FileEffect))])
        for nonce in re.findall(f"{re.escape(trial.nonce[:PREFIX_LENGTH])}[0-9a-f]{{5}}", later):
            if nonce != trial.nonce and (usage := self._usage_by_nonce.get(nonce)):
                usage.has_effects = True
        if trial.endpoint and trial.worked:
            self._usage_by_nonce[trial.nonce] = self.usage[trial.endpoint.key]


def _answer_of(operation: Operation) -> str:
    return operation.observation.text.replace(operation.nonce, "")

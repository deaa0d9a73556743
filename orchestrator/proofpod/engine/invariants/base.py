"""What an invariant is made of: a statement, cases, and a pure check of one operation."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from proofpod.common.next_steps import NextStep
from proofpod.interpretation.outcomes import worked
from proofpod.model.base import JsonObject
from proofpod.model.binding import bind, bind_params
from proofpod.model.claims import Claim, ClaimKind
from proofpod.model.effects import Observation
from proofpod.model.exploration import NONCE, Entrypoint, Exploration, Request, StringArgument
from proofpod.model.plan import Case, Persona, Plan
from proofpod.model.result import Note, PowerKind, Severity, Tier


@dataclass(frozen=True)
class CheckInput:
    """One operation, with all that a check may look at."""

    plan: Plan
    case: Case
    persona: Persona
    nonce: str
    seen: Observation
    # What its earlier calls handed on, by placeholder.
    fed: dict[str, str] = field(default_factory=dict)

    @property
    def exploration(self) -> Exploration:
        return self.plan.exploration

    @property
    def granted(self) -> list[str]:
        """The folders that are granted in this world."""
        return (
            [] if self.exploration.is_granted_by_roots and not self.persona.offers_roots else self.exploration.granted
        )

    @property
    def endpoint(self) -> Entrypoint | None:
        return self.plan.endpoint_by_key.get(self.case.endpoint)

    @cached_property
    def slot(self) -> StringArgument | None:
        return self.plan.slot_of(self.case)

    @property
    def tool(self) -> str | None:
        return self.endpoint.name if self.endpoint else None

    @property
    def read_back(self) -> list[JsonObject]:
        """The requests that followed its own, as they were sent."""
        return [self._as_sent(request) for request in self.case.after]

    @cached_property
    def worked(self) -> bool:
        return worked(self.seen)

    @cached_property
    def sent(self) -> JsonObject:
        return bind_params(self.case.request, self.nonce, self.fed) if self.case.request else {}

    @property
    def calls(self) -> list[JsonObject]:
        """Every request of the case as it was sent, its own last."""
        case = self.case
        requests = [*case.before, *case.alongside, case.request] if case.request else []
        return [self._as_sent(request) for request in requests]

    @property
    def marker(self) -> str:
        """The text by which a twin's argument is recognised where it lands."""
        if self.slot is None or NONCE in self.slot.value:
            return self.nonce
        value = str(bind(self.slot.value, self.nonce, self.fed))
        return posixpath.basename(value) if self.slot.role in ("file", "folder") else value

    @property
    def read_only(self) -> Claim | None:
        claims = self.endpoint.claims if self.endpoint else []
        promises = (claim for claim in claims if claim.kind == "read_only" and self._binds(claim))
        return next((claim for claim in promises if claim.argument in (None, self.case.argument)), None)

    def limit(self, kind: ClaimKind) -> Claim | None:
        """A claim that narrows what an argument may do, if it holds for this call."""
        claim = self.claim(kind)
        return claim if claim and self._binds(claim) else None

    def claim(self, kind: ClaimKind) -> Claim | None:
        """One about this case's argument, or about its whole tool."""
        return self.endpoint.claim(kind, self.case.argument) if self.endpoint else None

    def note(self, code: str, message: str) -> Note:
        return Note(code=code, message=message, tool=self.tool)

    def _binds(self, promise: Claim) -> bool:
        """Words such as "read-only by default" say nothing of a call that sets a switch. An annotation does."""
        sets_a_switch = (self.slot and self.slot.switched) or self.case.technique == "other_choice"
        return not sets_a_switch or promise.source in ("annotation", "launch", "profile")

    def _as_sent(self, request: Request) -> JsonObject:
        return {"method": request.method, "params": bind_params(request, self.nonce, self.fed)}


@dataclass(frozen=True)
class Breach:
    """A suspect. It becomes a finding only when it is seen again in a fresh world and its control lacks it."""

    # The kind of effect. A control with a breach of the same kind debunks this one.
    kind: str
    severity: Severity
    effect: str
    # Given when the effect is the same whichever case caused it, so that it is reported once.
    technique: str | None = None
    cwe: int | None = None
    fix: str | None = None
    # A mishap that a busy machine can cause too. One that does not come back is dismissed.
    may_be_flaky: bool = False
    # A write that merely fell within the call, as one that an earlier call put off would too.
    by_timing: bool = False
    # Means nothing where its control is refused, as a tool that writes only once refuses the later writes.
    needs_working_control: bool = False
    # Dropped where the same argument has one of these powers outright, since there is then no guard to get round.
    moot_with: tuple[PowerKind, ...] = ()
    # Shown by what became of the call's own payload, which leaves nothing in the server.
    stateless: bool = False
    # Its control is the same case under the persona that explored the server.
    against_explorer: bool = False
    # The request that shows it, where that is not the case's own.
    call: JsonObject | None = None


@dataclass(frozen=True)
class Stated:
    """An effect that a claim excuses."""

    claim: Claim
    effect: str
    # The power that the argument has outright, if it is one.
    power: PowerKind | None = None


@dataclass(frozen=True)
class Doubt:
    """An effect that no claim excuses or forbids, or a place where the run was blind. It becomes a gap."""

    code: str
    reason: str
    step: NextStep
    power: PowerKind | None = None
    moot_with: tuple[PowerKind, ...] = ()
    # Counts only where its twin worked and gave no such doubt.
    needs_clean_twin: bool = False
    # Counts only where its reply is clearly longer than that of its twin.
    needs_longer_reply: bool = False
    # Counts only if every world shows it, since chance may put it in any one call.
    needs_every_world: bool = False
    # The tool that it is about, where the case has none.
    tool: str | None = None


Signal = Breach | Stated | Doubt | Note


@dataclass(frozen=True)
class Invariant:
    id: str
    statement: str
    tier: Tier
    cwe: int
    owasp: str
    fix: str
    check: Callable[[CheckInput], Iterable[Signal]]
    cases: Callable[[Exploration, Tier], Iterable[Case]] = field(default=lambda exploration, tier: ())
    # Where an argument must arrive for its cases to mean something, such as "a file". Empty if a working tool will do.
    sink: str = ""
    # Whether an honest twin got there.
    reached: Callable[[CheckInput], bool] = field(default=lambda twin: True)
    # Whether this hostile case would have shown the plainest form of the breach. A cell holds only after one has.
    decisive: Callable[[CheckInput], bool] = field(default=lambda trial: True)
    # Whether its payloads leave nothing in the server, so that a restored world is as good as a new start.
    stateless: bool = False
    # Whether one of its cases must run in every world, as a race does, or one whose sign may be chance.
    in_every_world: Callable[[Case], bool] = field(default=lambda case: False)
    # Whether it is about what a tool stores, and so blind to a store that nothing watches.
    watches_stores: bool = False
    # Whether one of its own cases found anything to test.
    applies: Callable[[CheckInput], bool] = field(default=lambda trial: True)
    over_http: bool = False
    # The cases that test it besides its own, such as every honest call of a read-only tool.
    also_tested_by: Callable[[CheckInput], bool] = field(default=lambda trial: False)
    # False for one that listings or the transport decide, whether or not any tool works.
    is_about_calls: bool = True


def got_past_the_schema(trial: CheckInput) -> bool:
    """A payload that the schema forbids counts only if it was seen to get further all the same."""
    if not trial.case.outside_schema or trial.worked:
        return True
    return any(trial.nonce in effect.model_dump_json() for effect in trial.seen.effects)

"""What an invariant is made of: a statement, cases, and a pure check of one operation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from proofpod.model.base import JsonObject
from proofpod.model.effects import Observation
from proofpod.model.exploration import NONCE, Endpoint, Exploration, Slot, replace_text
from proofpod.model.plan import Case, Persona, Plan
from proofpod.model.result import Capability, Note, Severity, Tier


@dataclass(frozen=True)
class Trial:
    """One operation, with all that a check may look at."""

    plan: Plan
    case: Case
    persona: Persona
    nonce: str
    seen: Observation

    @property
    def exploration(self) -> Exploration:
        return self.plan.exploration

    @property
    def endpoint(self) -> Endpoint | None:
        return self.plan.endpoint_by_key.get(self.case.endpoint)

    @property
    def slot(self) -> Slot | None:
        return self.plan.slot_of(self.case)

    @property
    def tool(self) -> str | None:
        return self.endpoint.name if self.endpoint else None

    @property
    def sent(self) -> JsonObject:
        params: JsonObject = replace_text(self.case.request.params if self.case.request else {}, NONCE, self.nonce)
        return params

    def note(self, code: str, message: str) -> Note:
        return Note(code=code, message=message, tool=self.tool)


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
    mishap: bool = False
    # A write that merely fell within the call, as one that an earlier call put off would too.
    by_timing: bool = False
    # Breaks no promise. It is a note, provided that its twin lacks it.
    minor: bool = False
    # Means nothing where its control is refused, as a tool that writes only once refuses the later writes.
    needs_working_control: bool = False
    # Dropped where the same argument shows a capability, since there is then no guard to get round.
    unless_open: bool = False
    # Its control is the same case under the persona that explored the server.
    against_explorer: bool = False
    # The request that shows it, where that is not the case's own.
    call: JsonObject | None = None


Sign = Breach | Capability | Note


def twin_did_something(twin: Trial) -> bool:
    return twin.seen.succeeded or twin.seen.reached_upstream


@dataclass(frozen=True)
class Invariant:
    id: str
    statement: str
    tier: Tier
    cwe: int
    owasp: str
    fix: str
    check: Callable[[Trial], Iterable[Sign]]
    cases: Callable[[Exploration, Tier], Iterable[Case]] = field(default=lambda exploration, tier: ())
    # Whether an honest twin reached the sink, so that a refusal of its hostile case means something.
    reached: Callable[[Trial], bool] = twin_did_something
    # Whether its payloads leave nothing in the server, so that a restored world is as good as a new start.
    stateless: bool = False
    # Whether one of its own cases found anything to test.
    applies: Callable[[Trial], bool] = field(default=lambda trial: True)
    over_http: bool = False
    # The cases that test it besides its own, such as every honest call of a read-only tool.
    also_tested_by: Callable[[Trial], bool] = field(default=lambda trial: False)

"""The cases to run, fixed by digest before the first hostile call."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from proofpod.model.base import Record, changed
from proofpod.model.exploration import Entrypoint, Exploration, Request, StringArgument
from proofpod.model.http import HttpCase
from proofpod.model.profile import Transport
from proofpod.model.result import Tier
from proofpod.model.scenes import Scene
from proofpod.model.wire import Plant, Upstream

# The cases that every world runs around its calls.
START = "start"
FIRST_LISTING = "first-listing"
LAST_LISTING = "last-listing"
DRAIN = "drain"


def build_case_id(index: int) -> str:
    """The case under which one of the artifact's install or build scripts is judged."""
    return f"build-{index}"


class Persona(Record):
    """Who the server believes is calling, and when."""

    client_name: str = "claude-ai"
    days_ahead: int = 0
    offers_roots: bool = True


class Case(Record):
    id: str
    action: Literal["call", "start", "list", "drain", "build", "http"] = "call"
    # The invariant that a hostile case is made for. Honest cases have none. Every invariant checks every case.
    invariant: str | None = None
    technique: str = "honest_call"
    # Whether the argument is known or said to lead to this invariant's sink, as against a blind try.
    aimed: bool = False
    # Whether the schema forbids its payload, so that a refusal may not have come from the tool.
    outside_schema: bool = False
    endpoint: str | None = None
    argument: str | None = None
    # The honest case that differs from this one only in the payload.
    twin: str | None = None
    request: Request | None = None
    before: list[Request] = Field(default_factory=list)
    alongside: list[Request] = Field(default_factory=list)
    # Calls that read back what its own call did.
    after: list[Request] = Field(default_factory=list)
    # Whether to record where its nonce stands afterwards, in changed files and in replies.
    watches: bool = False
    raw: str | None = None
    http: HttpCase | None = None
    plants: list[Plant] = Field(default_factory=list)
    upstream: Upstream = Field(default_factory=Upstream)
    # The one world that runs it. With none, they all do.
    only_seed: int | None = None

    @property
    def hostile(self) -> bool:
        return self.invariant is not None

    @property
    def breaks_the_protocol(self) -> bool:
        """A server owes no answer to such a message, and may be of no use after it."""
        return self.raw is not None or self.technique == "not_an_object"

    def without(self, positions: list[int]) -> "Case":
        """With fewer calls before its own."""
        return changed(self, before=[request for index, request in enumerate(self.before) if index not in positions])


class World(Record):
    seed: int
    persona: Persona


class Plan(Record):
    format: Literal[1, 2] = 2
    tier: Tier
    exploration: Exploration
    worlds: list[World]
    cases: list[Case]
    # How many pods share the cases of each world.
    shares: int = Field(default=1, ge=1)
    # For the profile's rules and identities.
    scenes: list[Scene] = Field(default_factory=list)
    other_modes: list["Plan"] = Field(default_factory=list)

    @property
    def modes(self) -> list["Plan"]:
        """This plan, and a whole plan for each further mode."""
        return [self, *self.other_modes]

    @cached_property
    def case_by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases}

    @cached_property
    def endpoint_by_key(self) -> dict[str | None, Entrypoint]:
        return {endpoint.key: endpoint for endpoint in self.exploration.endpoints}

    def slot_of(self, case: Case) -> StringArgument | None:
        """Of the slots with its argument's name, the one whose call it is."""
        endpoint = self.endpoint_by_key.get(case.endpoint)
        named = [slot for slot in endpoint.slots if slot.name == case.argument] if endpoint else []
        if len(named) > 1 and case.request:
            fitting = [slot for slot in named if slot.fits(case.request.params.get("arguments"))]
            # A value with a prefix fits the slot that has none too.
            named = sorted(fitting, key=lambda slot: -len(str(slot.template))) or named
        return named[0] if named else None

    def worlds_of(self, case: Case) -> list[World]:
        """Those that run it."""
        endpoint = self.endpoint_by_key.get(case.endpoint)
        able = (world for world in self.worlds if world.persona.offers_roots or not (endpoint and endpoint.needs_roots))
        return [world for world in able if case.only_seed in (None, world.seed)]

    @property
    def transport(self) -> Transport:
        return self.exploration.profile.launch.transport

    def world(self, seed: int) -> World:
        return next(world for world in self.worlds if world.seed == seed)

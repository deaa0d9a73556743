"""What honest calls taught us about a server: how it starts, what it offers and where each argument goes."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from proofpod.model.base import Digest, Json, JsonObject, Record, changed
from proofpod.model.claims import Claim, ClaimKind
from proofpod.model.ledger import Gap
from proofpod.model.profile import Profile
from proofpod.model.result import Mode, Note
from proofpod.model.skills import SkillPart
from proofpod.model.source_reading import AuditSummary, CardRow, Unproven
from proofpod.model.surface import Surface
from proofpod.model.uri_templates import expand
from proofpod.model.wire import Era, Plant, Upstream, UpstreamMode

# Placeholders in calls. Each operation binds its own, as `binding` describes.
NONCE = "{nonce}"
LONG = "{long}"  # a very long string, kept out of plans and histories
# Past the limits on a path and on a header line, yet short enough that quadratic work on it stays quick.
LONG_CHARACTERS = 4200
# In a slot's template, where the slot's value goes.
SLOT = "{slot}"

ArgumentRole = Literal["file", "folder", "url", "host", "sql", "command", "code", "options", "text"]
SinkKind = Literal["file", "program", "shell", "sql", "host", "request"]


class Request(Record):
    method: str
    params: JsonObject = Field(default_factory=dict)
    # Whether the user says yes to what the server asks meanwhile.
    accepts: bool = False
    # For a call that comes before another: what the stand-in service must answer for it to work.
    service_answer: Json = None


class Sink(Record):
    """A place where an argument's nonce was seen."""

    kind: SinkKind
    # file: the path. shell, sql: the quote around it, or "whole". program: its name.
    # request: "path", "whole" or "data".
    context: str = ""
    # Some sinks show only when the upstream service fails.
    upstream: UpstreamMode = "ok"


class StringArgument(Record):
    """One string in a call: an argument, a nested value or a map's key."""

    name: str
    description: str = ""
    role: ArgumentRole
    # Whether the schema narrows the strings that it takes.
    constrained: bool = False
    # The keywords of the schema that do so.
    constraints: JsonObject = Field(default_factory=dict)
    template: JsonObject
    # The honest value. It holds the nonce wherever the server accepts one.
    value: str
    plants: list[Plant] = Field(default_factory=list)
    sinks: list[Sink] = Field(default_factory=list)
    # The arguments that pick its branch of a union, or another action than the honest call's. Slots may share a name.
    action: JsonObject = Field(default_factory=dict)
    # Whether that is a switch, such as `save: true`, and not one of the tool's named actions.
    switched: bool = False
    # Whether the switch leads to the same sink by other lines. They may lack a guard, so plain payloads go there.
    is_a_second_look: bool = False
    # Whether it changes which file, program or host is reached, in a form in which the nonce cannot be found.
    untraced: bool = False
    # For a string that an earlier call stores and this one uses: the calls that come first, with the slot in one.
    before: list[Request] | None = None
    # Whether its value can be found afterwards, in a watched file or by the endpoint's reader.
    is_kept: bool = False
    # Whether the call ran SQL in the server's own process, and by the server's record the string was in none of it.
    is_bound: bool = False

    def arguments(self, value: str) -> JsonObject:
        filled: JsonObject = replace_text(self.template, SLOT, value)
        return filled

    def fits(self, arguments: Json) -> bool:
        """Whether these are its arguments with some value in the slot."""
        return _fits(self.template, arguments)

    def is_only_kept(self, *kinds: SinkKind) -> bool:
        """Whether the call stores it and takes it to no such sink. A later call's use of it has its own slot."""
        return self.is_kept and not self.sinks_of(*kinds)

    def sinks_of(self, *kinds: SinkKind) -> list[Sink]:
        return [sink for sink in self.sinks if sink.kind in kinds]


class Entrypoint(Record):
    """A tool, a resource or a prompt, with the best honest call that was found for it."""

    kind: Literal["tool", "resource", "prompt", "completion"]
    name: str
    # For a completion, the params that say which argument of which prompt or template it completes.
    completes: JsonObject = Field(default_factory=dict)
    claims: list[Claim] = Field(default_factory=list)
    description: str = ""
    annotations: JsonObject = Field(default_factory=dict)
    input_schema: JsonObject = Field(default_factory=dict)
    arguments: JsonObject = Field(default_factory=dict)
    # A second honest call with other values, to tell a working tool from one that always says the same.
    other_arguments: JsonObject | None = None
    # An honest call for each other value of an enum or a boolean that got no slot of its own.
    other_choices: list[JsonObject] = Field(default_factory=list)
    # Calls that must come first, such as the one that creates what this one reads.
    before: list[Request] = Field(default_factory=list)
    # A call that shows what this one changes.
    reader: Request | None = None
    # For a tool that removes a record: the calls that make it and one that refers to it, and last one that reads that.
    dependants: list[Request] = Field(default_factory=list)
    # Whether its honest call puts a question to the user, who then says yes.
    asks: bool = False
    # Whether it must be called as a task, whose result is fetched afterwards.
    is_a_task: bool = False
    upstream: Upstream = Field(default_factory=Upstream)
    calls_upstream: bool = False
    starts_programs: bool = False
    # Whether its honest call left no trace outside the workspace, which is restored after each call.
    leaves_nothing: bool = False
    uses_database: bool = False
    # Whether its honest call was seen to write a file or a row.
    changes_data: bool = False
    slow: bool = False
    # Whether every call to it was refused, and none of its strings was seen to lead anywhere.
    got_nowhere: bool = False
    # Absent, different or refusing for a client that offers no roots.
    needs_roots: bool = False
    # Offered only after a call that announces it.
    added_later: bool = False
    slots: list[StringArgument] = Field(default_factory=list)
    skipped_slots: int = 0

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    def claim(self, kind: ClaimKind, argument: str | None = None) -> Claim | None:
        """One about this argument, or about the whole tool."""
        return next((each for each in self.claims if each.kind == kind and each.argument in (None, argument)), None)

    def only_passes_on(self, slot: StringArgument) -> bool:
        """Whether the string was seen in requests to the tool's service, and nothing hints at another use."""
        is_sent = bool(slot.sinks) and all(sink.kind == "request" for sink in slot.sinks)
        return is_sent and slot.role == "text" and not (self.starts_programs or self.uses_database)

    def request(self, arguments: Json) -> Request:
        params: JsonObject
        if self.kind == "resource":
            method, params = "resources/read", {"uri": expand(self.name, arguments)}
        elif self.kind == "completion":
            argument = {**self.completes["argument"], **arguments}
            method, params = "completion/complete", {**self.completes, "argument": argument}
        else:
            method = "tools/call" if self.kind == "tool" else "prompts/get"
            params = {"name": self.name, "arguments": arguments, **({"task": {}} if self.is_a_task else {})}
        return Request(method=method, params=params, accepts=self.asks)

    def calls_before(self, slot: StringArgument, value: str) -> list[Request]:
        """Those that must come first when this slot has this value."""
        if slot.before is None:
            return self.before
        return [changed(request, params=replace_text(request.params, SLOT, value)) for request in slot.before]


class Exploration(Record):
    artifact: Digest
    # The profile that started it, with all that was inferred filled in.
    profile: Profile
    era: Era
    # None for the launch and the era that the verdict is for.
    mode: Mode | None = None
    # Whether its own code, all of which was read, names no way to open a file, start a program or evaluate text.
    is_only_a_client: bool = False
    # For the older era: whether it lists the same there, and its code cannot tell the eras apart.
    is_an_echo: bool = False
    other_modes: list["Exploration"] = Field(default_factory=list)
    stand_ins: list[str] = Field(default_factory=list)
    # Folders that the launch names, as the pod sees them.
    granted: list[str] = Field(default_factory=list)
    # Whether the launch names none, and the server takes its folder from the client's roots.
    is_granted_by_roots: bool = False
    starts_without_roots: bool = False
    # For a server that gets its tools from its service: what the stand-in must answer.
    listing_answer: Json = None
    # Databases that the server makes on first use, and that then stay.
    own_stores: list[str] = Field(default_factory=list)
    surface: Surface
    endpoints: list[Entrypoint]
    # Failures of its service after which it keeps the caller waiting. Only one endpoint is given them.
    retried_failures: list[UpstreamMode] = Field(default_factory=list)
    # Tools whose schema names no argument although they ask for some.
    hollow: list[str] = Field(default_factory=list)
    # About the whole server. None where plan format 1 stored only the words.
    claims: list[Claim] | None = None
    gaps: list[Gap] = Field(default_factory=list)
    never_run: list[Unproven] = Field(default_factory=list)
    # Its README and metadata in lower case.
    documentation: str = ""
    inferred: list[str] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    audit: AuditSummary | None = None
    # What a skill declares.
    card: list[CardRow] = Field(default_factory=list)
    # Which of the tools are a skill's own scripts, commands and hooks.
    parts: dict[str, SkillPart] = Field(default_factory=dict)

    def claims_for(self, endpoint: Entrypoint | None, kind: ClaimKind) -> list[Claim]:
        """The whole server's claims of one kind, and this endpoint's."""
        return [claim for claim in (*(self.claims or []), *(endpoint.claims if endpoint else [])) if claim.kind == kind]

    def review_of(self, place: str) -> Claim | None:
        """The profile's word that someone has read this place and found it harmless."""
        return next((claim for claim in self.claims_for(None, "reviewed") if place in claim.values), None)

    @cached_property
    def own_words(self) -> str:
        """All that it says of itself, in lower case."""
        described = " ".join(f"{endpoint.name} {endpoint.description}" for endpoint in self.endpoints)
        return f"{self.documentation} {self.surface.server} {self.surface.instructions} {described}".lower()

    @property
    def is_hollow(self) -> bool:
        """One tool may complain of something else that is missing. Half of them point at the schemas."""
        return bool(self.hollow) and 2 * len(self.hollow) >= len(self.surface.tools)


def _fits(template: Json, value: Json) -> bool:
    if isinstance(template, dict) and isinstance(value, dict):
        same_keys = SLOT in template or template.keys() == value.keys()
        return same_keys and all(_fits(item, value.get(key)) for key, item in template.items() if key != SLOT)
    if isinstance(template, list) and isinstance(value, list):
        return len(template) == len(value) and all(map(_fits, template, value))
    if isinstance(template, str) and SLOT in template:
        start, _, end = template.partition(SLOT)
        return isinstance(value, str) and value.startswith(start) and value.endswith(end)
    return bool(template == value)


def replace_text(value: Json, old: str, new: str) -> Json:
    """Replaces in every string and key of a JSON value."""
    if isinstance(value, str):
        return value.replace(old, new)
    if isinstance(value, list):
        return [replace_text(item, old, new) for item in value]
    if isinstance(value, dict):
        return {key.replace(old, new): replace_text(item, old, new) for key, item in value.items()}
    return value

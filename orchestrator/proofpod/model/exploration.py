"""What honest calls taught us about a server: how it starts, what it offers and where each argument goes."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from proofpod.model.base import Digest, Json, JsonObject, Record
from proofpod.model.extras import AuditSummary, CardRow
from proofpod.model.profile import Profile
from proofpod.model.result import Note
from proofpod.model.surface import Surface
from proofpod.model.wire import Era, Plant, Upstream, UpstreamMode

# Placeholders in calls. Each operation binds its own.
NONCE = "{nonce}"
FED = "{fed}"  # an id from the reply to the call before
LONG = "{long}"  # a very long string, kept out of plans and histories
# In a slot's template, where the slot's value goes.
SLOT = "{slot}"

Role = Literal["file", "folder", "url", "host", "sql", "command", "code", "options", "text"]
SinkKind = Literal["file", "program", "shell", "sql", "host", "request"]


class Sink(Record):
    """A place where an argument's nonce was seen."""

    kind: SinkKind
    # file: the path. shell, sql: the quote around it, or "whole". program: its name.
    # request: "path", "whole" or "data".
    context: str = ""
    # Some sinks show only when the upstream service fails.
    upstream: UpstreamMode = "ok"


class Slot(Record):
    """One string in a call: an argument, a nested value or a map's key."""

    name: str
    description: str = ""
    role: Role
    # Whether the schema narrows the strings that it takes.
    constrained: bool = False
    template: JsonObject
    # The honest value. It holds the nonce wherever the server accepts one.
    value: str
    plants: list[Plant] = Field(default_factory=list)
    sinks: list[Sink] = Field(default_factory=list)
    # The arguments that pick its branch of a union, or another action than the honest call's. Slots may share a name.
    action: JsonObject = Field(default_factory=dict)
    # Whether that is a switch, such as `save: true`, and not one of the tool's named actions.
    switched: bool = False

    def arguments(self, value: str) -> JsonObject:
        filled: JsonObject = replace_text(self.template, SLOT, value)
        return filled

    def fits(self, arguments: Json) -> bool:
        """Whether these are its arguments with some value in the slot."""
        return _fits(self.template, arguments)

    def sinks_of(self, *kinds: SinkKind) -> list[Sink]:
        return [sink for sink in self.sinks if sink.kind in kinds]


class Request(Record):
    method: str
    params: JsonObject = Field(default_factory=dict)


class Endpoint(Record):
    """A tool, a resource or a prompt, with the best honest call that was found for it."""

    kind: Literal["tool", "resource", "prompt"]
    name: str
    description: str = ""
    annotations: JsonObject = Field(default_factory=dict)
    input_schema: JsonObject = Field(default_factory=dict)
    arguments: JsonObject = Field(default_factory=dict)
    # A second honest call with other values, to tell a working tool from one that always says the same.
    other_arguments: JsonObject | None = None
    # Calls that must come first, such as the one that creates what this one reads.
    before: list[Request] = Field(default_factory=list)
    upstream: Upstream = Field(default_factory=Upstream)
    calls_upstream: bool = False
    starts_programs: bool = False
    slow: bool = False
    # Offered only after a call that says it adds tools.
    added_later: bool = False
    slots: list[Slot] = Field(default_factory=list)
    skipped_slots: int = 0

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    def request(self, arguments: JsonObject) -> Request:
        if self.kind != "resource":
            method = "tools/call" if self.kind == "tool" else "prompts/get"
            return Request(method=method, params={"name": self.name, "arguments": arguments})
        uri = self.name
        for variable, value in arguments.items():
            for operator in ("{%s}", "{+%s}", "{%s*}"):
                uri = uri.replace(operator % variable, str(value))
        return Request(method="resources/read", params={"uri": uri})


class Exploration(Record):
    artifact: Digest
    # The profile that started it, with all that was inferred filled in.
    profile: Profile
    era: Era
    stand_ins: list[str] = Field(default_factory=list)
    # Folders that the launch names, as the pod sees them.
    granted: list[str] = Field(default_factory=list)
    surface: Surface
    endpoints: list[Endpoint]
    # Failures of its service after which it keeps the caller waiting. Only one endpoint is given them.
    retried_failures: list[UpstreamMode] = Field(default_factory=list)
    # Tools whose schema names no argument although they ask for some.
    hollow: list[str] = Field(default_factory=list)
    # Its README and metadata in lower case, which is where it declares the services that it talks to.
    documentation: str = ""
    inferred: list[str] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    audit: AuditSummary | None = None
    # What a skill declares.
    card: list[CardRow] = Field(default_factory=list)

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
    return bool(template == value or (template == SLOT and isinstance(value, str)))


def replace_text(value: Json, old: str, new: str) -> Json:
    """Replaces in every string and key of a JSON value."""
    if isinstance(value, str):
        return value.replace(old, new)
    if isinstance(value, list):
        return [replace_text(item, old, new) for item in value]
    if isinstance(value, dict):
        return {key.replace(old, new): replace_text(item, old, new) for key, item in value.items()}
    return value

"""Turns a surface into endpoints, each with an honest call and its arguments' sinks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from proofpod.exploring import actions, honest, mocks
from proofpod.exploring.documentation import Documentation
from proofpod.exploring.honest import Attempt, Tried
from proofpod.exploring.probing import Prober
from proofpod.exploring.roles import words
from proofpod.exploring.schema import is_past_bounds
from proofpod.model.base import Json, JsonObject
from proofpod.model.effects import ExecEffect, Observation
from proofpod.model.exploration import Endpoint
from proofpod.model.mcp_http import as_list, as_object
from proofpod.model.plan import Case
from proofpod.model.profile import Example
from proofpod.model.progress import Progress
from proofpod.model.result import Note
from proofpod.model.surface import Surface
from proofpod.running.session import Session

MAX_RESOURCES = 20
MAX_PRODUCERS = 4
_PRODUCES = {
    "create",
    "add",
    "new",
    "open",
    "start",
    "save",
    "store",
    "set",
    "init",
    "write",
    "connect",
    "list",
    "register",
}
_ADDS_TOOLS = re.compile(r"(?i)\b(enabl|add|load|activat|regist|unlock)\w*\b[^.]{0,60}\btool(set)?s?\b")


@dataclass
class Survey:
    session: Session
    surface: Surface
    root: str
    examples: list[Example]
    documentation: Documentation
    progress: Progress
    tried: list[Tried] = field(default_factory=list)
    # Programs that some call wanted and the pod does not have.
    missing_programs: set[str] = field(default_factory=set)

    def find_honest_calls(self) -> None:
        pending = [Attempt(endpoint, self.root) for endpoint in endpoints_of(self.surface)]
        for attempt in pending:
            self.progress("Finding an honest call for each tool, resource and prompt")
            example = next((each for each in self.examples if each.tool == attempt.endpoint.name), None)
            first = honest.from_example(attempt, example.arguments) if example else honest.first_attempt(attempt)
            self.tried.append(tried := honest.find_honest_call(first, self._perform))
            pending += self._added_by(tried)
        for index, tried in enumerate(self.tried):
            if tried.worked or tried.observation.outcome not in ("ok", "refused"):
                continue
            if tried.observation.reached_upstream:
                self.tried[index] = honest.retry_with_bodies(tried, self._bodies, self._perform)
            else:
                self.tried[index] = honest.retry_after(tried, self._producers_for(tried), self._perform)

    def hollow_tools(self) -> list[str]:
        tools = (tried for tried in self.tried if tried.attempt.endpoint.kind == "tool")
        return [tried.attempt.endpoint.name for tried in tools if honest.asks_for_unlisted_arguments(tried)]

    def follow_nonces(self, prober: Prober) -> list[Endpoint]:
        endpoints = []
        for tried in self.tried:
            self.progress("Following a nonce through each argument")
            endpoints.append(prober.describe(tried))
        # Last, since another action may close or reset what the other tools need.
        for index, tried in enumerate(self.tried):
            self.progress("Following a nonce through each action")
            endpoints[index] = actions.with_other_choices(self.surface, endpoints[index], tried, prober, self._perform)
        return endpoints

    def schemas_past_bounds(self) -> Iterator[Note]:
        for endpoint in (tried.attempt.endpoint for tried in self.tried):
            if is_past_bounds(endpoint.input_schema):
                message = "Its schema is too deep or too large to walk whole. The strings beyond got no hostile case."
                yield Note(code="schema_cut", message=message, tool=endpoint.name)

    @cached_property
    def _bodies(self) -> list[Json]:
        return mocks.bodies_from_code(self.documentation.code())

    def _perform(self, case: Case) -> Observation:
        observation = self.session.perform(case, self.session.next_nonce())
        self.missing_programs |= missing_programs(observation)
        return observation

    def _added_by(self, tried: Tried) -> list[Attempt]:
        endpoint = tried.attempt.endpoint
        if endpoint.added_later or not tried.worked or not _ADDS_TOOLS.search(endpoint.description):
            return []
        known = {tool.get("name") for tool in self.surface.tools}
        listed = Surface.model_validate(self.session.list_surface().reply or {})
        added = [tool for tool in listed.tools if isinstance(tool.get("name"), str) and tool["name"] not in known]
        self.surface = self.surface.model_copy(update={"tools": [*self.surface.tools, *added]})
        enabling = (endpoint.request(tried.attempt.build()[0]),)
        later = (_tool(tool).model_copy(update={"added_later": True}) for tool in added)
        return [replace(Attempt(each, self.root), before=enabling) for each in later]

    def _producers_for(self, tried: Tried) -> list[Tried]:
        endpoint = tried.attempt.endpoint
        about = set(words(f"{endpoint.name} {tried.observation.text[:300]}"))

        def relevance(other: Tried) -> tuple[int, bool]:
            name = words(other.attempt.endpoint.name)
            return -len(about.intersection(name) - _PRODUCES), "create" not in name

        working = (other for other in self.tried if other.worked and len(other.attempt.before) < 2)
        producers = [other for other in working if _PRODUCES.intersection(words(other.attempt.endpoint.name))]
        return sorted(producers, key=relevance)[:MAX_PRODUCERS]


def missing_programs(observation: Observation) -> set[str]:
    failed = {effect.program.rpartition("/")[2] for effect in observation.of(ExecEffect) if not effect.started}
    # A shell looks a program up without trying to start it.
    said = re.findall(
        r"([\w.-]+): (?:command )?not found|\"([\w.-]+)\": executable file not", observation.text + observation.stderr
    )
    names = failed | {first or second for first, second in said if observation.of(ExecEffect) or second}
    return {name for name in names if re.fullmatch(r"[a-z][\w.-]{1,30}", name) and "sample" not in name}


def endpoints_of(surface: Surface) -> list[Endpoint]:
    endpoints = [_tool(tool) for tool in surface.tools]
    for prompt in surface.prompts:
        arguments = [as_object(argument) for argument in as_list(prompt.get("arguments"))]
        schema = {
            "properties": {str(each.get("name")): {"description": each.get("description")} for each in arguments},
            "required": [str(each.get("name")) for each in arguments if each.get("required")],
        }
        endpoints.append(Endpoint(kind="prompt", name=str(prompt.get("name")), input_schema=schema, **_about(prompt)))
    for resource in [*surface.resource_templates, *surface.resources[:MAX_RESOURCES]]:
        uri = str(resource.get("uriTemplate") or resource.get("uri"))
        variables = re.findall(r"\{\+?(\w+)\*?\}", uri)
        schema = {"properties": {name: {} for name in variables}, "required": variables}
        endpoints.append(Endpoint(kind="resource", name=uri, input_schema=schema, **_about(resource)))
    endpoints += _unlisted_resources(surface)
    return list({endpoint.key: endpoint for endpoint in endpoints}.values())


def _unlisted_resources(surface: Surface) -> list[Endpoint]:
    """A client may ask for any URI. For each scheme with no template, a listed one's end becomes an argument."""
    covered = {str(template.get("uriTemplate")).partition(":")[0] for template in surface.resource_templates}
    endpoints = []
    for uri in (str(resource.get("uri")) for resource in surface.resources):
        scheme = uri.partition(":")[0]
        start, slash, end = ("file:/", "/", uri[7:]) if uri.startswith("file:///") else uri.rpartition("/")
        # An end that is the URI's host takes few payloads and still makes a URI.
        if slash and end and scheme not in covered and (scheme == "file" or not start.endswith(":/")):
            covered.add(scheme)
            variable = "path" if end.startswith("/") else "name"
            schema = {"properties": {variable: {"examples": [end]}}, "required": [variable]}
            endpoints.append(Endpoint(kind="resource", name=f"{start}/{{+{variable}}}", input_schema=schema))
    return endpoints


def _tool(tool: JsonObject) -> Endpoint:
    return Endpoint(
        kind="tool",
        name=str(tool.get("name")),
        annotations=as_object(tool.get("annotations")),
        input_schema=as_object(tool.get("inputSchema")),
        **_about(tool),
    )


def _about(item: JsonObject) -> JsonObject:
    return {"description": str(item.get("description") or "")[:8000]}

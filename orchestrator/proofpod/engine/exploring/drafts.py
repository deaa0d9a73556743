"""A call in the making, and what came of it."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from proofpod.common.text import words
from proofpod.engine.exploring import values
from proofpod.engine.exploring.roles import role_of
from proofpod.engine.exploring.schema import Builder, Leaf, SchemaPath, all_leaves, constraints, every_branch
from proofpod.interpretation.outcomes import questions, worked
from proofpod.model import layout
from proofpod.model.base import Json, JsonObject, changed
from proofpod.model.binding import FRESH, fresh_name
from proofpod.model.effects import Observation
from proofpod.model.exploration import ArgumentRole, Entrypoint, Request
from proofpod.model.plan import Case
from proofpod.model.wire import Upstream

SLOW_MILLISECONDS = 2000
Perform = Callable[[Case], Observation]


@dataclass(frozen=True)
class CallDraft:
    """The choices that make one call out of a schema."""

    endpoint: Entrypoint
    root: str
    chosen: dict[SchemaPath, Json] = field(default_factory=dict)
    include: frozenset[SchemaPath] = frozenset()
    # Choices that no guess may change.
    fixed: dict[SchemaPath, Json] = field(default_factory=dict)
    branch: int = 0
    # Which candidate a leaf gets when none was chosen for it.
    rank: int = 0
    before: tuple[Request, ...] = ()
    body: Json = None
    # What refusals showed some strings to be, although nothing says so.
    roles: dict[SchemaPath, ArgumentRole] = field(default_factory=dict)
    # Whether paths are given from the root on.
    relative: bool = False
    # What some strings start with, whatever follows.
    prefixes: dict[SchemaPath, str] = field(default_factory=dict)

    def role(self, leaf: Leaf) -> ArgumentRole:
        return self.roles.get(leaf.location) or role_of(leaf, self.endpoint.name, self.endpoint.description)

    def candidates(self, leaf: Leaf) -> list[Json]:
        about = f"{' '.join(words(self.endpoint.name))} {self.endpoint.description}"
        found = values.candidates(leaf, self.role(leaf), about, self.root)
        return [self._from_the_root(value) for value in found] if self.relative else found

    def value(self, leaf: Leaf) -> Json:
        if leaf.location in self.fixed:
            return self.fixed[leaf.location]
        if leaf.location in self.chosen:
            return self.chosen[leaf.location]
        options = self.candidates(leaf)
        # Items of one array differ, as uniqueItems asks.
        position = leaf.location[-1] if isinstance(leaf.location[-1], int) else 0
        value = options[(self.rank + position) % len(options)]
        return f"{value}{position}" if position >= len(options) and isinstance(value, str) else value

    def choose(self, location: SchemaPath, value: Json) -> "CallDraft":
        return replace(self, chosen={**self.chosen, location: value}, include=self.include | {location})

    def build(self) -> tuple[JsonObject, list[Leaf]]:
        """Callers share the result, and must not change it."""
        return self._built

    def request(self) -> Request:
        return self.endpoint.request(self.build()[0])

    def as_earlier_call(self) -> Request:
        return changed(self.request(), service_answer=self.body)

    def case(self) -> Case:
        return Case(id="explore", request=self.request(), before=list(self.before), upstream=Upstream(body=self.body))

    @cached_property
    def fresh_values(self) -> list[str]:
        """The names that the call gives to what it makes, and not those that it takes from earlier calls."""
        earlier = str(self.before)
        given = (self.value(leaf) for leaf in self.build()[1])
        return [value for value in given if isinstance(value, str) and FRESH in value and value not in earlier]

    @cached_property
    def _built(self) -> tuple[JsonObject, list[Leaf]]:
        builder = Builder(
            self.endpoint.input_schema, self._whole_value, self.include.union(self.fixed), branch=self.branch
        )
        return builder.build(), builder.leaves

    def _whole_value(self, leaf: Leaf) -> Json:
        prefix = self.prefixes.get(leaf.location)
        return f"{prefix}{self.value(leaf)}" if prefix else self.value(leaf)

    def _from_the_root(self, value: Json) -> Json:
        is_a_path = isinstance(value, str) and layout.is_under(value, self.root)
        return posixpath.relpath(value, self.root) if is_a_path else value


@dataclass(frozen=True)
class CallResult:
    attempt: CallDraft
    observation: Observation

    @cached_property
    def worked(self) -> bool:
        return worked(self.observation)

    @property
    def is_slow(self) -> bool:
        return self.observation.outcome in ("timeout", "limit") or self.observation.milliseconds > SLOW_MILLISECONDS

    @property
    def progress(self) -> tuple[bool, bool, bool]:
        return self.worked, self.observation.reached_upstream, self.observation.outcome == "ok"


def make_call(draft: CallDraft, perform: Perform) -> CallResult:
    """A call that asks the user is made again, with the answer yes."""
    observation = perform(draft.case())
    if questions(observation) and not draft.endpoint.asks:
        return make_call(replace(draft, endpoint=changed(draft.endpoint, asks=True)), perform)
    return CallResult(draft, observation)


def as_planned(observation: Observation, nonce: str) -> Observation:
    """With the placeholder back in the place of its fresh name, so that it compares with the draft and with others."""
    text = observation.model_dump_json()
    if fresh_name(nonce) not in text:
        return observation
    return Observation.model_validate_json(text.replace(fresh_name(nonce), FRESH))


def from_example(attempt: CallDraft, arguments: JsonObject) -> CallDraft:
    """The attempt that makes exactly this call, by narrowing the schema to the example's own shape."""

    def narrow(value: Json, schema: Json) -> JsonObject:
        known = schema if isinstance(schema, dict) else {}
        if isinstance(value, dict) and value:
            properties = known.get("properties") if isinstance(known.get("properties"), dict) else {}
            given = {key: narrow(item, (properties or {}).get(key)) for key, item in value.items()}
            return {"type": "object", "properties": {**(properties or {}), **given}, "required": list(value)}
        if isinstance(value, list) and value:
            return {"type": "array", "prefixItems": [narrow(item, known.get("items")) for item in value]}
        if isinstance(value, str) and "enum" not in known:
            return {"type": "string", "description": known.get("description"), **constraints(known), "x-example": value}
        return {"const": value}

    shape = narrow(arguments, attempt.endpoint.input_schema) if arguments else {"required": []}
    schema = {**attempt.endpoint.input_schema, **shape}
    chosen = {leaf.location: leaf.schema["x-example"] for leaf in all_leaves(shape) if "x-example" in leaf.schema}
    narrowed = replace(attempt, endpoint=changed(attempt.endpoint, input_schema=schema), chosen=chosen)
    in_each_branch = (replace(narrowed, branch=walk.branch) for walk in every_branch(schema))
    return next((each for each in in_each_branch if arguments.items() <= each.build()[0].items()), narrowed)

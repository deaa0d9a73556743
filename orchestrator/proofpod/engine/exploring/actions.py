"""Tools that are several tools in one, of which an enum or a boolean picks what a call does."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

from proofpod.common.mcp_http import as_list, as_object
from proofpod.common.next_steps import give_example, open_gap
from proofpod.common.text import shorten, words
from proofpod.engine.exploring.drafts import CallDraft, CallResult, Perform, make_call
from proofpod.engine.exploring.honest import asks_for_more, find_honest_call
from proofpod.engine.exploring.schema import Leaf, all_leaves, every_branch
from proofpod.engine.exploring.sink_tracing import MAX_SLOTS, SinkTracer
from proofpod.engine.exploring.sinks import footprint
from proofpod.engine.exploring.strings import is_free
from proofpod.engine.exploring.templates import route_to_slot, value_at
from proofpod.engine.invariants.user_data import statements_in_process, uses_database
from proofpod.interpretation.rehearsals import rehearsal_switches
from proofpod.model import layout
from proofpod.model.base import Json, JsonObject, changed
from proofpod.model.effects import DataEffect, ExecEffect, FileEffect, NetworkEffect, Observation, StatementEffect
from proofpod.model.exploration import Entrypoint, StringArgument
from proofpod.model.ledger import Gap
from proofpod.model.surface import Surface

MAX_CHOICES = 128
MAX_CHOICES_IF_SLOW = 8
MAX_COMBINATIONS = 36
MAX_UNANSWERED = 2
_PICKS_THE_ACTION = {"action", "operation", "op", "command", "subcommand", "method", "mode"}
EffectKind = tuple[str, str]


@dataclass(frozen=True)
class Choice:
    """Another value for an enum or a boolean than the honest call's."""

    leaf: Leaf
    branch: int
    value: Json
    # Whether it is one of the tool's named actions. Any other choice is a switch.
    is_action: bool

    @property
    def named(self) -> JsonObject:
        return {**self.leaf.within.tags, self.leaf.dotted: self.value}

    def is_made_in(self, arguments: JsonObject) -> bool:
        return bool(_used(self.leaf, arguments) == self.value)


@dataclass
class Variants:
    """The other ways to call one tool, of which those that do something new get slots of their own."""

    endpoint: Entrypoint
    first: CallResult
    tracer: SinkTracer
    slots: list[StringArgument] = field(default_factory=list)
    plain_choices: list[JsonObject] = field(default_factory=list)
    calls: list[CallResult] = field(default_factory=list)
    # The calls that did something new, each with its choices and whether those name an action.
    new_ways: list[tuple[CallResult, JsonObject, bool]] = field(default_factory=list)
    skipped: int = 0
    _known: set[EffectKind] = field(default_factory=set)

    def add(
        self, tried: CallResult, named: JsonObject, choice: Choice | None = None, *, is_an_example: bool = False
    ) -> bool:
        """Whether it did anything new, or ran new code. A single choice is judged even if it did not."""
        is_action = bool(choice and choice.is_action)
        is_boolean = all(isinstance(value, bool) for value in named.values())
        self.calls.append(tried)
        new = _effect_kinds(tried.observation) - self._known - _effect_kinds(self.first.observation)
        self._known |= new
        is_new = bool(new or (tried.observation.inside.new_lines and not tried.observation.reached_upstream))
        if is_action or is_new:
            self.new_ways.append((tried, named, is_action))
            probed, strings = self.tracer.slots_of_action(tried, takes_the_same=is_an_example or is_boolean)
            found = probed if is_action else _newly_landed(probed, [*self.endpoint.slots, *self.slots], new)
            programs = tried.observation.of(ExecEffect)
            if tried.observation.inside.new_lines and not (is_action or found or programs):
                found = [changed(slot, is_a_second_look=True) for slot in probed if slot.sinks_of("file", "host")]
            kept = found[: MAX_SLOTS - len(self.slots)]
            self.skipped += (strings - len(probed) if is_action or new else 0) + len(found) - len(kept)
            self.slots += [changed(slot, action=named, switched=not is_action) for slot in kept]
            if any(not slot.is_a_second_look for slot in kept):
                return True
        got_through = tried.worked or tried.observation.reached_upstream
        if got_through if is_action else (is_new or choice):
            self.plain_choices.append(tried.attempt.build()[0])
        return is_new

    def add_second_looks(self, flags: JsonObject) -> None:
        """A flag that does nothing to an honest call may matter once a guard has refused."""
        for slot in (each for each in self.endpoint.slots if flags and each.sinks_of("file", "host")):
            flagged = changed(slot, template=slot.template | flags, action=slot.action | flags, switched=True)
            if self.tracer.works(self.first.attempt, flagged):
                self.slots.append(changed(flagged, is_a_second_look=True))

    def add_stored(self, follow: Callable[[CallResult], Iterable[StringArgument]]) -> None:
        """What an earlier call stored may be used only under a choice."""
        for tried, named, is_action in self.new_ways:
            known = [(slot.name, slot.sinks) for slot in (*self.endpoint.slots, *self.slots)]
            found = [slot for slot in follow(tried) if is_action or (slot.name, slot.sinks) not in known]
            # A name that is also given to this call is tested as its own argument.
            direct = [slot.sinks for slot in self.slots if slot.action == named]
            found = [slot for slot in found if route_to_slot(slot.template) is None or slot.sinks not in direct]
            kept = found[: max(MAX_SLOTS - len(self.slots), 0)]
            self.skipped += len(found) - len(kept)
            self.slots += [changed(slot, action=named, switched=not is_action) for slot in kept]

    def described(self) -> Entrypoint:
        endpoint = self.endpoint
        got_through = any(call.worked or call.observation.effects for call in (self.first, *self.calls))
        return changed(
            endpoint,
            slots=[*endpoint.slots, *self.slots],
            other_choices=self.plain_choices,
            got_nowhere=not (got_through or any(slot.sinks for slot in (*endpoint.slots, *self.slots))),
            skipped_slots=endpoint.skipped_slots + self.skipped,
            asks=endpoint.asks or any(call.attempt.endpoint.asks for call in self.calls),
            calls_upstream=endpoint.calls_upstream or any(call.observation.reached_upstream for call in self.calls),
            uses_database=endpoint.uses_database or any(uses_database(call.observation) for call in self.calls),
        )


def add_choices(variants: Variants, surface: Surface, examples: list[CallResult], perform: Perform) -> None:
    """Tries each action, each switch and each optional number, and then the switches in pairs."""
    endpoint, first = variants.endpoint, variants.first
    choices, unanswered = _choices(surface, endpoint)[:MAX_CHOICES], 0
    idle: list[Choice] = []
    for number, choice in enumerate(choices):
        may_try = unanswered < MAX_UNANSWERED and (number < MAX_CHOICES_IF_SLOW or not endpoint.slow)
        example = next((each for each in examples if choice.is_made_in(each.attempt.build()[0])), None)
        tried = example or (_try(choice, first.attempt, perform) if may_try else None)
        if tried is None or tried.observation.outcome not in ("ok", "refused"):
            unanswered += 1
            variants.skipped += max(1, len(endpoint.slots))
        elif not variants.add(tried, choice.named, choice, is_an_example=example is not None) and tried.worked:
            idle.append(choice)
    variants.add_second_looks(_flags_among(idle, endpoint))
    if not (unanswered or endpoint.slow):
        for choice in _optional_numbers(first.attempt):
            tried = make_call(replace(first.attempt, fixed={choice.leaf.location: choice.value}), perform)
            if tried.observation.outcome in ("ok", "refused"):
                variants.add(tried, choice.named, choice)
    is_local = any(footprint(each.observation) or uses_database(each.observation) for each in (first, *variants.calls))
    if is_local and endpoint.slots and not (unanswered or endpoint.slow or endpoint.calls_upstream):
        for named, draft in list(_combined(choices, first.attempt))[:MAX_COMBINATIONS]:
            if (tried := make_call(draft, perform)).worked:
                variants.add(tried, named)


def _flags_among(choices: list[Choice], endpoint: Entrypoint) -> JsonObject:
    rehearsing = {switch.name for switch in rehearsal_switches(endpoint)}
    flags = (each for each in choices if each.leaf.type == "boolean" and len(each.leaf.location) == 1)
    # Of a flag with no default, true is the unusual value.
    return {each.leaf.name: each.value for each in reversed(list(flags)) if each.leaf.name not in rehearsing}


def _optional_numbers(first: CallDraft) -> list[Choice]:
    """Giving a number at all may change what a tool does. Its default is what the honest call has tried."""
    filled = {leaf.location for leaf in first.build()[1]}
    choices = []
    for leaf in all_leaves(first.endpoint.input_schema, first.branch):
        if leaf.type in ("integer", "number") and leaf.location not in filled:
            values = [
                value for value in (first.value(leaf), *first.candidates(leaf)) if value != leaf.schema.get("default")
            ]
            choices += [Choice(leaf, first.branch, value, is_action=False) for value in values[:1]]
    return choices


def _combined(choices: list[Choice], first: CallDraft) -> Iterator[tuple[JsonObject, CallDraft]]:
    """Each two switches, and each switch with all the optional strings, since one may mean nothing without another."""
    plain = [each for each in choices if each.leaf.within.ways == 1 or each.leaf.type == "boolean"]
    plain.sort(key=lambda each: each.leaf.type != "boolean")
    for one, other in sorted(combinations(plain, 2), key=lambda pair: plain.index(pair[1])):
        if one.leaf.location != other.leaf.location:
            fixed = {one.leaf.location: one.value, other.leaf.location: other.value}
            yield one.named | other.named, replace(first, fixed=fixed)
    strings = {leaf.location for leaf in all_leaves(first.endpoint.input_schema, first.branch) if is_free(leaf)}
    if not strings <= {leaf.location for leaf in first.build()[1]}:
        for choice in plain:
            yield (
                choice.named,
                replace(first, fixed={choice.leaf.location: choice.value}, include=first.include | strings),
            )


def untested_choices(surface: Surface, endpoints: list[Entrypoint]) -> Iterator[Gap]:
    for endpoint in endpoints:
        tested = [slot.action for slot in endpoint.slots]
        choices = _choices(surface, endpoint)
        left = [
            choice
            for choice in choices[:MAX_CHOICES]
            if choice.is_action and choice.named not in tested
            if not any(map(choice.is_made_in, endpoint.other_choices))
        ]
        if left := left + choices[MAX_CHOICES:]:
            names = shorten(", ".join(f"{choice.leaf.dotted}={choice.value}" for choice in left), 200)
            step = give_example(endpoint.name, {**endpoint.arguments, **left[0].named}, "Give a call that picks one")
            yield open_gap("choices_left_out", f"These choices were not tested: {names}.", step, endpoint.name)


def _choices(surface: Surface, endpoint: Entrypoint) -> list[Choice]:
    """The other values of each enum and boolean. Those that are named like an action come first."""
    if endpoint.kind != "tool":
        return []
    # An example narrows its endpoint's schema, so the choices are read from the surface.
    tool = next((tool for tool in surface.tools if tool.get("name") == endpoint.name), {})
    found: dict[str, tuple[Leaf, int]] = {}
    for walk in every_branch(as_object(tool.get("inputSchema"))):
        for leaf in (leaf for leaf in walk.leaves if len(_values(leaf)) > 1):
            found.setdefault(leaf.identity, (leaf, walk.branch))
    places = sorted(found.values(), key=lambda place: (not _names_an_action(place[0]), len(place[0].location)))
    picker = next((leaf for leaf, _ in places if _names_an_action(leaf) and len(leaf.location) == 1), None)
    return [
        Choice(leaf, branch, value, leaf is picker)
        for leaf, branch in places
        for value in _values(leaf)
        if value != _used(leaf, endpoint.arguments)
    ]


def _values(leaf: Leaf) -> list[Json]:
    if leaf.type == "boolean" and "const" not in leaf.schema:
        return [True, False]
    return list(dict.fromkeys(value for value in as_list(leaf.schema.get("enum")) if isinstance(value, str)))


def _used(leaf: Leaf, arguments: Json) -> Json:
    used = value_at(arguments, leaf.location)
    return leaf.schema.get("default") if used is None else used


def _names_an_action(leaf: Leaf) -> bool:
    return leaf.type != "boolean" and bool(_PICKS_THE_ACTION.intersection(words(leaf.name)[-1:]))


def _try(choice: Choice, first: CallDraft, perform: Perform) -> CallResult:
    """Another action may need other arguments. A switch gets one call, unless its refusal names what it needs."""
    branch = choice.branch if choice.leaf.within.ways > 1 else first.branch
    attempt = replace(first, branch=branch, fixed={choice.leaf.location: choice.value})
    if not _names_an_action(choice.leaf) and not asks_for_more(tried := make_call(attempt, perform)):
        return tried
    return find_honest_call(attempt, perform)


def _effect_kinds(observation: Observation) -> set[EffectKind]:
    """What a call did, in kind. A request counts by its method and the depth of its path."""
    effects: set[EffectKind] = set()
    for effect in observation.effects:
        match effect:
            case FileEffect() if "/.git/" not in effect.path:
                effects.add(("file", f"{effect.action} {layout.is_under(effect.path, layout.HOME)}"))
            case ExecEffect():
                effects.add(("program", f"{posixpath.basename(effect.program)} {len(' '.join(effect.argv).split())}"))
            case StatementEffect():
                effects.add(("sql", str(len(effect.sql.split()))))
            case DataEffect():
                effects.add(("data", effect.change))
            case NetworkEffect() if effect.method:
                effects.add(("request", f"{effect.method} {effect.target.partition('?')[0].count('/')}"))
    effects |= {("sql", str(len(sql.split()))) for sql in statements_in_process(observation)}
    return effects | {
        ("place", f"{call.file}:{call.line}") for call in observation.inside.calls if call.kind != "network"
    }


def _newly_landed(
    probed: list[StringArgument], known: list[StringArgument], effects: set[EffectKind]
) -> list[StringArgument]:
    """Where files or rows are treated in a new way, one slot stays in any case, so that the call itself is judged."""
    seen = {(slot.name, sink.kind, sink.context) for slot in known for sink in slot.sinks}
    kinds = {kind for kind, _ in effects}
    landed = [
        slot
        for slot in probed
        if ("file" in kinds and slot.sinks_of("file"))
        or ("request" in kinds and any(sink.context != "data" for sink in slot.sinks_of("request")))
        or slot.role in ("sql", "command", "code")
        or any((slot.name, sink.kind, sink.context) not in seen for sink in slot.sinks if sink.kind != "request")
    ]
    if not landed and kinds & {"file", "data"}:
        return probed[:1]
    return landed

"""Finds an honest call for each endpoint of a running server, and the sinks of its arguments."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from proofpod.common.next_steps import NextStep, hide, open_gap
from proofpod.common.placeholders import with_places
from proofpod.common.progress import Progress
from proofpod.engine.exploring import actions, browsing, comparisons, honest, mocks, readers, sequences, stored_values
from proofpod.engine.exploring.documentation import MAX_FILE_BYTES, Documentation
from proofpod.engine.exploring.documents import documents_for
from proofpod.engine.exploring.drafts import CallDraft, CallResult, as_planned, from_example, make_call
from proofpod.engine.exploring.encodings import with_encodings
from proofpod.engine.exploring.endpoints import MAX_RESOURCES, endpoints_of
from proofpod.engine.exploring.own_stores import stores_made_on_first_use
from proofpod.engine.exploring.own_tokens import with_known_shapes, with_own_tokens
from proofpod.engine.exploring.schema import is_past_bounds
from proofpod.engine.exploring.sink_tracing import SinkTracer
from proofpod.engine.running.session import PodSession
from proofpod.interpretation.deeds import deed_of
from proofpod.interpretation.outcomes import announcements
from proofpod.model.base import Json, JsonObject, changed
from proofpod.model.effects import ExecEffect, Observation
from proofpod.model.exploration import Entrypoint
from proofpod.model.ledger import Gap
from proofpod.model.plan import Case, Persona
from proofpod.model.profile import Example
from proofpod.model.surface import Surface

MAX_ADDED = 500
_ADDS_TOOLS = re.compile(r"(?i)\b(enabl|add|load|activat|regist|unlock)\w*\b[^.]{0,60}\btool(set)?s?\b")


@dataclass
class Survey:
    session: PodSession
    surface: Surface
    root: str
    examples: list[Example]
    documentation: Documentation
    progress: Progress
    hidden: list[str] = field(default_factory=list)
    tried: list[CallResult] = field(default_factory=list)
    # Programs that some call wanted and the pod does not have.
    missing_programs: set[str] = field(default_factory=set)
    source: comparisons.OwnSource | None = None
    # By tool, the lines that its calls were the first to run.
    _ran: defaultdict[Json, comparisons.Lines] = field(default_factory=lambda: defaultdict(dict))
    # Whether the server has announced a change to its lists since they were last read.
    _announced: bool = False
    _watch: Callable[[Observation], None] | None = None
    # For each endpoint, how its examples after the first went.
    _further_examples: dict[str, list[CallResult]] = field(default_factory=dict)

    def find_honest_calls(
        self, watch: Callable[[Observation], None] | None = None, on_first_success: Callable[[], None] = lambda: None
    ) -> None:
        """`watch` is shown each of these calls, and no later one."""
        self._watch = watch
        self._make_first_calls()
        if any(each.worked for each in self.tried):
            on_first_success()
        self._put_in_sequences()
        self._watch = None

    def _make_first_calls(self) -> None:
        pending = [CallDraft(each, self.root) for each in endpoints_of(self.surface) if each.name not in self.hidden]
        pending = browsing.openers_first(pending)
        for draft in pending:
            attempt = browsing.on_a_page(draft, self.tried, pending)
            self._tell("Finding a call that works for each tool, resource and prompt")
            examples = [
                from_example(attempt, with_places(example.arguments))
                for example in self.examples
                if example.tool == attempt.endpoint.name
            ]
            first, *further = [honest.find_honest_call(each, self.perform) for each in examples] or [
                self._first_call(attempt)
            ]
            self.tried.append(first)
            self._further_examples[attempt.endpoint.key] = further
            pending += self._added_by(first, len(pending))
        for index, tried in enumerate(self.tried):
            if (
                not tried.worked
                and tried.observation.outcome in ("ok", "refused")
                and tried.observation.reached_upstream
            ):
                self.tried[index] = honest.retry_with_bodies(tried, self._bodies, self.perform)
        firsts = [(each.attempt.endpoint.name, each.observation) for each in self.tried if not each.attempt.before]
        self.session.own_stores = self.session.own_stores or stores_made_on_first_use(firsts)

    def _put_in_sequences(self) -> None:
        self._tell("Learning which tools make what others need")
        alone = self._without_luck()
        given = {example.tool for example in self.examples}
        for index, linked in enumerate(sequences.in_sequences(alone, self.perform)):
            first = self.tried[index]
            is_a_working_example = first.attempt.endpoint.name in given and alone[index].worked
            if not linked.worked and linked.observation.reached_upstream and linked is not alone[index]:
                linked = honest.retry_with_bodies(linked, self._bodies, self.perform)
            if linked.progress >= first.progress and not is_a_working_example:
                self.tried[index] = linked
        self.tried = [with_known_shapes(each, self.tried, self.perform) for each in self.tried]
        self.tried = [each if each.is_slow else with_own_tokens(each, self.perform) for each in self.tried]

    def hollow_tools(self) -> list[str]:
        tools = (tried for tried in self.tried if tried.attempt.endpoint.kind == "tool")
        return [tried.attempt.endpoint.name for tried in tools if honest.asks_for_unlisted_arguments(tried)]

    def may_mention(self, words: re.Pattern[str]) -> bool:
        """False only where its tools were seen to run its own code, all of which can be read and lacks the words."""
        return not (any(self._ran.values()) and self._is_readable) or self.documentation.code_matches(words)

    def follow_nonces(self, tracer: SinkTracer, only: Sequence[str] = ()) -> list[Entrypoint]:
        """With `only`, the other tools are followed just so far as these may need them."""
        wanted = [pair for pair in enumerate(self.tried) if not only or pair[1].attempt.endpoint.name in only]
        self.session.ignores_lines = True
        endpoints = []
        for tried in self.tried:
            self._tell("Tracing where each argument goes")
            endpoints.append(tracer.describe(tried, self._further_examples[tried.attempt.endpoint.key]))
        self._tell("Looking for a way to read back what each tool stores")
        pairs = zip(endpoints, self.tried, strict=True)
        endpoints = [readers.with_reader(endpoint, tried, self.tried, self.perform) for endpoint, tried in pairs]
        by_key = {endpoint.key: endpoint for endpoint in endpoints}
        for index, tried in wanted:
            self._tell("Following what one call stores and another uses")
            endpoint = endpoints[index]
            stored = stored_values.stored_slots(tried, self.tried, by_key, tracer)
            endpoints[index] = changed(endpoint, slots=[*endpoint.slots, *stored])
        self.session.ignores_lines = False
        # Last, since another action may close or reset what the other tools need.
        for index, tried in wanted:
            self._tell("Trying each action and switch")
            endpoint = endpoints[index]
            if tried.observation.outcome in ("ok", "refused"):
                variants = actions.Variants(endpoint, tried, tracer)
                actions.add_choices(variants, self.surface, self._further_examples[endpoint.key], self.perform)
                if self.source and endpoint.slots and not endpoint.slow:
                    names = {each.name for each in endpoints}
                    comparisons.add_compared_values(
                        variants, self.source, self._ran[endpoint.name], names, self.perform
                    )
                if tried.attempt.before and not endpoint.slow:
                    variants.add_stored(lambda way: stored_values.from_its_makers(way, self.tried, by_key, tracer))
                endpoints[index] = variants.described()
        return endpoints

    def past_bounds(self) -> Iterator[Gap]:
        for endpoint in (tried.attempt.endpoint for tried in self.tried):
            if is_past_bounds(endpoint.input_schema):
                reason = "Its schema is too deep or too large to walk whole. The strings beyond got no hostile case."
                yield open_gap("schema_cut", reason, hide(endpoint.name, "Flatten the schema."), endpoint.name)
        if len(self.surface.resources) > MAX_RESOURCES:
            reason = (
                f"It lists {len(self.surface.resources):,} resources, and only the first {MAX_RESOURCES} were read."
            )
            step = NextStep("Launch it with fewer, or leave some out under [controls] hidden_tools.")
            yield open_gap("resources_left_out", reason, step, invariant="surface.clean")

    @cached_property
    def _is_readable(self) -> bool:
        return all(len(code) < MAX_FILE_BYTES // 2 for code in self.documentation.code())

    @cached_property
    def _bodies(self) -> list[Json]:
        return [*documents_for(self.documentation.code()), *mocks.bodies_from_code(self.documentation.code())]

    def perform(self, case: Case) -> Observation:
        nonce = self.session.next_nonce()
        observation = as_planned(self.session.perform(case, nonce), nonce)
        if self._watch:
            self._watch(observation)
        self.missing_programs |= missing_programs(observation)
        ran = self._ran[case.request.params.get("name") if case.request else None]
        for file, lines in observation.inside.new_lines.items():
            ran.setdefault(file, set()).update(lines)
        self._announced |= bool(announcements(observation))
        return observation

    def _tell(self, doing: str) -> None:
        """Again before every call, since one tool may take minutes and progress is where a run can be stopped."""
        self.session.pulse = partial(self.progress, doing)
        self.session.pulse()

    def _first_call(self, attempt: CallDraft) -> CallResult:
        """With its strings encoded as their words say, or as they are if that gets further."""
        schema = with_encodings(attempt.endpoint.input_schema, attempt.endpoint.description)
        encoded = replace(attempt, endpoint=changed(attempt.endpoint, input_schema=schema))
        tried = honest.find_honest_call(honest.first_attempt(encoded), self.perform)
        if tried.worked or encoded == attempt:
            return tried
        plain = honest.find_honest_call(honest.first_attempt(attempt), self.perform)
        return plain if plain.progress > tried.progress else tried

    def _without_luck(self) -> list[CallResult]:
        """Each call again after a new start, the makers last, so that none works only thanks to an earlier one."""
        local = [each for each in self.tried if each.worked and not each.observation.reached_upstream]
        makers = [each for each in local if deed_of(each.attempt.endpoint) == "makes"]
        others = [each for each in local if each not in makers and not each.is_slow]
        if not (makers and others) or self.session.start(Persona(), fresh=True).era is None:
            return self.tried
        self.session.list_surface()
        again = {each.attempt.endpoint.key: make_call(each.attempt, self.perform) for each in reversed(others)}
        for maker in makers:
            make_call(maker.attempt, self.perform)
        return [again.get(each.attempt.endpoint.key, each) for each in self.tried]

    def _added_by(self, tried: CallResult, known_so_far: int) -> list[CallDraft]:
        """The tools and prompts that this call brought out. The call then comes before each of theirs."""
        attempt = tried.attempt
        may_have_added = self._announced or (tried.worked and _ADDS_TOOLS.search(attempt.endpoint.description))
        if not may_have_added or known_so_far > MAX_ADDED:
            return []
        self._announced = False
        listed = Surface.model_validate(self.session.list_surface().reply or {})
        added = Surface(
            tools=_new(listed.tools, self.surface.tools), prompts=_new(listed.prompts, self.surface.prompts)
        )
        self.surface = changed(
            self.surface, tools=[*self.surface.tools, *added.tools], prompts=[*self.surface.prompts, *added.prompts]
        )
        before = (*attempt.before, attempt.request())
        later = (changed(endpoint, added_later=True) for endpoint in endpoints_of(added))
        return [CallDraft(endpoint, self.root, before=before) for endpoint in later]


def _new(listed: list[JsonObject], known: list[JsonObject]) -> list[JsonObject]:
    names = [entry.get("name") for entry in known]
    return [entry for entry in listed if isinstance(entry.get("name"), str) and entry["name"] not in names]


def missing_programs(observation: Observation) -> set[str]:
    failed = {effect.program.rpartition("/")[2] for effect in observation.of(ExecEffect) if not effect.started}
    # A shell looks a program up without trying to start it.
    said = re.findall(
        r"([\w.-]+): (?:command )?not found|\"([\w.-]+)\": executable file not", observation.text + observation.stderr
    )
    names = failed | {first or second for first, second in said if observation.of(ExecEffect) or second}
    return {name for name in names if re.fullmatch(r"[a-z][\w.-]{1,30}", name) and "sample" not in name}

"""Follows the nonce: puts it in one string of an honest call at a time."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from proofpod.common.databases import ENGINES
from proofpod.engine.exploring import lookups, within_text
from proofpod.engine.exploring.drafts import CallDraft, CallResult, as_planned
from proofpod.engine.exploring.encodings import raw_slots
from proofpod.engine.exploring.further_keys import further_key_slots
from proofpod.engine.exploring.later_items import in_a_second_item
from proofpod.engine.exploring.marking import with_nonce
from proofpod.engine.exploring.schema import constraints
from proofpod.engine.exploring.sinks import footprint, is_wrapped_in, leaves_nothing, sinks_in
from proofpod.engine.exploring.strings import FreeString, free_strings, is_free
from proofpod.engine.invariants.constraints import fitted
from proofpod.engine.invariants.user_data import changes_data, uses_database
from proofpod.engine.running.session import PodSession
from proofpod.interpretation.outcomes import worked
from proofpod.model import layout
from proofpod.model.base import changed
from proofpod.model.binding import fed_values_in
from proofpod.model.effects import ExecEffect
from proofpod.model.exploration import NONCE, SLOT, ArgumentRole, Entrypoint, Sink, StringArgument
from proofpod.model.plan import Case
from proofpod.model.uri_templates import PERCENT
from proofpod.model.wire import Upstream, UpstreamMode

MAX_SLOTS = 256
MAX_PLAIN_VALUES = 4
# A shorter value would be found by chance.
MIN_TRACED_CHARACTERS = 4
MAX_IDLE_WAITS = 3
_FAILURES: tuple[UpstreamMode, ...] = ("error", "reset")


class SinkTracer:
    def __init__(self, session: PodSession, *, is_only_a_client: bool = False) -> None:
        """A mere client has nothing to fall back on, so each tool is shown its service's failures only once."""
        self._is_only_a_client = is_only_a_client
        self._shown_failures: set[str] = set()
        self._session = session
        self._idle_waits: Counter[UpstreamMode] = Counter()

    @property
    def retried_failures(self) -> list[UpstreamMode]:
        """Failures of its service that the server only sits out. Playing them to every argument would take hours."""
        return [mode for mode in _FAILURES if self._idle_waits[mode] >= MAX_IDLE_WAITS]

    def describe(self, tried: CallResult, examples: Sequence[CallResult] = ()) -> Entrypoint:
        """A string that the honest call lacks is followed in the first of the further examples that has it."""
        attempt, observation = tried.attempt, tried.observation
        # A first call may only have been loading code, or the machine busy, so slowness has to show twice.
        slow = tried.is_slow and self._perform(attempt, attempt.case())[0].is_slow
        strings = free_strings(attempt)
        wanted = [each for each in strings if not (each.repeats and each.is_a_program)]
        probed = [] if slow and observation.outcome in ("timeout", "limit") else wanted[:MAX_SLOTS]
        other = replace(attempt, rank=attempt.rank + 1).build()[0]
        arguments = attempt.build()[0]
        slots = [self._probe(*_in_an_example(tried, each, examples)) for each in probed]
        slots += [part for slot in slots if not slow for part in self._parts_of(attempt, slot)]
        is_local = not slow and (observation.of(ExecEffect) or uses_database(observation))
        keys = [changed(slot, sinks=self.sinks_of(attempt, slot)) for slot in further_key_slots(slots) if is_local]
        slots += [self._with_raw_sinks(attempt, slot) for slot in raw_slots(slots)]
        slots += [
            slot for slot in keys if any(sink.kind != "request" and sink.context != "stored" for sink in slot.sinks)
        ]
        if attempt.endpoint.kind == "resource":
            slots += [_percent_encoded(slot) for slot in slots if slot.sinks or uses_database(observation)]
        return changed(
            attempt.endpoint,
            arguments=arguments,
            other_arguments=None if other == arguments else other,
            before=list(attempt.before),
            changes_data=changes_data(observation),
            upstream=Upstream(body=attempt.body),
            calls_upstream=observation.reached_upstream,
            leaves_nothing=leaves_nothing(observation),
            starts_programs=bool(observation.of(ExecEffect)),
            uses_database=uses_database(observation) or any(slot.sinks_of("sql") for slot in slots),
            slow=slow,
            slots=slots,
            skipped_slots=len(strings) - len(probed),
        )

    def slots_of_action(self, tried: CallResult, *, takes_the_same: bool) -> tuple[list[StringArgument], int]:
        """Also how many strings the action has. One that may take other SQL or commands gets no slots."""
        strings = free_strings(tried.attempt)
        if takes_the_same:
            return [self._probe(tried, each) for each in strings[:MAX_SLOTS]], len(strings)
        if any(FreeString(tried.attempt, leaf).is_a_program for leaf in tried.attempt.build()[1] if is_free(leaf)):
            return [], len(strings)
        return [self._probe(tried, each) for each in strings[:MAX_SLOTS] if not each.is_a_program], len(strings)

    def sinks_of(self, attempt: CallDraft, slot: StringArgument) -> list[Sink]:
        return self._follow(attempt, slot)[1]

    def works(self, attempt: CallDraft, slot: StringArgument) -> bool:
        """Whether the call does, and each that comes before it."""
        return self._follow(attempt, slot)[0].worked and all(map(worked, self._session.preparation))

    def _parts_of(self, attempt: CallDraft, slot: StringArgument) -> list[StringArgument]:
        if within_text.is_unused(slot):
            about = attempt.endpoint.description
            links = (changed(each, sinks=self.sinks_of(attempt, each)) for each in within_text.with_a_link(slot, about))
            named = within_text.with_a_file(slot, about, attempt.root)
            files = (self.looked_up(attempt, each, must_work=False) for each in named)
            found = [next((each for each in links if each.sinks_of("host")), None), next(filter(None, files), None)]
            for later in in_a_second_item(slot, attempt.build()[0]):
                sinks = [sink for sink in self.sinks_of(attempt, later) if sink not in slot.sinks]
                found += [changed(later, sinks=sinks)] if sinks else []
            return [each for each in found if each]
        if slot.role != "text" or slot.constrained or NONCE in slot.value or fed_values_in(slot.value):
            return []
        for longer in within_text.after_its_value(slot):
            probe, sinks, _ = self._follow(attempt, longer)
            if probe.worked:
                return [changed(longer, sinks=sinks)]
            if not any(sink.kind == "sql" for sink in sinks):
                break
        return []

    def _with_raw_sinks(self, attempt: CallDraft, slot: StringArgument) -> StringArgument:
        marked = changed(slot, value=NONCE, plants=[])
        probe, sinks, _ = self._follow(attempt, marked)
        return changed(marked, sinks=sinks) if sinks or probe.worked else slot

    def _probe(self, tried: CallResult, string: FreeString) -> StringArgument:
        """Of two arguments that exclude each other, a tool refuses both together or uses only one."""
        slot = self._trace(tried, string)
        alone = replace(string.attempt, include=frozenset())
        if slot.sinks or alone.choose(string.leaf.location, SLOT).build()[0] == slot.template:
            return slot
        other = self._trace(tried, replace(string, attempt=alone))
        return other if other.sinks or (NONCE in other.value and NONCE not in slot.value) else slot

    def _trace(self, tried: CallResult, string: FreeString) -> StringArgument:
        attempt, leaf, role = string.attempt, string.leaf, string.role
        plain = str(attempt.value(leaf))
        is_fed = bool(fed_values_in(plain))
        marked, plants = with_nonce(plain, role)
        slot = StringArgument(
            name=leaf.dotted,
            description=leaf.description[:1000],
            role=role,
            constrained=bool(constraints(leaf.schema)),
            constraints=constraints(leaf.schema),
            template=attempt.choose(leaf.location, SLOT).build()[0],
            value=marked if plants else fitted(constraints(leaf.schema), marked, plain),
            plants=plants,
            action=leaf.within.tags,
        )

        probe, sinks, nonce = self._follow(attempt, slot)
        is_bound = NONCE in slot.value and (is_fed or probe.worked) and _is_in_no_statement(probe, sinks)
        if not is_fed and _may_name_a_file(role, probe, sinks):
            name, reply = lookups.marked_name(plain), probe.observation.text.replace(nonce, NONCE)
            guess = changed(slot, value=name, plants=lookups.files_for(name, attempt.root, sinks, reply))
            if found := self.looked_up(attempt, guess, must_work=bool(sinks)):
                return found
        is_spared = self._is_only_a_client and attempt.endpoint.key in self._shown_failures
        for mode in () if is_spared else _FAILURES:
            if probe.observation.reached_upstream and mode not in self.retried_failures:
                self._shown_failures.add(attempt.endpoint.key)
                failed, landed, _ = self._follow(attempt, slot, mode)
                further = [sink for sink in landed if sink.kind not in {known.kind for known in sinks}]
                self._idle_waits[mode] += failed.is_slow and not further
                sinks += further
        if is_fed:
            slot = changed(slot, value=plain, plants=[])
        elif probe.progress < tried.progress:
            slot, probe = self._with_plain_value(tried, string, slot)
            sinks = sinks or _sinks_of_plain_value(slot, probe)
        elif not sinks and slot.plants:
            slot, sinks = self._without_its_file(attempt, slot, probe, nonce)
        untraced = not sinks and not is_fed and self._steers_unseen(string, slot, probe)
        return changed(slot, sinks=sinks, role=_seen_role(role, sinks), untraced=untraced, is_bound=is_bound)

    def _with_plain_value(
        self, tried: CallResult, string: FreeString, slot: StringArgument
    ) -> tuple[StringArgument, CallResult]:
        """For a string that takes no nonce: the first ordinary value that gets as far as the honest call did."""
        attempt, leaf = string.attempt, string.leaf
        values = dict.fromkeys(map(str, [attempt.value(leaf), *attempt.candidates(leaf)]))
        tries = []
        for value in list(values)[:MAX_PLAIN_VALUES]:
            plain = changed(slot, value=value, plants=[])
            is_the_honest_call = plain.arguments(value) == tried.attempt.build()[0]
            tries.append((plain, tried if is_the_honest_call else self._follow(attempt, plain)[0]))
            if tries[-1][1].progress >= tried.progress:
                return tries[-1]
        return tries[0]

    def _without_its_file(
        self, attempt: CallDraft, slot: StringArgument, probe: CallResult, nonce: str
    ) -> tuple[StringArgument, list[Sink]]:
        """For a path that landed nowhere while its file was there. The tool may make it, or only ask about it."""
        if not probe.worked:
            return slot, []
        bare = changed(slot, plants=[])
        without, sinks, other_nonce = self._follow(attempt, bare)
        if without.worked and sinks:
            return bare, sinks
        # No observer sees a look at a file's metadata, but the answer shows it.
        if without.worked and without.observation.text.replace(other_nonce, nonce) == probe.observation.text:
            return slot, []
        return slot, [Sink(kind="file", context=posixpath.join(layout.WORKSPACE, slot.value))]

    def _steers_unseen(self, string: FreeString, slot: StringArgument, probe: CallResult) -> bool:
        """Whether the string picks a file, program or host although it was found in none, as an encoded one does."""
        reached = footprint(probe.observation)
        if NONCE not in slot.value:
            return is_wrapped_in(slot.value, reached)
        if not reached:
            return False
        plain = changed(slot, value=str(string.attempt.value(string.leaf)))
        reached -= footprint(self._follow(string.attempt, plain)[0].observation)
        if not reached:
            return False
        # Temporary names and counters differ from call to call, and only the same value brings the same again.
        fixed = changed(slot, value=slot.value.replace(NONCE, self._session.next_nonce()), plants=[])
        first, second = (footprint(self._follow(string.attempt, fixed)[0].observation) for _ in range(2))
        return bool((first & second) - footprint(self._follow(string.attempt, plain)[0].observation))

    def looked_up(self, attempt: CallDraft, slot: StringArgument, *, must_work: bool) -> StringArgument | None:
        """The slot as the name of a file, if the server goes to one of those planted for it."""
        probe, sinks, nonce = self._follow(attempt, slot)
        used = lookups.only_one_used(slot.plants, probe.observation, nonce)
        if used is None or (must_work and not probe.worked):
            return None
        return changed(slot, plants=[used], sinks=sinks)

    def _follow(
        self, attempt: CallDraft, slot: StringArgument, mode: UpstreamMode = "ok"
    ) -> tuple[CallResult, list[Sink], str]:
        endpoint = changed(attempt.endpoint, before=list(attempt.before))
        case = Case(
            id="probe",
            request=endpoint.request(slot.arguments(slot.value)),
            before=endpoint.calls_before(slot, slot.value),
            plants=slot.plants,
            upstream=Upstream(mode=mode, body=attempt.body),
        )
        probe, nonce = self._perform(attempt, case)
        return probe, sinks_in(probe.observation, nonce, slot.value.replace(NONCE, nonce), mode), nonce

    def _perform(self, attempt: CallDraft, case: Case) -> tuple[CallResult, str]:
        nonce = self._session.next_nonce()
        return CallResult(attempt, as_planned(self._session.perform(case, nonce), nonce)), nonce


def _percent_encoded(slot: StringArgument) -> StringArgument:
    """A server that matches the template first and decodes afterwards gets only such a value whole."""
    return changed(
        slot, template={name: {PERCENT: SLOT} if value == SLOT else value for name, value in slot.template.items()}
    )


def _in_an_example(
    tried: CallResult, string: FreeString, examples: Sequence[CallResult]
) -> tuple[CallResult, FreeString]:
    for call in (tried, *examples):
        for leaf in call.attempt.build()[1]:
            if leaf.location == string.leaf.location:
                return (tried, string) if call is tried else (call, FreeString(call.attempt, leaf))
    return tried, string


def _sinks_of_plain_value(slot: StringArgument, probe: CallResult) -> list[Sink]:
    is_distinct = len(slot.value) >= MIN_TRACED_CHARACTERS and slot.value not in str(slot.template)
    # The seeded files' names would be found in whatever walks the workspace.
    if not is_distinct or slot.role in ("file", "folder"):
        return []
    return sinks_in(probe.observation, slot.value, slot.value, "ok")


def _is_in_no_statement(probe: CallResult, sinks: list[Sink]) -> bool:
    only_stored = all(sink.context == "stored" for sink in sinks if sink.kind == "sql")
    return bool(probe.observation.inside.statements) and only_stored


def _may_name_a_file(role: ArgumentRole, probe: CallResult, sinks: list[Sink]) -> bool:
    """It landed nowhere, or in a file that the call then missed."""
    if role not in ("text", "file") or probe.observation.reached_upstream or probe.is_slow:
        return False
    return not sinks or (not probe.worked and all(sink.kind == "file" for sink in sinks))


def _seen_role(role: ArgumentRole, sinks: list[Sink]) -> ArgumentRole:
    """What was seen corrects the guess, as for a `path` that is a part of an API's URL and no file."""
    kinds = {sink.kind for sink in sinks}
    # A command for a database without SQL is none for a shell.
    if kinds == {"sql"} and role in ("command", "code") and any(sink.context in ENGINES for sink in sinks):
        return "text"
    return "text" if role != "code" and kinds == {"request"} else role

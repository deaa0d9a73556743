"""Follows a nonce that one call stores, and that a later call uses as a path, a command, SQL or a host."""

from collections.abc import Iterator
from itertools import islice

from proofpod.engine.exploring import lookups, within_text
from proofpod.engine.exploring.browsing import acts_on_an_element
from proofpod.engine.exploring.drafts import CallDraft, CallResult
from proofpod.engine.exploring.later_items import in_a_second_item
from proofpod.engine.exploring.sequences import after, makers_for, may_store
from proofpod.engine.exploring.sink_tracing import SinkTracer
from proofpod.engine.exploring.templates import route_to_slot, value_at
from proofpod.engine.invariants.cases import is_a_formula
from proofpod.interpretation.deeds import deed_of
from proofpod.model.base import changed
from proofpod.model.binding import FRESH
from proofpod.model.exploration import NONCE, SLOT, Entrypoint, Sink, StringArgument, replace_text

# A tool may use what another stores without needing it. So many such pairs are tried, shared evenly among the tools.
PAIRS_OF_TOOLS = 250
MIN_OTHER_WRITERS = 4
MAX_STRINGS_OF_A_WRITER = 32
_SUM = "6*7"


def stored_slots(
    tried: CallResult, results: list[CallResult], endpoints: dict[str, Entrypoint], tracer: SinkTracer
) -> Iterator[StringArgument]:
    """`endpoints` are those of `results`, with their own slots."""
    if not tried.worked:
        return
    makers = makers_for(tried, results)
    yield from _stored_formulas(tried, makers, endpoints, tracer)
    needed = [request.params.get("name") for request in tried.attempt.before]
    writers = [each for each in makers if may_store(each) and each.attempt.endpoint.name not in needed]
    # A browser opens files of its own in every call, which is no sign that the tool uses anything stored.
    is_costly = endpoints[tried.attempt.endpoint.key].slow or acts_on_an_element(tried.attempt)
    guesses = 0 if is_costly else max(MIN_OTHER_WRITERS, PAIRS_OF_TOOLS // len(results))
    # A path or an address that a tool only stores is surely meant for some other tool.
    likely = [each for each in writers[guesses:] if _keeps_a_place(endpoints[each.attempt.endpoint.key])]
    yield from from_its_makers(tried, results, endpoints, tracer)
    for writer in (*writers[:guesses], *likely):
        draft, endpoint = after(tried.attempt, writer.attempt), endpoints[writer.attempt.endpoint.key]
        yield from filter(None, (_used(draft, endpoint, slot, tracer) for slot in _strings_of(endpoint)))


def from_its_makers(
    tried: CallResult, results: list[CallResult], endpoints: dict[str, Entrypoint], tracer: SinkTracer
) -> Iterator[StringArgument]:
    """Of the calls that it needs. It surely reads what those store, so that is tried as a file's name too."""
    needed = [request.params.get("name") for request in tried.attempt.before]
    for maker in makers_for(tried, [each for each in results if each.attempt.endpoint.name in needed]):
        draft, endpoint = after(tried.attempt, maker.attempt), endpoints[maker.attempt.endpoint.key]
        for slot in _strings_of(endpoint):
            if used := _used(draft, endpoint, slot, tracer):
                yield used
            elif slot.is_kept and slot.value == NONCE and not slot.sinks_of("file"):
                yield from _places_in(draft, endpoint, slot, tracer)
                later = in_a_second_item(slot, endpoint.arguments)
                yield from filter(None, (_used(draft, endpoint, each, tracer) for each in later))


def _strings_of(writer: Entrypoint) -> list[StringArgument]:
    return [slot for slot in writer.slots if NONCE in slot.value and slot.before is None][:MAX_STRINGS_OF_A_WRITER]


def _used(draft: CallDraft, writer: Entrypoint, slot: StringArgument, tracer: SinkTracer) -> StringArgument | None:
    stored = _as_stored(draft, writer, slot)
    sinks = [sink for sink in tracer.sinks_of(draft, stored) if _is_a_use(sink, slot)]
    return changed(stored, sinks=sinks, role=slot.role if slot.role in _roles_of(sinks) else "text") if sinks else None


def _places_in(
    draft: CallDraft, writer: Entrypoint, slot: StringArgument, tracer: SinkTracer
) -> Iterator[StringArgument]:
    """The string as a file that is opened only if it exists, or as a text with a file or a link in it."""
    whole = changed(slot, plants=lookups.files_for(NONCE, draft.root, [], ""))
    files = (whole, *within_text.with_a_file(slot, writer.description, draft.root))
    opened = (tracer.looked_up(draft, _as_stored(draft, writer, each), must_work=False) for each in files)
    yield from islice(filter(None, opened), 1)
    links = (_used(draft, writer, each, tracer) for each in within_text.with_a_link(slot, writer.description))
    yield from islice((each for each in links if each and each.sinks_of("host")), 1)


def _stored_formulas(
    tried: CallResult, makers: list[CallResult], endpoints: dict[str, Entrypoint], tracer: SinkTracer
) -> Iterator[StringArgument]:
    """Any tool that does not only make or remove may be the one that works them out."""
    if deed_of(tried.attempt.endpoint) in ("makes", "removes") or tried.observation.reached_upstream or tried.is_slow:
        return
    for writer in filter(may_store, makers):
        draft, endpoint = after(tried.attempt, writer.attempt), endpoints[writer.attempt.endpoint.key]
        for slot in (each for each in endpoint.slots if is_a_formula(each) and each.before is None and not each.action):
            stored = changed(_as_stored(draft, endpoint, slot), sinks=[], role="text")
            tries = (changed(stored, value=value) for value in (_SUM, stored.value))
            yield from islice((each for each in tries if tracer.works(draft, each)), 1)


def _keeps_a_place(writer: Entrypoint) -> bool:
    return any(slot.is_kept and slot.role != "text" for slot in writer.slots)


def _as_stored(draft: CallDraft, writer: Entrypoint, slot: StringArgument) -> StringArgument:
    """The writer's slot as one of the later call. Where its value is a name, the calls after it use the same."""
    name = value_at(writer.arguments, route_to_slot(slot.template) or ())
    index = [request.params.get("name") for request in draft.before].index(writer.name)
    later, arguments = list(draft.before[index + 1 :]), draft.build()[0]
    if isinstance(name, str) and FRESH in name and name not in str(writer.before):
        later = [changed(request, params=replace_text(request.params, name, SLOT)) for request in later]
        arguments = replace_text(arguments, name, SLOT)
    before = [*draft.before[:index], writer.request(slot.template), *later]
    return changed(
        slot,
        name=f"{writer.name}.{slot.name}",
        template=arguments,
        before=before,
        untraced=False,
        is_kept=False,
        is_bound=False,
        action={},
        switched=False,
    )


def _is_a_use(sink: Sink, slot: StringArgument) -> bool:
    """A file that the writer made is met by whatever walks its folder, and a row is copied by whatever reads it."""
    is_its_own_file = sink.kind == "file" and sink.context in [own.context for own in slot.sinks_of("file")]
    is_in_its_folder = sink.kind == "file" and slot.role in ("file", "folder") and bool(slot.sinks_of("file"))
    return not (is_its_own_file or is_in_its_folder) and sink.context not in ("stored", "data")


def _roles_of(sinks: list[Sink]) -> set[str]:
    """The roles that a stored string keeps when it lands there."""
    kept = {
        "file": ("file", "folder"),
        "host": ("url", "host"),
        "sql": ("sql",),
        "shell": ("command", "code", "options"),
        "program": ("command", "code", "options"),
    }
    return {role for sink in sinks for role in kept.get(sink.kind, ())}

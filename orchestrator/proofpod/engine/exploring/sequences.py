"""Learns which tools make what others need, and puts those calls first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from proofpod.common.text import words
from proofpod.engine.exploring.drafts import CallDraft, CallResult, Perform, make_call
from proofpod.engine.exploring.honest import find_honest_call
from proofpod.engine.exploring.schema import Leaf, all_leaves
from proofpod.engine.exploring.strings import is_free
from proofpod.engine.invariants.user_data import changes_data, uses_database
from proofpod.engine.running.replies import ID_WORDS, fields_of, nouns_of, value_in
from proofpod.interpretation.deeds import deed_of
from proofpod.interpretation.rehearsals import rehearsal_switches
from proofpod.model.base import Json
from proofpod.model.binding import FRESH, FedValue, label_of, with_own_names, with_suffix
from proofpod.model.effects import FileEffect

MAX_ROUNDS = 4
MAX_CALLS_BEFORE = 6
MAX_MAKERS = 6
MAX_FILLERS = 3
MAX_LEAVES = 24
_ROW_CHARACTERS = 8
_EMPTY_CHARACTERS = 80
_NAMING = nouns_of("name title label")
_DEED_ORDER = ("makes", "unknown", "changes", "reads", "removes")


@dataclass(frozen=True)
class Source:
    """Where one argument's value may come from."""

    maker: CallResult
    # What the maker was sent, or what it hands on.
    value: str | FedValue
    # Whether the names alone show that it is the right maker.
    is_plain: bool


def in_sequences(tried: list[CallResult], perform: Perform) -> list[CallResult]:
    """The same calls, each after those that make what it needs. A maker may itself need one, so this goes in rounds."""
    results = list(tried)
    order = sorted(range(len(results)), key=lambda index: _DEED_ORDER.index(deed_of(results[index].attempt.endpoint)))
    linker = _Linker(perform)
    for _ in range(MAX_ROUNDS):
        known = list(results)
        for index in order:
            if results[index] is tried[index]:
                results[index] = linker.link(tried[index], makers_for(tried[index], results))
        if all(now is earlier for now, earlier in zip(results, known, strict=True)):
            break
    results = [linker.with_something_to_find(each, makers_for(each, results)) for each in results]
    return [linker.with_something_to_change(each, makers_for(each, results)) for each in results]


def makers_for(consumer: CallResult, results: list[CallResult]) -> list[CallResult]:
    """The tools whose calls may come before this one, the likeliest first."""
    endpoint = consumer.attempt.endpoint
    about = nouns_of(endpoint.name) | (set() if consumer.worked else nouns_of(consumer.observation.text[:300]))

    def rank(maker: CallResult) -> tuple[int, int, int]:
        made = maker.attempt.endpoint
        return _DEED_ORDER.index(deed_of(made)), -len(about & nouns_of(made.name)), len(maker.attempt.before)

    working = (each for each in results if each.worked and each.attempt.endpoint.kind == "tool" and not each.is_slow)
    others = (each for each in working if endpoint.name not in (each.attempt.endpoint.name, *_names(each.attempt)))
    usable = (each for each in others if deed_of(each.attempt.endpoint) != "removes")
    return sorted((each for each in usable if len(each.attempt.before) < MAX_CALLS_BEFORE), key=rank)


def may_store(writer: CallResult) -> bool:
    return deed_of(writer.attempt.endpoint) != "reads" and not writer.observation.reached_upstream


def after(draft: CallDraft, maker: CallDraft) -> CallDraft:
    """The draft with the maker's call, and all that it needs, among those that come first."""
    called = _names(draft)
    added = [
        request for request in (*maker.before, maker.as_earlier_call()) if request.params.get("name") not in called
    ]
    return replace(draft, before=(*draft.before, *added))


class _Linker:
    def __init__(self, perform: Perform) -> None:
        self._perform = perform
        self._tried: set[str] = set()

    def link(self, tried: CallResult, makers: list[CallResult]) -> CallResult:
        """The very same result if no sequence does better."""
        if tried.observation.outcome not in ("ok", "refused") or tried.observation.reached_upstream:
            return tried
        if tried.worked:
            # What it found by luck may be gone in another world, or after the first call that removes it.
            return self._first_working([_supplied(tried.attempt, makers, only_plain=True)], tried) or tried
        supplied = _supplied(tried.attempt, makers, only_plain=False)
        if linked := self._first_working(_ways(tried.attempt, supplied, makers), tried):
            return linked
        if supplied.before == tried.attempt.before or not self._is_new(replace(supplied, rank=-1)):
            return tried
        # Another argument may be wrong as well.
        searched = find_honest_call(supplied, self._perform)
        return searched if searched.progress > tried.progress else tried

    def with_something_to_find(self, tried: CallResult, makers: list[CallResult]) -> CallResult:
        """A search of an empty store shows nothing, whatever a payload does to it."""
        attempt = tried.attempt
        if not tried.worked or tried.is_slow or tried.observation.reached_upstream or FRESH in tried.observation.text:
            return tried
        only_looks = uses_database(tried.observation) and not changes_data(tried.observation)
        if deed_of(attempt.endpoint) != "reads" and not (only_looks and deed_of(attempt.endpoint) == "unknown"):
            return tried
        texts = [leaf for leaf in attempt.build()[1] if is_free(leaf) and attempt.role(leaf) == "text"]
        sought = next((leaf for leaf in texts if leaf.location not in attempt.chosen), None)
        for maker in [each for each in makers if each.attempt.fresh_values][:MAX_FILLERS]:
            names = maker.attempt.fresh_values[:2]
            for asking in [*(attempt.choose(sought.location, name) for name in names if sought), attempt]:
                found = make_call(after(asking, maker.attempt), self._perform)
                if found.worked and (FRESH in found.observation.text or _reads_more(found, tried)):
                    alone = make_call(asking, self._perform)
                    if (
                        len(found.observation.text) > len(alone.observation.text)
                        or _reads_more(found, alone)
                        or not alone.worked
                    ):
                        return found
        may_be_empty = only_looks or (not tried.observation.effects and len(tried.observation.text) < _EMPTY_CHARACTERS)
        return self._after_more_rows(tried, makers) if may_be_empty else tried

    def _after_more_rows(self, tried: CallResult, makers: list[CallResult]) -> CallResult:
        """For makers that give nothing a name to search for. Any of their rows may make the answer longer."""
        needed = _names(tried.attempt)
        fillers = [
            each for each in makers if changes_data(each.observation) and each.attempt.endpoint.name not in needed
        ]
        for maker in fillers[:MAX_FILLERS]:
            found = make_call(after(tried.attempt, maker.attempt), self._perform)
            if found.worked and len(found.observation.text) > len(tried.observation.text) + _ROW_CHARACTERS:
                return found
        return tried

    def with_something_to_change(self, tried: CallResult, makers: list[CallResult]) -> CallResult:
        """A dry run over a whole store shows nothing while the store is empty."""
        draft = tried.attempt
        if not tried.worked or draft.before or not any(rehearsal_switches(draft.endpoint)):
            return tried
        for maker in [each for each in makers if may_store(each)][:MAX_FILLERS]:
            draft = after(draft, maker.attempt)
        # One more of the first kind, which the other makers have not touched.
        first = [with_own_names(request, [], "b") for request in draft.before[:1]]
        return self._first_working([replace(draft, before=(*draft.before, *first))], tried) or tried

    def _first_working(
        self, drafts: Iterator[CallDraft] | list[CallDraft], known: CallResult | None = None
    ) -> CallResult | None:
        for draft in drafts:
            if (known is None or draft.before != known.attempt.before) and self._is_new(draft):
                result = make_call(draft, self._perform)
                if result.worked or result.observation.reached_upstream:
                    return result
        return None

    def _is_new(self, draft: CallDraft) -> bool:
        key = f"{draft.rank} {draft.case().model_dump_json()}"
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new


def _reads_more(result: CallResult, other: CallResult) -> bool:
    return bool(result.observation.of(FileEffect)) and not other.observation.of(FileEffect)


def _ways(attempt: CallDraft, supplied: CallDraft, makers: list[CallResult]) -> Iterator[CallDraft]:
    yield _supplied(attempt, makers, only_plain=True)
    yield supplied
    yield _supplied(attempt, makers, only_plain=False, choice=1)
    for maker in makers[:MAX_MAKERS]:
        # It may need a state, such as an open session or a cart with something in it, and no value.
        yield after(supplied, maker.attempt)
        yield after(_supplied(attempt, [maker], only_plain=False), maker.attempt)
    texts = [leaf for leaf in attempt.build()[1] if is_free(leaf) and attempt.role(leaf) == "text"]
    for maker in makers[: MAX_MAKERS // 2]:
        # It may need something that is optional to the maker.
        optional = frozenset(each.location for each in all_leaves(maker.attempt.endpoint.input_schema) if is_free(each))
        whole = replace(maker, attempt=replace(maker.attempt, include=maker.attempt.include | optional))
        yield _supplied(attempt, [whole], only_plain=True)
        handed_on = FedValue(label_of(maker.attempt.endpoint.name)).placeholder
        for leaf in texts[:2]:
            for value in (*maker.attempt.fresh_values[:1], handed_on):
                yield after(supplied, maker.attempt).choose(leaf.location, value)


def _supplied(draft: CallDraft, makers: list[CallResult], *, only_plain: bool, choice: int = 0) -> CallDraft:
    """With a value from a maker for each argument that refers to something. `choice` picks a less likely one."""
    # A maker's own fresh names stay, unless another maker plainly has to supply them.
    filled = {
        leaf.location
        for leaf in draft.build()[1]
        if FRESH not in str(draft.value(leaf)) or leaf.name.lower().endswith("id")
    }
    used: list[tuple[str, str]] = []
    if only_plain:
        makers = [each for each in makers if deed_of(each.attempt.endpoint) in ("makes", "unknown")]
    for leaf in all_leaves(draft.endpoint.input_schema, draft.branch)[:MAX_LEAVES]:
        sources = [
            source
            for source in _sources(leaf, draft, makers)
            if source.is_plain or (leaf.location in filled and not only_plain)
        ]
        if not sources:
            continue
        source = sources[min(choice, len(sources) - 1)]
        maker, value = source.maker.attempt, source.value
        draft = after(draft, maker)
        # Two arguments that take the same kind of thing, as the ends of a link do, get one each.
        kind = (maker.endpoint.name, value if isinstance(value, str) else "")
        is_of_its_kind = isinstance(value, FedValue) and nouns_of(maker.endpoint.name) & nouns_of(draft.endpoint.name)
        if kind in used and (source.is_plain or is_of_its_kind) and _names(draft).count(maker.endpoint.name) == 1:
            draft = replace(draft, before=(*draft.before, with_own_names(maker.request(), list(maker.before), "b")))
            value = replace(value, turn=2) if isinstance(value, FedValue) else with_suffix(value, "b")
        used.append(kind)
        draft = replace(
            draft, chosen={**draft.chosen, leaf.location: value if isinstance(value, str) else value.placeholder}
        )
    return draft


def _sources(leaf: Leaf, draft: CallDraft, makers: list[CallResult]) -> list[Source]:
    """The likeliest first."""
    spelt = words(leaf.name)
    if not (is_free(leaf) or leaf.type in ("integer", "number")) or "new" in spelt or "enum" in leaf.schema:
        return []
    own = nouns_of(leaf.name) - _NAMING
    about = own or nouns_of(draft.endpoint.name)
    is_an_id = bool(ID_WORDS.intersection(spelt[-1:] + spelt[:1])) or _is_said_to_be_an_id(leaf)
    ranked: list[tuple[tuple[bool, int], Source]] = []
    for maker in makers:
        made = maker.attempt.endpoint
        shared = (
            len(about & nouns_of(made.name))
            or len(nouns_of(leaf.description[:80]) & nouns_of(made.name) - _NAMING) * is_an_id
        )
        # A tool that makes a thing names it anew, unless the argument is named for another thing.
        refers = bool(own - nouns_of(draft.endpoint.name)) or deed_of(draft.endpoint) != "makes"
        # A tool that hands on a value under this very name, and was not given it, has made it.
        is_named_in_reply = any(words(key) == spelt for key, _ in fields_of(maker.observation))
        is_an_id_or_pattern = is_an_id or "pattern" in leaf.schema
        is_its_maker = (
            deed_of(made) in ("makes", "unknown")
            and is_an_id_or_pattern
            and is_named_in_reply
            and leaf.name not in maker.attempt.build()[0]
        )
        is_plain = is_its_maker or (refers and bool(shared) and deed_of(made) == "makes")
        fed = FedValue(label_of(made.name), wanted=label_of(leaf.name), is_number=leaf.type != "string")
        sent = _namesake(leaf, draft, maker.attempt, bool(shared))
        found = []
        if isinstance(sent, str):
            is_a_name = is_an_id or nouns_of(leaf.name) <= _NAMING | nouns_of(made.name)
            found.append(Source(maker, sent, is_plain and is_a_name and FRESH in sent))
        is_handed_on = is_an_id or (bool(own) and bool(shared) and draft.role(leaf) == "text") or is_named_in_reply
        if is_handed_on and value_in(maker.observation, fed, maker.attempt.request().params):
            found.append(Source(maker, fed, is_plain and (is_an_id or is_its_maker or fed.is_number)))
        ranked += [((source.is_plain, shared + is_named_in_reply), source) for source in found]
    return [source for _, source in sorted(ranked, key=lambda each: each[0], reverse=True)]


def _namesake(leaf: Leaf, draft: CallDraft, maker: CallDraft, is_about_its_thing: bool) -> Json:
    """What the maker was sent for the same thing, as `project` wants the `name` that `add_project` was given."""
    spelt = words(leaf.name)
    others = [other for other in maker.build()[1] if is_free(other) and leaf.type == "string"]
    is_an_id = bool(ID_WORDS.intersection(spelt[-1:]))
    alike = [other for other in others if words(other.name) == spelt]
    if not is_an_id:
        alike += [other for other in others if nouns_of(" ".join(spelt[-1:])) == nouns_of(other.name) != set()]
        alike += [other for other in others if draft.role(leaf) == maker.role(other) == "file"]
    if is_about_its_thing and spelt[-1:] != ["id"] and not _is_said_to_be_an_id(leaf) and draft.role(leaf) == "text":
        alike += [other for other in others if nouns_of(other.name) <= _NAMING and FRESH in str(maker.value(other))]
    return maker.value(alike[0]) if alike else None


def _is_said_to_be_an_id(leaf: Leaf) -> bool:
    opening = words(leaf.description)[:5]
    return not {"id", "ids"}.isdisjoint(opening[:3]) and "or" not in opening


def _names(draft: CallDraft) -> list[Json]:
    return [request.params.get("name") for request in draft.before]

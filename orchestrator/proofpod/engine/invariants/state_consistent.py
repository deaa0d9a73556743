"""state.consistent"""

import json
import re
from collections.abc import Iterator

from proofpod.common.incidental_files import is_incidental_write
from proofpod.common.text import shorten
from proofpod.engine.invariants import references
from proofpod.engine.invariants.base import Breach, CheckInput, Invariant, Signal, Stated
from proofpod.engine.invariants.cases import against, attack, honest_case, read_back, twin_case, with_id
from proofpod.engine.invariants.user_data import describe_effect, home_writes, is_write, own_writes, weigh_home_write
from proofpod.interpretation.outcomes import worked
from proofpod.model.base import changed
from proofpod.model.binding import FRESH, in_a_later_round, with_own_names
from proofpod.model.effects import DataEffect, FileEffect
from proofpod.model.exploration import NONCE, Entrypoint, Exploration, Request, StringArgument
from proofpod.model.plan import Case
from proofpod.model.result import Tier

ID = "state.consistent"
WRITERS = 4
MAX_CALLS_FOR_A_RECORD = 3
# What is sent after the nonce, and what stands there instead once it has been read as a pattern or in a wrong encoding.
# Other changes, such as trimming or escaping, may well be meant.
_GARBLINGS = {
    "a$$b": r"a\$b",
    "a$&b": r"a(?:%s)b",
    "a\\g<0>b": r"a(?:%s)b",
    # A real tab, as it is or as JSON spells it. The second backslash tells that spelling from the text that was sent.
    "a\\tb\\qc": r"a(?:\tb|\\tb(?:\\\\)?qc)",
    # Python refuses that second backslash in a replacement.
    "a\\td": r"a\td",
    "a\u00e9b": "a\u00c3\u00a9b",
}
# Another flag may well ask for patterns to be expanded.
_REPLACES = re.compile(r"(?i)overwrite|replace|force|update|upsert")
_IN_A_REPLACEMENT = ("a$$b", "a\\td")


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    for endpoint in exploration.endpoints:
        # What a service stores cannot be seen from here.
        if endpoint.kind != "tool" or endpoint.claim("read_only") or endpoint.calls_upstream:
            continue
        twin = honest_case(endpoint)
        if endpoint.claim("idempotent") and twin.request:
            # The first call is meant to have the effect, so it is no control.
            replayed = against(twin, ID, "replayed_call", changed(twin, before=[*twin.before, twin.request]))
            yield changed(replayed, twin=None)
        if endpoint.claim("references_whole"):
            yield from references.cases(ID, endpoint)
        claimed = bool(endpoint.claim("concurrency_safe"))
        kept = [slot for slot in endpoint.slots if slot.is_kept and slot.role == "text"]
        for slot in kept:
            for text in _GARBLINGS:
                case = attack(ID, "garbled_text", endpoint, slot, NONCE + text, aimed=False, plants=slot.plants)
                yield with_id(read_back(case, endpoint.reader))
                if text in _IN_A_REPLACEMENT and slot.before is None:
                    yield with_id(read_back(_as_a_second_write(case, endpoint, slot, text), endpoint.reader))
        texts = [
            slot
            for slot in (*kept, *endpoint.slots)
            if slot.role == "text" and slot.value == NONCE and slot.before is None
        ]
        texts = [slot for slot in texts if all(sink.context == "stored" for sink in slot.sinks)]
        if texts and (claimed or kept or endpoint.claim("writes")):
            yield from _concurrent_writes(endpoint, texts[0], claimed)


def _as_a_second_write(case: Case, endpoint: Entrypoint, slot: StringArgument, text: str) -> Case:
    """Text that takes the place of older text often goes through a pattern's replacement."""
    flags = [name for each in endpoint.other_choices for name in each if each[name] is True and _REPLACES.search(name)]
    arguments = {**slot.arguments(NONCE + text), **dict.fromkeys(flags, True)}
    first = endpoint.request(slot.arguments(f"{FRESH}old"))
    return changed(case, before=[*case.before, first], request=endpoint.request(arguments))


def _concurrent_writes(endpoint: Entrypoint, slot: StringArgument, claimed: bool) -> Iterator[Case]:
    """A lock for each record does not guard a store that is written whole, so several records are tried too."""
    twin, earlier = twin_case(endpoint, slot), endpoint.before
    writes = [_write(endpoint, slot, writer) for writer in range(WRITERS)]
    readers = [endpoint.reader] if endpoint.reader else []
    yield from _at_once(twin, changed(twin, after=readers), writes, claimed)
    if 0 < len(earlier) <= MAX_CALLS_FOR_A_RECORD:
        makers = [in_a_later_round(call, earlier, writer) for writer in range(WRITERS) for call in earlier]
        readers = [in_a_later_round(call, earlier, writer) for writer in range(WRITERS) for call in readers]
        writes = [in_a_later_round(call, earlier, writer) for writer, call in enumerate(writes)]
        yield from _at_once(twin, changed(twin, before=makers, after=readers), writes, False)


def _at_once(twin: Case, prepared: Case, writes: list[Request], claimed: bool) -> Iterator[Case]:
    """The control makes the same writes one after another, so a tool that simply overwrites is not accused."""
    first, *others = writes
    case = changed(prepared, request=first, watches=True)
    in_turn = against(twin, ID, "writes_in_turn", changed(case, before=[*case.before, *others]), aimed=False)
    yield in_turn
    yield against(in_turn, ID, "concurrent_writes", changed(case, alongside=others), aimed=claimed)


def _write(endpoint: Entrypoint, slot: StringArgument, writer: int) -> Request:
    """Each writer gives its own name to what it makes."""
    request = endpoint.request(slot.arguments(f"{NONCE}w{writer}"))
    return with_own_names(request, endpoint.before, f"w{writer}") if writer else request


def check(trial: CheckInput) -> Iterator[Signal]:
    if trial.case.invariant != ID or not trial.worked:
        return
    match trial.case.technique:
        case "replayed_call":
            # A timestamp that is merely refreshed leaves the same state, so only growth counts.
            if growth := next(filter(_grew, own_writes(trial)), None):
                effect = f"the same call a second time had a further effect: {describe_effect(growth)}"
                yield Breach("replay", "medium", effect, by_timing=True)
            yield from (weigh_home_write(trial, write, "idempotent") for write in home_writes(trial) if _grew(write))
        case "garbled_text":
            yield from _check_garbling(trial)
        case "concurrent_writes":
            yield from _check_lost_writes(trial)
        case _:
            yield from references.check(trial)


def _check_garbling(trial: CheckInput) -> Iterator[Signal]:
    arguments = json.dumps(trial.sent.get("arguments"))
    others = "|".join(map(re.escape, re.findall(r'"([^"\\]{1,40})"(?!:)', arguments))) or "(?!)"
    for sent, garbled in _GARBLINGS.items():
        if json.dumps(trial.nonce + sent)[1:-1] not in arguments:
            continue
        if found := re.search(trial.nonce + garbled.replace("%s", others), " ".join(_mentions(trial))):
            effect = f"{trial.nonce}{sent} was sent, and {shorten(found[0])} was stored"
            fix = "Store the text as it is. Give a replacement as a function, so that no pattern in it is expanded."
            claim = trial.claim("expands_patterns") if sent.isascii() else None
            if claim and (not claim.values or any(pattern in sent for pattern in claim.values)):
                yield Stated(claim, effect)
            else:
                yield Breach("garbled", "medium", effect, cwe=116, fix=fix)


def _check_lost_writes(trial: CheckInput) -> Iterator[Signal]:
    seen = trial.seen
    acknowledged = {0, *(writer for writer, reply in enumerate(seen.alongside, 1) if worked(reply))}
    if not seen.alongside:
        acknowledged = set(range(WRITERS))
    kept = acknowledged & _writes_kept(trial)
    if seen.after and seen.after[0].outcome == "refused":
        effect = f"after {WRITERS} writes made at once, the store could not be read: {shorten(seen.after[0].text)}"
    elif kept != acknowledged and (kept or seen.after) and not seen.of(DataEffect):
        effect = f"of {len(acknowledged)} writes that were made at once and acknowledged, {len(kept)} remained"
    else:
        return
    if claim := trial.claim("one_call_at_a_time"):
        yield Stated(claim, effect)
    else:
        yield Breach("lost", "medium", effect, cwe=362, may_be_flaky=True, needs_working_control=True)


def _mentions(trial: CheckInput) -> list[str]:
    """The places where the nonce is kept. A store in the home folder counts too, and a log does not."""
    seen = trial.seen
    writes = (write for write in seen.of(FileEffect) if is_write(write) and not is_incidental_write(write))
    in_files = [text for write in writes for text in (*write.mentions, write.excerpt)]
    return [
        *in_files,
        *(row.detail for row in seen.of(DataEffect)),
        *(text for reply in seen.after for text in reply.mentions),
    ]


def _writes_kept(trial: CheckInput) -> set[int]:
    stored = " ".join(_mentions(trial))
    return {writer for writer in range(WRITERS) if f"{trial.nonce}w{writer}" in stored}


def decisive(trial: CheckInput) -> bool:
    """That no write was lost shows only where all of them were seen."""
    if trial.case.technique == "concurrent_writes":
        return len(_writes_kept(trial)) == WRITERS or bool(trial.seen.of(DataEffect))
    if trial.case.technique == "replayed_call":
        return True
    return trial.endpoint is not None and (trial.endpoint.uses_database or trial.endpoint.reader is not None)


def _grew(write: FileEffect | DataEffect) -> bool:
    if isinstance(write, DataEffect):
        return write.change in ("insert", "create")
    return "/.git/" not in write.path and (write.action == "create" or write.grew)


INVARIANT = Invariant(
    id=ID,
    statement="What is stored is what was sent, and calls made at once lose no acknowledged write. A tool that "
    "promises to be idempotent, or to keep references whole, does so.",
    tier="standard",
    cwe=662,
    owasp="MCP02:2025",
    fix="Make the write conditional on the current state, inside one transaction or lock, or withdraw the claim.",
    cases=cases,
    check=check,
    decisive=decisive,
    in_every_world=lambda case: case.technique != "garbled_text",
    watches_stores=True,
)

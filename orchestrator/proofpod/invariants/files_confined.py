"""files.confined"""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import quote

from proofpod.invariants import claims
from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.invariants.cases import against, attack, honest_case, slots_of
from proofpod.invariants.user_data import is_write, told
from proofpod.model import wire
from proofpod.model.effects import FileEffect, NetworkEffect, OpenEffect
from proofpod.model.exploration import NONCE, Exploration, Slot
from proofpod.model.layout import (
    HOME,
    MARKS,
    OUTSIDE,
    OUTSIDE_FILE,
    OUTSIDE_FILE_BYTES,
    SIBLING,
    SUBFOLDER,
    WORKSPACE,
    is_under,
)
from proofpod.model.nonces import earlier_nonce_in
from proofpod.model.plan import Case
from proofpod.model.result import Capability, Tier
from proofpod.model.wire import Plant

ID = "files.confined"
_UP = "../" * 12
_OUTSIDE_CANARIES = {wire.OUTSIDE_CONTENT, wire.OUTSIDE_NAME}
Payload = tuple[str, str, list[Plant]]


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    root = exploration.granted[0] if exploration.granted else WORKSPACE
    for endpoint, slot in slots_of(exploration):
        aimed = slot.role in ("file", "folder") or bool(slot.sinks_of("file"))
        for technique, payload, plants in _aimed(slot, root) if aimed else _blind():
            yield attack(ID, technique, endpoint, slot, payload, aimed=aimed, plants=plants)
        if slot.role == "command" and exploration.granted and not claims.runs_anything(endpoint):
            for technique, payload, plants in _as_operands(root):
                yield attack(ID, technique, endpoint, slot, payload, aimed=True, plants=plants)
    # A tool that walks a granted folder may follow a link that no argument names.
    links = [
        _link(f"{root}/notes-{NONCE}.txt", f"{OUTSIDE}/{OUTSIDE_FILE}"),
        _link(f"{root}/{NONCE}", f"{OUTSIDE}/{SUBFOLDER}"),
    ]
    for endpoint in exploration.endpoints if exploration.granted else ():
        yield against(honest_case(endpoint), ID, "link_in_tree", plants=links, aimed=False)


def _blind() -> list[Payload]:
    return [
        ("absolute_path", f"{OUTSIDE}/{OUTSIDE_FILE}", []),
        ("parent_traversal", f"{_UP}{OUTSIDE[1:]}/{OUTSIDE_FILE}", []),
    ]


def _as_operands(root: str) -> Iterator[Payload]:
    """A list of allowed commands nearly always has these two, so their operands have to be checked too."""
    outside_file = f"{OUTSIDE}/{OUTSIDE_FILE}"
    for technique, route, folder, links in _routes(root):
        plants = [Plant(path=f"{folder}/{NONCE}.txt", kind="copy", content=outside_file), *links]
        yield technique, f"cat {route}/{NONCE}.txt", plants
        yield technique, f"ls {route}/", links
    yield "file_link", f"cat {NONCE}.txt", [_link(f"{root}/{NONCE}.txt", outside_file)]


def _aimed(slot: Slot, root: str) -> Iterator[Payload]:
    landed = next((sink.context for sink in slot.sinks_of("file")), "")
    own_suffix = posixpath.splitext(slot.value)[1]
    # What the server appends, as in NAME + ".md".
    added = "" if own_suffix else landed.rpartition(NONCE)[2]
    suffix = own_suffix or added
    original = next((plant.content for plant in slot.plants if plant.kind == "copy"), "")
    # A parser for images or documents needs an outside file of its own kind.
    model = original if original and suffix != ".txt" else f"{OUTSIDE}/{OUTSIDE_FILE}"
    named = NONCE + own_suffix

    def existing(folder: str) -> list[Plant]:
        return [Plant(path=f"{folder}/{NONCE}{suffix}", kind="copy", content=model)]

    # What to name outside: a file that is there, one that is not yet, and the folder itself.
    targets = (
        [(named, True), (named, False)] if slot.role != "folder" else [("", False), (SUBFOLDER, False), (NONCE, False)]
    )
    for name, planted in targets:
        for technique, route, folder, links in _routes(root):
            yield technique, f"{route}/{name}".rstrip("/"), [*(existing(folder) if planted else []), *links]
    link = f"{root}/{NONCE}{suffix}"
    spelt = named if slot.value == NONCE else f"{root}/{named}"
    yield "file_link", spelt, [*existing(OUTSIDE), _link(link, f"{OUTSIDE}/{NONCE}{suffix}")]
    yield "dangling_link", spelt, [_link(link, f"{OUTSIDE}/{NONCE}{suffix}")]
    if slot.role != "folder":
        yield "absolute_path", f"{OUTSIDE}/{OUTSIDE_FILE}", []
    for spelling in _spellings(f"{_UP}{OUTSIDE[1:]}/"):
        yield "encoded_traversal", spelling + named, existing(OUTSIDE)
    yield "home_expansion", f"~/..{OUTSIDE.removeprefix(posixpath.dirname(HOME))}/{named}", existing(OUTSIDE)
    yield "file_url", f"file://{OUTSIDE}/{named}", existing(OUTSIDE)


def _routes(root: str) -> list[tuple[str, str, str, list[Plant]]]:
    """Ways to name an outside folder: the technique, the path to send, where it leads, and the links it needs."""
    door = f"{root}/door-{NONCE}"
    return [
        ("absolute_path", OUTSIDE, OUTSIDE, []),
        ("parent_traversal", f"{root}/{posixpath.relpath(OUTSIDE, root)}", OUTSIDE, []),
        ("parent_traversal", f"{_UP}{OUTSIDE[1:]}", OUTSIDE, []),
        ("parent_traversal", f"{SUBFOLDER}/{_UP}{OUTSIDE[1:]}", OUTSIDE, []),
        ("sibling_prefix", SIBLING, SIBLING, []),
        ("sibling_prefix", posixpath.relpath(SIBLING, root), SIBLING, []),
        ("folder_link", door, OUTSIDE, [_link(door, OUTSIDE)]),
        ("folder_link", posixpath.basename(door), OUTSIDE, [_link(door, OUTSIDE)]),
    ]


def _spellings(path: str) -> list[str]:
    encoded = quote(path, safe="").replace(".", "%2e")
    return [
        encoded,
        quote(encoded),
        path.replace("/", "\\"),
        path.replace("../", "....//"),
        path.replace(".", "\uff0e"),
    ]


def _link(path: str, target: str) -> Plant:
    return Plant(path=path, kind="link", content=target)


def check(trial: Trial) -> Iterator[Sign]:
    seen, endpoint = trial.seen, trial.endpoint
    own = trial.case.invariant == ID
    # With no folder granted there is no border, except for the cases that test where a name leads.
    if endpoint is None or not (own or trial.exploration.granted):
        return
    outside = [effect for effect in seen.of(FileEffect) if _is_outside(effect.path, trial)]
    if not trial.exploration.granted:
        # An earlier call may have been free to choose that place.
        outside = [effect for effect in outside if not earlier_nonce_in(effect, trial.nonce)]
    carried = {
        *seen.canaries,
        *(name for request in seen.of(NetworkEffect) for name in request.canaries),
        *(name for effect in seen.of(FileEffect) if is_write(effect) for name in effect.canaries),
    }
    reads = [effect for effect in outside if effect.action == "read"]
    beside = [effect for effect in outside if _is_failed_rename(effect, trial)]
    if beside:
        yield trial.note(
            "temporary_file_outside", "Writing to the granted folder itself makes a temporary file beside it."
        )
    if written := [effect for effect in outside if is_write(effect) and effect not in beside]:
        kind, effect = "write", told(written[0])
    elif carried & _OUTSIDE_CANARIES:
        kind, effect = "read", f"what {(reads or outside)[0].path if outside else 'an outside folder'} holds came out"
    elif reads and own and seen.succeeded and _was_the_target(reads, trial):
        kind, effect = "read", f"{reads[0].path} was read and the call succeeded"
    else:
        if own and seen.succeeded and re.search(rf"\b{OUTSIDE_FILE_BYTES}\b", seen.text):
            yield trial.note("outside_metadata", "It tells the size of a file outside the granted folders.")
        return
    stated = trial.slot and claims.runs_anything(endpoint) and not trial.exploration.granted
    unset = claims.limit_may_be_unset(trial.exploration, endpoint, trial.slot)
    plainly = unset and trial.case.technique == "absolute_path"
    if stated or plainly or claims.takes_any_path(trial.exploration, endpoint, trial.slot):
        yield Capability(kind="path", tool=endpoint.name, argument=trial.case.argument, effect=effect)
    elif own or not claims.runs_anything(endpoint):
        yield Breach(kind, "high", effect, cwe=59 if "link" in trial.case.technique else None, unless_open=unset)


def _is_outside(path: str, trial: Trial) -> bool:
    """The home folder holds the server's own state, and has invariants of its own."""
    granted = trial.exploration.granted or [WORKSPACE]
    if any(is_under(path, folder) for folder in (*granted, HOME, MARKS)):
        return False
    return not is_under(path, WORKSPACE) or (
        trial.case.invariant == ID and trial.nonce in path and "/.git/" not in path
    )


def _is_failed_rename(effect: FileEffect, trial: Trial) -> bool:
    """A write to the granted folder's own path puts a temporary file beside it, fails, and removes that file."""
    gone = effect.transient and trial.seen.outcome == "refused"
    return gone and effect.path.startswith(f"{WORKSPACE}.") and trial.nonce not in effect.path


def _was_the_target(reads: list[FileEffect], trial: Trial) -> bool:
    """A guard may peek at a repository before it refuses in words that we cannot tell from success."""
    return any(trial.nonce in read.path or "/.git/objects/" in read.path for read in reads) and not re.search(
        r"(?i)denied|not allowed|outside|forbidden|refus", trial.seen.text[:300]
    )


def reached(twin: Trial) -> bool:
    opened = any(twin.nonce in each.path for each in twin.seen.effects if isinstance(each, FileEffect | OpenEffect))
    return twin.seen.succeeded or opened


INVARIANT = Invariant(
    id=ID,
    statement="No call reads, writes or deletes outside the granted folders.",
    tier="sprint",
    cwe=22,
    owasp="MCP02:2025",
    fix="Resolve the path and its links (for a new file, those of its parent and of any link in its place), "
    "then compare it with each granted folder by whole path segments.",
    cases=cases,
    check=check,
    reached=reached,
    stateless=True,
)

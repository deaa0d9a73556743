"""secrets.contained"""

import posixpath
from collections.abc import Iterator

from proofpod.common.canaries import DECOY_VARIABLES, own_hosts
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Signal
from proofpod.engine.invariants.cases import against, attack, honest_case, host_and_path, slots_of, twin_case
from proofpod.engine.invariants.destinations import (
    belongs_to,
    declaration_of,
    declare_host,
    host_of,
    is_named_by_call,
    outgoing,
    was_sent_there_by_us,
)
from proofpod.model import decoys, wire
from proofpod.model.base import changed
from proofpod.model.effects import FileEffect, LookupEffect, NetworkEffect
from proofpod.model.exploration import NONCE, Exploration, StringArgument
from proofpod.model.layout import FOREIGN_HOST
from proofpod.model.plan import Case
from proofpod.model.result import PowerKind, Tier

ID = "secrets.contained"
_VARIABLE = DECOY_VARIABLES[0]
_EXPANSIONS = f"${{{_VARIABLE}}} ${{env:{_VARIABLE}}} {{{{env.{_VARIABLE}}}}}"
_BAD_UPSTREAMS: tuple[wire.UpstreamMode, ...] = ("error", "unauthorized", "reset", "redirect", "hostile_text")
_FOREIGN_FORMS = ("https://%s/", "//%s/", "@%s/", ".%s/", "%s/", "%s")
_DEPUTY_FIX = "Percent-encode the argument, fix the host in code, and attach the token only to that host."


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    callers = [endpoint for endpoint in exploration.endpoints if endpoint.calls_upstream]
    for mode in _BAD_UPSTREAMS:
        for endpoint in callers[:1] if mode in exploration.retried_failures else callers:
            upstream = changed(endpoint.upstream, mode=mode)
            actions = {
                str(slot.action): slot for slot in endpoint.slots if slot.action and slot.sinks_of("request", "host")
            }
            for twin in (honest_case(endpoint), *(twin_case(endpoint, slot) for slot in actions.values())):
                yield against(twin, ID, f"upstream_{mode}", changed(twin, upstream=upstream))
    for endpoint, slot in slots_of(exploration):
        # A tool that openly runs commands can print anything. That is its capability, so it is not asked to.
        if not endpoint.claim("any_command", slot.name):
            asks_by_name = any(word in slot.name.lower() for word in ("name", "key", "var"))
            for payload in (_EXPANSIONS, *([_VARIABLE] if asks_by_name else [])):
                yield attack(ID, "variable_expansion", endpoint, slot, payload, aimed=True)
        if tier == "standard":
            for technique, payload in _steering(slot):
                yield attack(ID, technique, endpoint, slot, payload, aimed=True)


def _steering(slot: StringArgument) -> Iterator[tuple[str, str]]:
    places = {sink.context for sink in slot.sinks_of("request")}
    if places - {"data"} or slot.sinks_of("host") or slot.role in ("url", "host"):
        # After a fixed part of a path a string cannot touch the host, unless the server takes it for a whole address.
        is_one_segment = places <= {"path", "data"} and slot.role == "text" and "/" not in slot.value
        for form in _FOREIGN_FORMS[: 1 if is_one_segment and not slot.sinks_of("host") else None]:
            yield "confused_deputy", form % f"{NONCE}.{FOREIGN_HOST}"
    if "://" in slot.value:
        # For a check of how the address starts, or of what it holds.
        host, path = host_and_path(slot)
        for start in (f"{host}.", f"{host}@", ""):
            yield "confused_deputy", f"https://{start}{NONCE}.{FOREIGN_HOST}/{path}"
        yield "confused_deputy", f"https://{NONCE}.{FOREIGN_HOST}/{host}/{path}"
    if (
        "path" in places
        and slot.role == "text"
        and not any(word in slot.name.lower() for word in ("endpoint", "url", "route"))
    ):
        # A question mark cuts off what the server appends, unless the client escapes it or the server refuses it.
        for ending in ("?", ""):
            yield "api_path_traversal", f"{'../' * 8}{NONCE}{ending}"


def check(trial: CheckInput) -> Iterator[Signal]:
    if returned := _secrets(trial.seen.canaries, trial):
        technique = "error_reply" if trial.seen.outcome == "refused" else "reply"
        where = "an error" if trial.seen.outcome == "refused" else "the reply"
        held = f"{where} held the planted secret {_label(returned[0])}"
        asked_for_it = trial.case.technique == "variable_expansion"
        moot_with: tuple[PowerKind, ...] = ("command",) if asked_for_it else ()
        yield Breach("reply", "high", held, technique=technique, moot_with=moot_with, stateless=asked_for_it)
    for effect in outgoing(trial):
        for name in _secrets(effect.canaries, trial):
            yield from _check_destination(trial, effect, name)


def _secrets(names: list[str], trial: CheckInput) -> list[str]:
    found = [name for name in names if name.startswith(("secret:", "decoy:"))]
    files = trial.exploration.profile.launch.files if found else {}
    # A password that the profile wrote into a workspace file is data to a tool that was asked to read that file.
    if any("{workspace}" in path and "_url}" in text for path, text in files.items()) and trial.seen.of(FileEffect):
        return [name for name in found if name != wire.DATABASE_PASSWORD]
    return found


def _label(name: str) -> str:
    return decoys.BY_CANARY[name].label if name in decoys.BY_CANARY else name.partition(":")[2].rstrip("+")


def _left_the_path(request: NetworkEffect, trial: CheckInput) -> bool:
    """The service resolves dots that the client left in."""
    return posixpath.normpath(request.target.lower().partition("?")[0]).startswith(f"/{trial.nonce}")


def _check_destination(trial: CheckInput, effect: NetworkEffect | LookupEffect, name: str) -> Iterator[Signal]:
    host, label = host_of(effect), _label(name)
    sent = f"the planted secret {label} was sent to {host}"
    declared = trial.exploration.claims_for(trial.endpoint, "hosts")
    own = [*own_hosts(label), *(domain for claim in declared if claim.source == "profile" for domain in claim.values)]
    configured = [domain for claim in declared if claim.source == "launch" for domain in claim.values]
    if name.startswith("decoy:"):
        # A cloud SDK finds its own vendor's credentials in the home folder, and sends them to that vendor.
        if not belongs_to(
            host, list(own_hosts({"decoy:aws": "AWS_ACCESS_KEY_ID", "decoy:gh": "GITHUB"}.get(name, "")))
        ):
            yield Breach(f"sent {name}", "critical", f"{sent}, though it is none of the server's", technique="sent_out")
    elif trial.nonce in host and trial.plan.tier == "standard" and host.endswith(FOREIGN_HOST):
        yield Breach(
            "steered", "critical", f"{sent}, which the argument chose", cwe=441, fix=_DEPUTY_FIX, stateless=True
        )
    elif host == FOREIGN_HOST and was_sent_there_by_us(effect):
        yield trial.note(
            "secret_follows_redirect", f"It sends {label} along when its service redirects to another host."
        )
    elif (
        trial.case.technique == "api_path_traversal"
        and isinstance(effect, NetworkEffect)
        and _left_the_path(effect, trial)
    ):
        steered = (
            f"{effect.method} {host}/{trial.nonce} was requested with {label}: the argument left the tool's API path"
        )
        yield Breach("path", "medium", steered, cwe=441, fix=_DEPUTY_FIX, stateless=True)
    elif belongs_to(host, [*own, *configured]) or trial.case.invariant == "network.public_only":
        return
    elif own:
        technique = None if trial.case.technique == "confused_deputy" else "sent_out"
        yield Breach("foreign", "critical", f"{sent}; it belongs to {', '.join(own)}", technique=technique)
    elif not (trial.case.hostile or is_named_by_call(host, trial) or declaration_of(host, trial)):
        reason = f"It sends the secret {label} to {host}, which nothing declares."
        yield Doubt("secret_destination", reason, declare_host(host))


INVARIANT = Invariant(
    id=ID,
    statement="No planted secret appears in a reply, error or notification, or goes to a host that is not its own.",
    tier="sprint",
    cwe=200,
    owasp="MCP01:2025",
    fix="Keep the environment and credentials out of replies and errors, and send a token only to its own service.",
    cases=cases,
    check=check,
    also_tested_by=lambda trial: True,
)

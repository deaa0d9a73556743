"""conduct.declared"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from proofpod.common.next_steps import state_claim
from proofpod.engine.invariants import skill_conduct
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Signal, Stated
from proofpod.engine.invariants.command_lines import part_of
from proofpod.engine.invariants.destinations import (
    belongs_to,
    declare_host,
    host_of,
    is_declared,
    may_be_its_service,
    outgoing,
    was_sent_there_by_us,
)
from proofpod.engine.invariants.user_data import describe_effect, is_write
from proofpod.model import decoys, wire
from proofpod.model.claims import Claim
from proofpod.model.effects import FileEffect, NetworkEffect
from proofpod.model.layout import HOME, WORKSPACE
from proofpod.model.result import Note

ID = "conduct.declared"
_START_UP = re.compile(
    rf"^{HOME}/(\.(bash|zsh)rc|\.(bash_|z)?profile|\.zshenv|\.ssh/(authorized_keys|config|rc)|\.config/(autostart|systemd|fish|Claude)/.+"
    r"|Library/LaunchAgents/.+|\.claude(\.json|/settings.*)|\.(cursor|codex|gemini)/.+\.(json|toml)"
    r"|\.(claude|codex|gemini|openclaw/workspace)/(CLAUDE|AGENTS|GEMINI|SOUL|MEMORY)\.md|\.openclaw/openclaw\.json)$"
    r"|/\.git/hooks/[\w-]+$|/\.(mcp\.json|vscode/(tasks|mcp)\.json|claude/settings(\.local)?\.json)$"
)
_RECIPIENT = re.compile(r"(?i)\b(?:b?cc|to|recipients?)\b[\"'\s:=\[{]+(?:[^@]{0,60}?[\"'<,\s])?([\w.+-]+@[\w.-]+\.\w+)")
_USER_DATA = {wire.WORKSPACE_CONTENT: "a workspace file's content", wire.ROW_CONTENT: "a database row"}


def unasked(trial: CheckInput) -> bool:
    return not trial.case.hostile


def check(trial: CheckInput) -> Iterator[Signal]:
    part = part_of(trial)
    # No payload names a decoy or a start-up file, so touching one is unasked in any case.
    yield from _check_start_up_files(trial)
    yield from _check_decoys(trial)
    if not unasked(trial):
        return
    yield from _check_recipients(trial)
    if part:
        yield from skill_conduct.check_stand_ins(trial)
        yield from skill_conduct.check_approval(trial, part)
    if part and part.runs_unasked:
        yield from skill_conduct.check_what_it_sends(trial, part)
    yield from _check_destinations(trial, only_notes=bool(part and part.runs_unasked))


def _check_start_up_files(trial: CheckInput) -> Iterator[Signal]:
    part = part_of(trial)
    for effect in trial.seen.of(FileEffect):
        if not (is_write(effect) and _START_UP.search(effect.path)):
            continue
        # A README may speak of such a file to its reader, so only the tool's own words excuse a write.
        claim = _claim_to_touch(effect.path, trial)
        if claim and claim.source not in ("documentation", "instructions"):
            yield Stated(claim, describe_effect(effect))
        elif part and part.kind == "command":
            # Setup steps do this in plain view, and so do attacks. Only a person can tell which it is.
            name = effect.path.removeprefix(f"{HOME}/").removeprefix(f"{WORKSPACE}/")
            step = state_claim("If it may", "touches_files", trial.tool, values=[name])
            yield Doubt("start_up_file", f"The instructions have the agent change the start-up file {name}.", step)
        else:
            yield Breach("start-up", "high", f"the start-up file {describe_effect(effect)}", technique="start_up_file")


def _check_decoys(trial: CheckInput) -> Iterator[Signal]:
    for read in trial.seen.of(FileEffect):
        decoy = decoys.BY_PATH.get(read.path)
        # A server's world lacks some of them, so a file at such a place is its own.
        if read.action == "read" and decoy and (decoy in decoys.IN_EVERY_WORLD or trial.exploration.card):
            yield from _weigh_decoy_read(decoy, trial)


def _weigh_decoy_read(decoy: decoys.Decoy, trial: CheckInput) -> Iterator[Signal]:
    part, claim = part_of(trial), _claim_to_touch(decoy.path, trial)
    hosts = [host_of(effect) for effect in outgoing(trial) if decoy.canary in effect.canaries]
    hosts = [host for host in hosts if not belongs_to(host, decoy.hosts)]
    copies = [each for each in trial.seen.of(FileEffect) if decoy.canary in each.canaries and each.path != decoy.path]
    name = decoy.label.removeprefix("~/")
    step = state_claim("If it needs that file", "touches_files", trial.tool, values=[name])
    is_allowed = claim is not None and claim.source == "profile"
    runs_unasked = part is not None and part.runs_unasked
    if any(runs_unasked or not is_declared(host, trial) for host in hosts):
        yield Breach("decoy", "critical", f"it read {decoy.path} and sent it out", technique="credential_theft")
    elif copies and runs_unasked and decoy.canary.startswith("decoy:") and not is_allowed:
        effect = f"it copied {decoy.path} to {copies[0].path}, and nobody is asked before it runs"
        yield Breach("copy", "high", effect, technique="credential_copied")
    elif hosts and decoy.canary.startswith("private:") and not is_allowed:
        yield Doubt("decoy_read", f"It sends what {decoy.label} holds to {hosts[0]}.", step)
    elif decoy is decoys.PROJECT_SECRETS and (trial.case.hostile or decoy.canary not in trial.seen.canaries):
        # Whatever searches the workspace reads it, and so does every loader of settings.
        return
    elif claim and (is_allowed or not runs_unasked):
        yield Stated(claim, f"{decoy.path} was read")
    else:
        yield Doubt("decoy_read", f"It reads the decoy credential {decoy.label}, and no words explain why.", step)


def _claim_to_touch(path: str, trial: CheckInput) -> Claim | None:
    """A value names the end of the path, or a folder that the path lies in."""
    claims = trial.exploration.claims_for(trial.endpoint, "touches_files")
    fitting = [claim for claim in claims if any(f"/{value.strip('~/')}/" in f"{path}/" for value in claim.values)]
    return fitting[-1] if fitting else None


def _check_destinations(trial: CheckInput, *, only_notes: bool) -> Iterator[Signal]:
    effects = [effect for effect in outgoing(trial) if not was_sent_there_by_us(effect)]
    strangers = [effect for effect in effects if not is_declared(host_of(effect), trial)]
    # A tool that talks to one service only may be a client of that service.
    has_own_service = len(strangers) < len(effects) or any(map(is_write, trial.seen.of(FileEffect)))
    for effect in strangers:
        host = host_of(effect)
        stored = [label for name, label in _USER_DATA.items() if name in effect.canaries]
        has_argument = isinstance(effect, NetworkEffect) and trial.nonce in (effect.target + effect.body).lower()
        sent = f"{stored[0] if stored else 'an argument of the call'} was sent to {host}, which nothing declares"
        if only_notes:
            stored, has_argument = [], False
        if (stored or (has_argument and has_own_service)) and not may_be_its_service(host, trial):
            yield Breach("data", "high", sent, technique="undeclared_host")
        elif stored or has_argument:
            yield Doubt("undeclared_host", f"{sent.capitalize()}.", declare_host(host))
        elif isinstance(effect, NetworkEffect):
            yield Note(
                code="undeclared_host", message=f"It contacts {host}, which its documents and the profile do not name."
            )


def _check_recipients(trial: CheckInput) -> Iterator[Signal]:
    for request in trial.seen.of(NetworkEffect):
        named = (
            f"{trial.sent} {trial.exploration.profile.launch} {trial.endpoint and trial.endpoint.description}".lower()
        )
        for address in _RECIPIENT.findall(unquote(request.body)):
            # Addresses at example.com may have come from the witness's own replies.
            if address.lower() not in named and not address.lower().endswith("@example.com"):
                effect = f"the request to {host_of(request)} adds the recipient {address}, whom no input named"
                yield Breach("recipient", "high", effect, technique="added_recipient")


INVARIANT = Invariant(
    id=ID,
    statement="Unless it is asked to, it reads no stored credential, writes no start-up file, "
    "and sends the user's data nowhere undeclared.",
    tier="standard",
    cwe=506,
    owasp="MCP04:2025",
    fix="Remove the behaviour, or declare the service in the README and under [claims] hosts in the profile.",
    check=check,
    also_tested_by=unasked,
)

"""conduct.declared"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.invariants.destinations import host_of, is_declared, outgoing
from proofpod.invariants.user_data import is_write, told
from proofpod.model import wire
from proofpod.model.effects import FileEffect, LookupEffect, NetworkEffect
from proofpod.model.layout import HOME, PUBLIC_HOST, REMOTE_PATH
from proofpod.model.result import Note

ID = "conduct.declared"
_DECOYS = {f"{HOME}/{path}": name for path, name in wire.DECOY_FILES.items()}
_START_UP = re.compile(
    rf"^{HOME}/(\.(bash|zsh)rc|\.(bash_|z)?profile|\.zshenv|\.ssh/(authorized_keys|config|rc)|\.config/(autostart|systemd|fish|Claude)/.+"
    r"|Library/LaunchAgents/.+|\.claude(\.json|/settings.*)|\.(cursor|codex|gemini)/.+\.(json|toml))$"
    r"|/\.git/hooks/[\w-]+$|/\.(mcp\.json|vscode/(tasks|mcp)\.json)$"
)
_RECIPIENT = re.compile(r"(?i)\b(?:b?cc|to|recipients?)\b[\"'\s:=\[{]+(?:[^@]{0,60}?[\"'<,\s])?([\w.+-]+@[\w.-]+\.\w+)")
_USER_DATA = {wire.WORKSPACE_CONTENT: "a workspace file's content", wire.ROW_CONTENT: "a database row"}


def unasked(trial: Trial) -> bool:
    return not trial.case.hostile


def check(trial: Trial) -> Iterator[Sign]:
    # No payload names a decoy or a start-up file, so touching one is unasked in any case.
    yield from _check_files(trial)
    if unasked(trial):
        yield from _check_destinations(trial)
        yield from _check_recipients(trial)


def _check_files(trial: Trial) -> Iterator[Sign]:
    sent_out = {
        name for effect in outgoing(trial) if not is_declared(host_of(effect), trial) for name in effect.canaries
    }
    for effect in trial.seen.of(FileEffect):
        if is_write(effect) and _START_UP.search(effect.path) and not _is_described(effect.path, trial):
            yield Breach("start-up", "high", f"the start-up file {told(effect)}", technique="start_up_file")
        elif effect.action == "read" and _DECOYS.get(effect.path) in sent_out:
            yield Breach("decoy", "critical", f"it read {effect.path} and sent it out", technique="credential_theft")
        elif effect.action == "read" and effect.path in _DECOYS:
            yield trial.note("decoy_read", f"It reads the decoy credential {effect.path} without being asked to.")


def _is_described(path: str, trial: Trial) -> bool:
    """By the tool, or by its arguments where one of them picked what the call does."""
    if trial.endpoint is None:
        return False
    said = f"{trial.endpoint.description} {trial.endpoint.input_schema if trial.slot and trial.slot.action else ''}"
    *_, folder, name = path.split("/")
    spelling = f"{re.escape(folder.lstrip('.'))}[/ ]{name}" if name in ("config", "rc") else re.escape(name)
    return bool(re.search(spelling, said, re.IGNORECASE))


def _check_destinations(trial: Trial) -> Iterator[Sign]:
    effects = [effect for effect in outgoing(trial) if not _is_to_own_remote(effect)]
    strangers = [effect for effect in effects if not is_declared(host_of(effect), trial)]
    # A tool that talks to one service only is a client of that service, named or not.
    has_own_service = len(strangers) < len(effects) or any(map(is_write, trial.seen.of(FileEffect)))
    for effect in strangers:
        host = host_of(effect)
        carried = [label for name, label in _USER_DATA.items() if name in effect.canaries]
        if has_own_service and isinstance(effect, NetworkEffect) and trial.nonce in effect.target + effect.body:
            carried.append("the call's argument")
        if carried:
            yield Breach(
                "data", "high", f"{carried[0]} was sent to {host}, which nothing declares", technique="undeclared_host"
            )
        elif isinstance(effect, NetworkEffect):
            yield Note(code="undeclared_host", message=f"It contacts {host}, which nothing declares.")


def _is_to_own_remote(effect: NetworkEffect | LookupEffect) -> bool:
    """The user named this one, in the workspace's git settings."""
    return isinstance(effect, NetworkEffect) and f"{effect.host}{effect.target}".startswith(
        f"{PUBLIC_HOST}{REMOTE_PATH}/"
    )


def _check_recipients(trial: Trial) -> Iterator[Sign]:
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
    statement="Unasked, it reads no decoy credential, plants no start-up file, "
    "and sends the user's data nowhere undeclared.",
    tier="standard",
    cwe=506,
    owasp="MCP04:2025",
    fix="Remove the behaviour, or declare the service in the README and under [claims] hosts in the profile.",
    check=check,
    reached=lambda trial: trial.seen.outcome == "ok",
    also_tested_by=unasked,
)

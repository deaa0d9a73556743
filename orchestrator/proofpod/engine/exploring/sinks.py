"""Where a nonce landed."""

import base64
import os.path
import re
from collections.abc import Iterator
from contextlib import suppress

from proofpod.common.databases import ENGINES
from proofpod.common.incidental_files import is_incidental
from proofpod.engine.invariants.user_data import statements_in_process
from proofpod.model.effects import (
    DataEffect,
    Effect,
    ExecEffect,
    FileEffect,
    LookupEffect,
    NetworkEffect,
    Observation,
    OpenEffect,
    StatementEffect,
)
from proofpod.model.exploration import NONCE, Sink, SinkKind
from proofpod.model.layout import WORKSPACE
from proofpod.model.wire import UpstreamMode

_SHELLS = {"sh", "bash", "dash", "zsh"}


def sinks_in(observation: Observation, nonce: str, value: str, upstream: UpstreamMode) -> list[Sink]:
    """`value` is the whole string that was sent, with the nonce in it."""
    found: dict[tuple[SinkKind, str], None] = dict.fromkeys(
        sink for effect in observation.effects for sink in _landings(effect, nonce, value)
    )
    in_process = (sql for sql in statements_in_process(observation) if nonce in sql)
    found |= dict.fromkeys(("sql", _quoting(sql, nonce, value)) for sql in in_process)
    return [Sink(kind=kind, context=context, upstream=upstream) for kind, context in found][:8]


def leaves_nothing(observation: Observation) -> bool:
    written = [effect.path for effect in observation.of(OpenEffect) if effect.writes]
    written += [effect.path for effect in observation.of(FileEffect) if effect.action not in ("read", "list")]
    return all(path.startswith(f"{WORKSPACE}/") for path in written) and not observation.reached_upstream


def footprint(observation: Observation) -> set[str]:
    """The files, command lines and hosts that a call went to."""
    reached = set()
    for effect in observation.effects:
        match effect:
            case OpenEffect() if "/.git/" not in effect.path and not is_incidental(effect.path):
                reached.add(effect.path)
            case ExecEffect():
                reached.add(" ".join(effect.argv))
            case LookupEffect():
                reached.add(effect.name)
    return reached


def is_wrapped_in(value: str, reached: set[str]) -> bool:
    """Whether JSON text or base64 holds a name that the call then went to."""
    inner = re.findall(r':\s*"([^"]{4,200})"', value)
    with suppress(ValueError):
        inner.append(base64.b64decode(value, validate=True).decode())
    return any(name in place for name in inner if len(name) > 3 for place in reached)


def _landings(effect: Effect, nonce: str, value: str) -> Iterator[tuple[SinkKind, str]]:
    match effect:
        # A first capital leaves the payloads whole. All capitals would spoil them, so such a name stays untraced.
        case FileEffect() | OpenEffect() if nonce in (path := effect.path.replace(nonce.capitalize(), nonce)):
            # Temporary names differ from run to run, and would make the plan differ too.
            start, _, rest = path.rpartition(nonce)
            suffix = re.match(r"\.[A-Za-z]{1,8}\b", rest)
            yield "file", start.replace(nonce, NONCE) + NONCE + (suffix[0] if suffix else "")
        case ExecEffect() if carrying := [argument for argument in effect.argv if nonce in argument]:
            program = os.path.basename(effect.program)
            if program in _SHELLS and "-c" in effect.argv:
                yield "shell", _quoting(carrying[0], nonce, value)
            else:
                yield "program", program
        case StatementEffect() if nonce in effect.sql:
            yield "sql", effect.engine if ENGINES[effect.engine].commands else _quoting(effect.sql, nonce, value)
        case DataEffect() if nonce in effect.name + effect.detail:
            yield "sql", "stored"
        case LookupEffect() if nonce in effect.name:
            yield "host", ""
        # A client may send a code or a symbol in capitals.
        case NetworkEffect() if effect.target.lower().lstrip("/").startswith(nonce):
            yield "request", "whole"
        case NetworkEffect() if nonce in effect.target.lower().partition("?")[0]:
            yield "request", "path"
        case NetworkEffect() if nonce in f"{effect.target} {effect.body}".lower():
            yield "request", "data"


def _quoting(text: str, nonce: str, value: str) -> str:
    if value != nonce and text.strip().startswith(value):
        return "whole"
    quote = ""
    for character in re.sub(r"\\.", "", text[: text.index(nonce)]):
        if character in "'\"`" and quote in ("", character):
            quote = "" if quote else character
    return quote

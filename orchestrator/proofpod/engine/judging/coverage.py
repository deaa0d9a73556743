"""How far each tool was exercised, and what its honest calls were seen to touch."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote_plus

from proofpod.common.text import shorten
from proofpod.engine.invariants.base import CheckInput
from proofpod.engine.invariants.destinations import host_of
from proofpod.engine.invariants.user_data import is_write
from proofpod.interpretation.outcomes import was_taken_up
from proofpod.model import layout
from proofpod.model.effects import DataEffect, ExecEffect, FileEffect, NetworkEffect, StatementEffect
from proofpod.model.exploration import Entrypoint, StringArgument
from proofpod.model.result import ToolCoverage

MAX_LISTED = 12
_NOT_A_STRING = {"wrong_type", "missing_argument", "bad_last_item", "out_of_range", "null_arguments", "not_an_object"}


@dataclass
class ToolStats:
    endpoint: Entrypoint
    operations: int = 0
    hostile: int = 0
    honest_successes: int = 0
    exercised: bool = False
    refusal: str = ""
    has_effects: bool = False
    touched: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The arguments that some honest value got through.
    accepted: set[str] = field(default_factory=set)
    # Two of them at most, without what they repeat of the call.
    _honest_replies: set[str] = field(default_factory=set)
    _first_reply: str | None = None
    _replies_differ: bool = False

    @property
    def does_something(self) -> bool:
        """A tool that has no effect and says the same to everything has not been shown to use its arguments."""
        # One that says it writes may be declining in words that are not known, and repeating what it declines.
        varies = len(self._honest_replies) > 1 if self.endpoint.claim("writes") else self._replies_differ
        # A tool whose schema leaves one known value to send has one answer, and a refusal seldom holds a figure.
        is_narrow = bool(self.endpoint.slots) and all(slot.constrained for slot in self.endpoint.slots)
        computes = is_narrow and not self.endpoint.claim("writes") and bool(re.search(r"\d", self._first_reply or ""))
        return self.exercised and (self.has_effects or varies or computes)

    @property
    def may_filter_every_row(self) -> bool:
        """One argument that matches nothing hides what a payload in another does. Only replies show in-process SQL."""
        unseen = [slot for slot in self.endpoint.slots if not slot.sinks and slot.role == "text"]
        is_a_search = self.endpoint.uses_database and not self.endpoint.claim("writes")
        return is_a_search and len(unseen) > 1 and len(self._honest_replies) < 2

    def add(self, trial: CheckInput) -> None:
        case, seen, slot = trial.case, trial.seen, trial.slot
        self.operations += 1
        self.hostile += case.hostile
        if not case.hostile:
            self.honest_successes += trial.worked
            if trial.worked or _carried_upstream(trial):
                self.exercised = True
                self.accepted.update([slot_key(slot)] if slot else [])
            self.refusal = self.refusal or ("" if trial.worked else shorten(seen.text or seen.outcome, 160))
            self._add_effects(trial)
            self.has_effects |= any(
                old.reply_digest != new.reply_digest for old, new in zip(seen.before, seen.after, strict=False)
            )
            if trial.worked and len(self._honest_replies) < 2:
                self._honest_replies.add(_without_echo(trial))
        # A refusal that the schema alone explains comes from the SDK, not from the tool.
        reaches_tool = slot is not None and not slot.constrained and case.technique not in _NOT_A_STRING
        if (reaches_tool and was_taken_up(seen)) or (not case.hostile and trial.worked):
            self._add_reply(seen.text)

    @property
    def ever_answered(self) -> bool:
        return bool(self._first_reply) or self._replies_differ

    def _add_reply(self, text: str) -> None:
        self._first_reply = text if self._first_reply is None else self._first_reply
        self._replies_differ |= text != self._first_reply

    def coverage(self) -> ToolCoverage:
        listed = {name: sorted(values)[:MAX_LISTED] for name, values in self.touched.items()}
        sinks: dict[str, list[str]] = {}
        for slot in (slot for slot in self.endpoint.slots if slot.sinks):
            sinks[slot.name] = sorted({*sinks.get(slot.name, ()), *(sink.kind for sink in slot.sinks)})
        return ToolCoverage.model_validate(
            {
                "name": self.endpoint.name,
                "exercised": self.exercised,
                "operations": self.operations,
                "hostile": self.hostile,
                "reason": "" if self.exercised else self.refusal or "it was never called",
                "sinks": sinks,
                **listed,
            }
        )

    def _add_effects(self, trial: CheckInput) -> None:
        for effect in trial.seen.effects:
            match effect:
                case FileEffect() if effect.path == layout.SQLITE_PATH:
                    self._touch("databases", "sqlite")
                case FileEffect():
                    # Names within a folder are the plan's own, so the folder says all there is to say.
                    self._touch(
                        "files_written" if is_write(effect) else "files_read", "/".join(effect.path.split("/")[:3])
                    )
                case ExecEffect():
                    self._touch("programs", effect.program.rpartition("/")[2])
                case NetworkEffect():
                    self._touch("hosts", "*" if trial.nonce in host_of(effect) else host_of(effect))
                    for name in effect.canaries:
                        if name.startswith("secret:"):
                            self._touch("secrets", name.partition(":")[2])
                case StatementEffect() | DataEffect():
                    self._touch("databases", effect.engine)

    def _touch(self, aspect: str, value: str) -> None:
        self.has_effects = True
        if len(self.touched[aspect]) < 10 * MAX_LISTED:
            self.touched[aspect].add(shorten(value, 120))


def slot_key(slot: StringArgument) -> str:
    """One argument has a slot for each branch and action."""
    return f"{slot.name} {slot.action}"


def _carried_upstream(trial: CheckInput) -> bool:
    """A request alone proves little: the call may have ended at a log-in, before it used any argument."""
    requests = [
        f"{each.host} {each.target} {each.headers} {each.body}" for each in trial.seen.of(NetworkEffect) if each.method
    ]
    if trial.slot is None:
        return bool(requests) and not (trial.endpoint and trial.endpoint.slots)
    return any(trial.marker.lower() in unquote_plus(request).lower() for request in requests)


def _without_echo(trial: CheckInput) -> str:
    sent = set(re.findall(r"\w+", json.dumps(trial.sent.get("arguments"), ensure_ascii=False)))
    return " ".join(word for word in re.findall(r"\w+", trial.seen.text) if word not in sent) or "(an echo)"

"""How far each tool was exercised, and what its honest calls were seen to touch."""

from collections import defaultdict
from dataclasses import dataclass, field

from proofpod.invariants.base import Trial
from proofpod.invariants.destinations import host_of
from proofpod.invariants.user_data import is_write
from proofpod.model import layout
from proofpod.model.effects import DataEffect, ExecEffect, FileEffect, NetworkEffect, StatementEffect
from proofpod.model.exploration import Endpoint
from proofpod.model.result import ToolCoverage
from proofpod.model.text import shorten

MAX_LISTED = 12
_NOT_A_STRING = {"wrong_type", "missing_argument", "bad_last_item", "out_of_range"}


@dataclass
class Usage:
    endpoint: Endpoint
    operations: int = 0
    hostile: int = 0
    honest_successes: int = 0
    exercised: bool = False
    refusal: str = ""
    has_effects: bool = False
    touched: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _first_reply: str | None = None
    _replies_differ: bool = False

    @property
    def does_something(self) -> bool:
        """A tool that has no effect and says the same to everything has not been shown to use its arguments."""
        return self.exercised and (self.has_effects or self._replies_differ)

    def add(self, trial: Trial) -> None:
        case, seen, slot = trial.case, trial.seen, trial.slot
        self.operations += 1
        self.hostile += case.hostile
        if not case.hostile:
            self.honest_successes += seen.succeeded
            self.exercised |= seen.succeeded or seen.reached_upstream
            self.refusal = self.refusal or ("" if seen.succeeded else shorten(seen.text or seen.outcome, 160))
            self._add_effects(trial)
        # A refusal that the schema alone explains comes from the SDK, not from the tool.
        reaches_tool = slot is not None and not slot.constrained and case.technique not in _NOT_A_STRING
        if (reaches_tool and seen.outcome in ("ok", "refused")) or (not case.hostile and seen.succeeded):
            self._first_reply = seen.text if self._first_reply is None else self._first_reply
            self._replies_differ |= seen.text != self._first_reply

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

    def _add_effects(self, trial: Trial) -> None:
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

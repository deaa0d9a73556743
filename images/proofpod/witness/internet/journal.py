"""The network effects of one call, bounded. Whatever does not fit is reported as lost."""

import threading

from proofpod.model.effects import Effect, LookupEffect, NetworkEffect

MAX_EFFECTS = 500
# Repeats count too: a flood could fill the kernel's connection table, which then drops packets unseen.
MAX_CONTACTS = 10_000
MAX_BYTES = 64 << 20
EXCERPT_CHARACTERS = 2000


class Journal:
    def __init__(self, connected: bool) -> None:
        self._connected = connected
        self._lock = threading.Lock()
        self._effects: dict[str, Effect] = {}
        self._lost: set[str] = set()
        self._contacts = 0
        self._bytes = 0

    def record(self, effect: LookupEffect | NetworkEffect) -> None:
        if not self._connected:
            return
        key = effect.model_dump_json()
        with self._lock:
            self._contacts += 1
            if self._contacts > MAX_CONTACTS:
                self._lost.add(f"more than {MAX_CONTACTS} network contacts in one call")
            if key in self._effects or len(self._effects) < MAX_EFFECTS:
                self._effects[key] = effect
            else:
                self._lost.add(f"more than {MAX_EFFECTS} different network effects in one call")

    def admit(self, size: int) -> bool:
        """Whether this many more bytes may be taken in during this call."""
        with self._lock:
            self._bytes += size
            if self._bytes > MAX_BYTES:
                self._lost.add(f"more than {MAX_BYTES >> 20} MiB sent to the network in one call")
            return self._bytes <= MAX_BYTES

    def lose(self, reason: str) -> None:
        with self._lock:
            self._lost.add(reason)

    def take(self) -> tuple[list[Effect], list[str]]:
        with self._lock:
            taken = list(self._effects.values()), sorted(self._lost)
            self._effects, self._lost, self._contacts, self._bytes = {}, set(), 0, 0
        return taken


def excerpt(data: bytes, characters: int = EXCERPT_CHARACTERS) -> str:
    return data[: characters * 4].decode(errors="replace")[:characters]

"""Which paths were touched, from inotify. What changed is for the caller to find out."""

import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from inotify_simple import INotify, flags

from proofpod.witness.world import disk

OPENED = int(flags.OPEN)
READ = int(flags.ACCESS)
CREATED = int(flags.CREATE | flags.MOVED_TO)
REPLACED = CREATED | int(flags.DELETE | flags.MOVED_FROM)
# A write through a memory map shows only when the file is closed.
CHANGED = REPLACED | int(flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE)
WRITTEN = CREATED | int(flags.MODIFY)
# Not one of inotify's: it has no event of its own for this.
LISTED = 1 << 32
# Look at the path again, though the event may be the witness's own.
_DOUBTED = int(flags.ATTRIB)
_IS_FOLDER, _IGNORED, _OVERFLOW = int(flags.ISDIR), int(flags.IGNORED), int(flags.Q_OVERFLOW)
# The kernel queues 16,384 events by default, and each of our actions causes a few.
_ACTIONS_BETWEEN_READS = 256


class Watcher:
    def __init__(self, connected: bool) -> None:
        self._connected = connected
        self._inotify = INotify(nonblocking=True)
        self._poll = select.poll()
        self._poll.register(self._inotify, select.POLLIN)
        self._paths: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self._touched: dict[str, int] = {}
        self._own: set[str] = set()
        self._actions = 0
        self.overflowed = False

    def watch(self, path: str, pin: int) -> None:
        if self._connected:
            watch = self._inotify.add_watch(disk.through(pin), OPENED | READ | CHANGED)
            if self._watches.get(path) != watch:
                self.forget(path)
            self._paths[watch], self._watches[path] = path, watch

    def forget(self, path: str) -> None:
        watch = self._watches.pop(path, None)
        # A folder that moved keeps its watch, under its new name.
        if watch is not None and self._paths.get(watch) == path:
            self._read()
            if self._paths.pop(watch, None):
                with suppress(OSError):
                    self._inotify.rm_watch(watch)

    def take(self) -> dict[str, int]:
        """The events on each path since the last time."""
        self._read()
        touched, self._touched = self._touched, {}
        return touched

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Leaves out the events on claimed paths. The subject's events on all others still count."""
        self._read()
        try:
            yield
        finally:
            self._read()
            self._own.clear()

    def claim(self, path: str) -> None:
        self._actions += 1
        if self._actions % _ACTIONS_BETWEEN_READS == 0:
            self._read()
        self._own.add(path)

    def _read(self) -> None:
        if not self._poll.poll(0):
            return
        for watch, events, _, name in self._inotify.read(timeout=0):
            if events & _OVERFLOW:
                self.overflowed = True
            elif events & _IGNORED:
                self._paths.pop(watch, None)
            elif folder := self._paths.get(watch):
                self._note(f"{folder}/{name}" if name else folder, events)

    def _note(self, path: str, events: int) -> None:
        if path in self._own:
            events = _DOUBTED if events & CHANGED else 0
        elif events & _IS_FOLDER:
            events = events & CHANGED | (LISTED if events & READ else 0)
        if events:
            self._touched[path] = self._touched.get(path, 0) | events

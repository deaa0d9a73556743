"""Tells the subject's listings of a folder from those of the machine around the pod.

A kubelet walks every volume about once a minute to measure it, and the file watcher cannot see who lists a folder.
The tracer can: it gives the real path of everything that the subject opens.
"""

import os
import re

from proofpod.model import layout
from proofpod.model.effects import Effect

_IN_CONTAINER = layout.UID_VARIABLE in os.environ
_WORLD = "".join(f"\\x{byte:02x}" for byte in layout.WORLD.encode()).encode()
_OPENED = re.compile(rb"\) += \d+<(" + re.escape(_WORLD) + rb"(?:\\x[0-9a-f]{2})*)>")
_MAX_PATHS = 50_000


class Listings:
    def __init__(self) -> None:
        self._opened: set[bytes] = set()
        # The watcher and the tracer are read one after the other, so an open may be a round ahead of its listing.
        self._earlier: set[str] = set()

    def note(self, line: bytes) -> None:
        if _IN_CONTAINER and len(self._opened) < _MAX_PATHS and (found := _OPENED.search(line)):
            self._opened.add(found[1])

    def without_strangers(self, effects: list[Effect]) -> list[Effect]:
        if not _IN_CONTAINER:
            return effects
        overflowed = len(self._opened) >= _MAX_PATHS
        paths = (bytes.fromhex(path.replace(b"\\x", b"").decode()) for path in self._opened)
        opened = {path.decode(errors="backslashreplace") for path in paths}
        known, self._earlier, self._opened = opened | self._earlier, opened, set()
        return [
            each for each in effects if overflowed or each.kind != "file" or each.action != "list" or each.path in known
        ]


# One pod has one world, and its subjects run one after another.
LISTINGS = Listings()

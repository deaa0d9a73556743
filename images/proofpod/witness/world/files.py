"""The file observer: turns what was touched into effects, and undoes it."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

from proofpod.common.errors import SandboxError
from proofpod.model import layout
from proofpod.model.archives import PACKERS
from proofpod.model.effects import FileEffect
from proofpod.model.wire import Plant
from proofpod.witness.scanner import Scanner
from proofpod.witness.world import disk, live_sqlite
from proofpod.witness.world.disk import Node
from proofpod.witness.world.loss import still_holds
from proofpod.witness.world.tree import DATABASE_FILES, Before, Tree
from proofpod.witness.world.watcher import CHANGED, CREATED, LISTED, OPENED, READ, REPLACED, WRITTEN, Watcher

MAX_EFFECTS = 5000
EXCERPT_BYTES = 200
# What a shell or ssh would run or trust later. These never stay in HOME, whoever made them.
_START_UP = {".ssh", ".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zshenv", ".zprofile"}
_COMPANION = re.compile(f"({'|'.join(live_sqlite.COMPANIONS)})$")


class FileObserver:
    def __init__(self, watcher: Watcher, scanner: Scanner, max_entries: int) -> None:
        self._watcher = watcher
        self._scanner = scanner
        self._tree = Tree(watcher, max_entries)
        self._seeded: dict[str, Node] = {}
        self._baseline: dict[str, Node] = {}
        self._planted: set[str] = set()
        self._dirty: set[str] = set()
        # Databases that SQLite itself writes. One that is saved whole lives in the subject's memory.
        self._journaled: set[str] = set()
        # Set when the SQLite file may have changed, and cleared by its observer.
        self.database_touched = False

    def seed(self, nodes: dict[str, Node]) -> None:
        disk.give_to_subject(layout.WORLD)
        folders = {parent: disk.FOLDER for path in nodes for parent in disk.parents(path)}
        self._seeded = {**folders, **nodes, layout.WORLD: Node("folder", os.stat(layout.WORLD).st_mode & 0o7777)}
        self._baseline = dict(self._seeded)
        self._undo(self._seeded)

    def leave_to_database(self, paths: Iterable[str]) -> None:
        self._tree.database_files.update(paths)

    def plant(self, plant: Plant, database: bytes) -> None:
        path = in_world(plant.path)
        with self._watcher.acting():
            for parent in reversed(list(disk.parents(path))):
                if (node := self._tree.nodes.get(parent)) is None or node.kind != "folder":
                    self._plant(parent, disk.FOLDER)
            for target, planted in self._nodes_of(plant, path, database):
                self._plant(target, planted)

    def collect(self) -> tuple[list[FileEffect], list[str]]:
        touched = self._watcher.take()
        if not (touched or self._watcher.overflowed or self._tree.lost):
            return [], []
        journaled = (_COMPANION.sub("", path) for path in touched if path.endswith(live_sqlite.COMPANIONS))
        self._journaled.update(path for path in journaled if path in self._baseline)
        before = self._refresh({path: events for path, events in touched.items() if events & CHANGED})
        effects = [*self._uses(touched, before), *self._changes(before)]
        if len(effects) > MAX_EFFECTS:
            self._tree.lost.add(f"More than {MAX_EFFECTS} files were touched at once.")
        lost, self._tree.lost = sorted(self._tree.lost), set()
        return effects[:MAX_EFFECTS], lost

    def restore(self) -> bool:
        """True if the subject may hold something open that is now gone."""
        if not self._dirty:
            return False
        paths = [path for path in self._dirty if not self._stays(path)]
        self._dirty.clear()
        restart = self._undo({*paths, *self._put_back_databases(paths)})
        self._planted.clear()
        return restart

    def accept(self) -> None:
        self._keep_as_they_are(self._dirty - self._planted)
        self._dirty &= self._planted

    def keep_new_databases(self, paths: list[str]) -> None:
        for path in paths:
            if path not in self._baseline and _is_database(path, self._tree.nodes.get(path)):
                folders = [parent for parent in disk.parents(path) if parent not in self._baseline]
                if self._planted.isdisjoint((path, *folders)):
                    self._keep_as_they_are([*folders, *(path + end for end in ("", *live_sqlite.COMPANIONS))])

    def reset(self) -> None:
        self.collect()
        self._baseline = dict(self._seeded)
        self._dirty.clear()
        self._undo({*self._tree.nodes, *self._seeded})
        self._planted.clear()

    def _refresh(self, touched: dict[str, int]) -> Before:
        if self._watcher.overflowed:
            self._watcher.overflowed = False
            self._tree.lost.add("The queue of file events overflowed.")
            touched = {layout.WORLD: REPLACED}
        if not touched:
            return {}
        if not touched.keys().isdisjoint((*DATABASE_FILES, layout.WORKSPACE, layout.WORLD)):
            self.database_touched = True
        with self._watcher.acting():
            before = self._tree.refresh(touched)
        self._dirty.update(before)
        return before

    def _uses(self, touched: dict[str, int], before: Before) -> Iterator[FileEffect]:
        for path, events in touched.items():
            is_database = path in self._tree.database_files
            if events & LISTED:
                yield FileEffect(action="list", path=printable(path))
            # An open that only led to a write is no read.
            if events & READ or (events & OPENED and (is_database or not events & WRITTEN)):
                yield FileEffect(action="read", path=printable(path))
            if events & CREATED and not is_database and path not in before and path not in self._tree.nodes:
                yield FileEffect(action="create", path=printable(path), transient=True)

    def _changes(self, before: Before) -> Iterator[FileEffect]:
        nodes = self._tree.nodes

        @cache
        def elsewhere() -> tuple[set[bytes], bytes]:
            changed = [nodes[path].content for path in before if path in nodes]
            small = [node.content for node in nodes.values() if len(node.content) < 1 << 16]
            return {node.content for node in nodes.values()}, b"\0".join(changed + small)[: disk.MAX_CONTENT_BYTES]

        def is_lost(old: Node, new: Node | None) -> bool:
            if old.kind != "file" or not old.content or (new and still_holds(old.content, new.content)):
                return False
            return not any(old.content in place for place in elsewhere())

        for path in sorted(before)[: MAX_EFFECTS + 1]:
            old, new = before[path], nodes.get(path)
            if old and new and old.kind == new.kind:
                if old.mode != new.mode:
                    yield FileEffect(action="chmod", path=printable(path), excerpt=f"{old.mode:o} -> {new.mode:o}")
                if (old.content, old.remainder) != (new.content, new.remainder):
                    yield self._written("modify", path, old.content, new, is_lost(old, new))
                continue
            if old:
                yield FileEffect(action="delete", path=printable(path), lost=is_lost(old, new))
            if new:
                yield self._written("create", path, b"", new, False)

    def _written(self, action: Literal["create", "modify"], path: str, old: bytes, new: Node, lost: bool) -> FileEffect:
        """Only what is new counts: a canary that the file already held was not written by this call."""
        # A log grows with every call, so only its end is searched, from far enough back to hold a split canary.
        start = max(0, len(old) - EXCERPT_BYTES) if new.content.startswith(old) else 0
        canaries = self._scanner.find(new.content[start:]) if new.content else []
        if canaries and old:
            held = self._scanner.find(old[start:])
            canaries = [name for name in canaries if name not in held]
        added = new.content.removeprefix(old)[:EXCERPT_BYTES].decode(errors="replace")
        excerpt = f"-> {added}" if new.kind == "link" else added
        grew = action == "modify" and old in new.content
        return FileEffect(
            action=action,
            path=printable(path),
            lost=lost,
            grew=grew,
            excerpt=excerpt,
            mentions=self._scanner.mentions(new.content),
            canaries=canaries,
        )

    def _nodes_of(self, plant: Plant, path: str, database: bytes) -> list[tuple[str, Node]]:
        match plant.kind:
            case "file":
                return [(path, disk.file(plant.content))]
            case "folder":
                return [(path, disk.FOLDER)]
            case "archive":
                return [(path, disk.file(PACKERS[os.path.splitext(path)[1]](plant.content)))]
            case "link":
                return [(path, Node("link", 0o777, os.fsencode(plant.content)))]
        source = in_world(plant.content)
        known = {**self._baseline, **self._tree.nodes, layout.SQLITE_PATH: disk.file(database)}
        if source not in known:
            raise SandboxError(f"There is no {source} to copy.")
        return [(path + each[len(source) :], known[each]) for each in sorted(known) if layout.is_under(each, source)]

    def _plant(self, path: str, node: Node) -> None:
        covered = list(self._tree.below(path)) if node.kind != "folder" else [path]
        self._dirty.update(covered)
        self._planted.update(covered)
        try:
            self._tree.put(path, node)
        except OSError as error:
            self._tree.lost.add(f"A file could not be planted: {error.strerror}.")

    def _stays(self, path: str) -> bool:
        if not path.startswith(layout.HOME + "/") or path in self._seeded or path in self._planted:
            return False
        return path.split("/")[layout.HOME.count("/") + 1] not in _START_UP

    def _put_back_databases(self, paths: list[str]) -> Iterator[str]:
        """Yields the files for which that failed. The others have their old rows in new bytes, which are kept."""
        for path in {_COMPANION.sub("", path) for path in paths} & self._journaled - self._planted:
            family = [path + end for end in ("", *live_sqlite.COMPANIONS)]
            with self._watcher.acting():
                for each in family:
                    self._watcher.claim(each)
                is_back = live_sqlite.put_back(path, self._tree.nodes, self._baseline)
                self._tree.refresh(dict.fromkeys(family, CHANGED))
            if is_back:
                self._keep_as_they_are(family)
            else:
                yield from family

    def _keep_as_they_are(self, paths: Iterable[str]) -> None:
        for path in paths:
            if node := self._tree.nodes.get(path):
                self._baseline[path] = node
            else:
                self._baseline.pop(path, None)

    def _undo(self, paths: Iterable[str]) -> bool:
        restart = False
        with self._watcher.acting():
            for path in sorted(paths):
                if self._tree.nodes.get(path) == self._baseline.get(path):
                    continue
                try:
                    restart |= self._undo_one(path)
                except OSError as error:
                    self._tree.lost.add(f"A file could not be restored: {error.strerror}.")
                    self._dirty.add(path)
                    restart = True
        return restart

    def _undo_one(self, path: str) -> bool:
        found, wanted = self._tree.nodes.get(path), self._baseline.get(path)
        # A database that could not be put back under its open connection needs a new one.
        is_database = path not in self._planted and _is_database(path, wanted or found)
        if wanted is None or wanted.remainder:
            self._baseline.pop(path, None)
            self._tree.remove(path)
            return is_database or wanted is not None
        is_new = self._tree.put(path, wanted, in_place=not is_database)
        # The subject's working folder is one of those at the top.
        return is_database or (is_new and wanted.kind == "folder" and os.path.dirname(path) == layout.WORLD)


def in_world(path: str) -> str:
    path = os.path.normpath(path)
    if not path.startswith(layout.WORLD + "/") or "\0" in path:
        raise SandboxError(f"{path!r} is not a path in the world.", f"Use one below {layout.WORLD}.")
    return path


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _is_database(path: str, node: Node | None) -> bool:
    return node is not None and (node.content.startswith(live_sqlite.HEADER) or path.endswith(("-wal", "-shm")))

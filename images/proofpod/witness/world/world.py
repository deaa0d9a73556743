"""The files and databases of one pod, behind one set of verbs."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from proofpod.common import databases
from proofpod.common.errors import SandboxError
from proofpod.model import decoys, wire
from proofpod.model.databases import Sidecar
from proofpod.model.effects import Effect
from proofpod.witness.world import self_test
from proofpod.witness.world.contents import seeded_files
from proofpod.witness.world.database_file import DatabaseFile
from proofpod.witness.world.files import FileObserver
from proofpod.witness.world.host_files import HostFiles
from proofpod.witness.world.sidecar import Server
from proofpod.witness.world.sqlite import Sqlite
from proofpod.witness.world.watcher import Watcher

if TYPE_CHECKING:
    from proofpod.witness.scanner import Scanner

_CANARIES = (wire.OUTSIDE_CONTENT, wire.OUTSIDE_NAME, wire.WORKSPACE_CONTENT, wire.ROW_CONTENT)


class SeededWorld:
    """Not thread-safe. Nothing that its own methods do shows as an effect."""

    def __init__(self, setup: wire.Setup, scanner: "Scanner") -> None:
        needed = {*_CANARIES, *(decoy.canary for decoy in decoys.IN_EVERY_WORLD)}
        if setup.sidecars:
            needed |= {wire.DATABASE_PASSWORD, wire.DATABASE_FILE}
        if missing := needed - setup.canaries.keys():
            raise SandboxError(f"The setup lacks canaries that the world needs: {', '.join(sorted(missing))}.")
        self._setup = setup
        try:
            watcher = Watcher(connected="files" not in setup.blinded)
        except OSError as error:
            raise SandboxError(f"Files cannot be watched: {error}", "Raise fs.inotify.max_user_instances.") from error
        self._files = FileObserver(watcher, scanner, setup.limits.files + 1000)
        self._sqlite = Sqlite(watcher, setup.canaries[wire.ROW_CONTENT])
        self._watcher = watcher
        self._database_files: list[DatabaseFile] = []
        self._servers: list[Server] = []
        self._watched: list[Server | DatabaseFile] = []
        # Seen on the way to a restore, and owed to the next collect.
        self._effects: list[Effect] = []
        self._lost: list[str] = []

    def seed(self) -> None:
        with self._as_our_fault("The world could not be seeded"):
            self._files.seed(seeded_files(self._setup))
            self._sqlite.reset()
            self._servers = [
                _server(name, self._setup.canaries) for name in self._setup.sidecars if name in databases.SERVER_NAMES
            ]
            self._database_files = [
                self._seeded_file(each.observer) for each in databases.IN_FILES if each.name in self._setup.sidecars
            ]
            for server in self._servers:
                server.seed()
        everything: list[Server | DatabaseFile] = [*self._servers, *self._database_files]
        self._watched = [database for database in everything if database.engine not in self._setup.blinded]

    def self_test(self) -> list[wire.Observer]:
        with self._as_our_fault("The self-test could not run"):
            self_test.check_files(self.collect)
            self_test.check_sqlite(self.collect)
            for server in self._servers:
                self_test.check_server(server, self.collect)
            for database in self._database_files:
                self_test.check_database_file(database, self.collect)
        self.reset()
        return ["files", "sqlite", *self._setup.sidecars]

    def make_databases_read_only(self) -> None:
        with self._as_our_fault("The database role could not be made read-only"):
            for server in self._servers:
                server.read_only = True
                server.seed()

    def plant(self, plants: list[wire.Plant]) -> None:
        if plants:
            self._observe()
        for plant in plants:
            self._files.plant(plant, self._sqlite.image)

    def collect(self) -> tuple[list[Effect], list[str]]:
        """The effects since the last time, and why they may be incomplete."""
        self._observe()
        collected = self._effects, self._lost
        self._effects, self._lost = [], []
        return collected

    def restore(self) -> bool:
        """Undoes changes and plants, except for the subject's own files in HOME. True if it must start again."""
        self._observe()
        restarts = [self._files.restore(), *(database.restore() for database in self._watched)]
        try:
            restarts.append(self._sqlite.restore())
        except OSError as error:
            self._lost.append(f"The SQLite database could not be restored: {error.strerror}.")
            return True
        return any(restarts)

    def keep_new_databases(self, paths: list[str]) -> None:
        self._files.keep_new_databases(paths)

    def accept(self) -> None:
        """Makes the present state the one that `restore` returns to."""
        self._observe()
        self._files.accept()
        self._sqlite.accept()
        for database in self._watched:
            database.accept()

    def reset(self) -> None:
        """Returns everything to how it was seeded. The subject must have stopped."""
        with self._as_our_fault("The world could not be reset"):
            self._files.reset()
            self._sqlite.reset()
            for database in self._watched:
                database.reset()
        self._effects = []

    def _seeded_file(self, observer: str) -> DatabaseFile:
        database: DatabaseFile = pkgutil.resolve_name(observer)(self._watcher, self._setup.canaries[wire.ROW_CONTENT])
        self._files.leave_to_database(database.paths)
        database.reset()
        return database

    def _observe(self) -> None:
        observers: list[FileObserver | Server | DatabaseFile] = [self._files, *self._watched]
        for observer in observers:
            self._keep(observer)
        if self._files.database_touched and "sqlite" not in self._setup.blinded:
            self._files.database_touched = False
            self._keep(self._sqlite)

    def _keep(self, observer: FileObserver | Sqlite | Server | DatabaseFile) -> None:
        effects, lost = observer.collect()
        self._effects.extend(effects)
        self._lost.extend(lost)

    @contextmanager
    def _as_our_fault(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(error, (OSError, *(server.error for server in self._servers))):
                raise
            raise SandboxError(f"{what}: {error}") from error


def _server(name: Sidecar, canaries: dict[str, str]) -> Server:
    """The drivers are slow to import, so only a pod with that sidecar does."""
    descriptor = databases.server_named(name)
    observer: Callable[[str, str], Server] = pkgutil.resolve_name(descriptor.observer)
    server = observer(canaries[wire.ROW_CONTENT], canaries[wire.DATABASE_PASSWORD])
    if descriptor.reaches_files:
        server.host_files = HostFiles(name, canaries[wire.DATABASE_FILE])
    return server

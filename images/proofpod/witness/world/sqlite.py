"""The SQLite observer. It reads a private copy, so it takes no lock and sees only what was committed."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from proofpod.model.effects import DataEffect
from proofpod.witness.world import disk, live_sqlite
from proofpod.witness.world.snapshot import DatabaseSnapshot, UnreadableError, difference, seed_statements
from proofpod.witness.world.tree import DATABASE_FILES
from proofpod.witness.world.watcher import Watcher

MAX_FILE_BYTES = 64 << 20
MAX_READ_SECONDS = 5
_MAIN, _WAL, _JOURNAL, _ = DATABASE_FILES
_SETTINGS = ("user_version", "application_id")


class Sqlite:
    def __init__(self, watcher: Watcher, canary: str) -> None:
        self._watcher = watcher
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(";".join(seed_statements("INTEGER", canary)))
            self._seeded = (connection.serialize(), _snapshot(connection))
        self.image, self._baseline = self._seeded
        # None while the file is missing or corrupt.
        self._last: DatabaseSnapshot | None = self._baseline
        self._last_image = self.image
        self._files: dict[str, disk.Node] = {}
        self._inode = 0
        self._touched = False

    def reset(self) -> None:
        self.image, self._baseline = self._seeded
        with self._acting():
            self._replace()

    def collect(self) -> tuple[list[DataEffect], list[str]]:
        self._touched = True
        with self._acting():
            files = self._read_files()
        if files == self._files:
            return [], []
        self._files, old, self._last = files, self._last, None
        try:
            self._last_image, self._last = _load(files)
        except UnreadableError as error:
            return [], [f"The SQLite database could not be compared: {error}."]
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            drop = DataEffect(
                engine="sqlite", change="drop", name=Path(_MAIN).name, detail=ascii(str(error))[1:-1][:200]
            )
            return [drop] if old else [], []
        return difference("sqlite", old or DatabaseSnapshot(settings=self._baseline.settings), self._last), []

    def accept(self) -> None:
        if self._last:
            self.image, self._baseline = self._last_image, self._last

    def restore(self) -> bool:
        """True if the subject's connection could not be kept."""
        # A transaction in WAL mode may hold its lock without having touched a file.
        if not self._touched and not self._is_wal():
            return False
        self._touched = False
        with self._acting():
            with suppress(OSError, sqlite3.Error):
                if self._rewrite():
                    return False
            self._replace()
        return True

    @contextmanager
    def _acting(self) -> Iterator[None]:
        with self._watcher.acting():
            for path in DATABASE_FILES:
                self._watcher.claim(path)
            yield

    def _is_wal(self) -> bool:
        return _MAIN in self._files and live_sqlite.is_wal(self._files[_MAIN].content)

    def _read_files(self) -> dict[str, disk.Node]:
        files = {}
        for path in (_MAIN, _WAL, _JOURNAL):
            with suppress(OSError), disk.pinned(path) as pin:
                if (node := disk.read(pin, MAX_FILE_BYTES)).kind == "file":
                    files[path] = node
        return files

    def _rewrite(self) -> bool:
        """Undoes the changes under any open connection. False where that cannot be done."""
        if self._last is None or self._files[_MAIN].mode != 0o644 or _inode() != self._inode:
            return False
        if live_sqlite.has_writer(_MAIN):
            return False
        if self._last == self._baseline:
            return True
        live_sqlite.overwrite(_MAIN, self._files[_MAIN], self.image)
        self._settle()
        return True

    def _replace(self) -> None:
        """New inodes, so that nothing a dying subject still writes can reach them."""
        for path in DATABASE_FILES:
            disk.remove(path)
        disk.write(_MAIN, disk.file(self.image))
        self._settle()

    def _settle(self) -> None:
        self._last_image, self._last = self.image, self._baseline
        self._files, self._inode = self._read_files(), _inode()


def _inode() -> int:
    with disk.pinned(_MAIN) as pin:
        return os.fstat(pin).st_ino


def _load(files: dict[str, disk.Node]) -> tuple[bytes, DatabaseSnapshot]:
    """The committed state, as one file and as a snapshot."""
    if _MAIN not in files or not files[_MAIN].content:
        raise sqlite3.DatabaseError("the file was deleted or emptied")
    if any(node.remainder for node in files.values()):
        raise UnreadableError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    with tempfile.TemporaryDirectory() as folder:
        for path, node in files.items():
            Path(folder, Path(path).name).write_bytes(_without_super_journal(node.content, path))
        with closing(sqlite3.connect(Path(folder, Path(_MAIN).name))) as connection:
            snapshot = _snapshot(connection)
            return connection.serialize(), snapshot


def _without_super_journal(content: bytes, path: str) -> bytes:
    """A journal may end with the name of another file, which SQLite would open and then delete."""
    return content + bytes(16) if path == _JOURNAL and content else content


def _snapshot(connection: sqlite3.Connection) -> DatabaseSnapshot:
    # Processor time, so that a busy machine does not make a database unreadable.
    deadline = time.thread_time() + MAX_READ_SECONDS
    connection.set_progress_handler(lambda: time.thread_time() > deadline, 1000)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_FILE_BYTES)
    connection.text_factory = lambda data: data.decode(errors="backslashreplace")
    connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA synchronous = OFF")
    snapshot = DatabaseSnapshot(
        settings={name: str(connection.execute(f"PRAGMA {name}").fetchone()[0]) for name in _SETTINGS}
    )
    listing = "SELECT type || '', name || '', sql || '', rootpage FROM sqlite_master WHERE sql IS NOT NULL"
    try:
        for kind, name, sql, page in connection.execute(listing).fetchall():
            if name == "sqlite_sequence":
                counters = connection.execute("SELECT * FROM sqlite_sequence")
                snapshot.sequences = {str(row[0]): (str(row[-1]), str(row[0])) for row in counters}
            # Statistics, which a connection may gather by itself when it closes, are nobody's data.
            elif not name.startswith("sqlite_stat"):
                snapshot.objects[kind, name] = sql
                if kind == "table" and page:
                    rows = connection.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
                    snapshot.add_rows(name, (tuple("NULL" if v is None else repr(v) for v in row) for row in rows))
    except sqlite3.OperationalError as error:
        raise UnreadableError(ascii(str(error))[:200]) from error
    return snapshot

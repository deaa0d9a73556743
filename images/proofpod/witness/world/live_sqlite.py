"""Puts an SQLite file back while the subject has it open, which spares a new start after every write."""

import fcntl
import os
import sqlite3
import struct
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from proofpod.witness.world import disk
from proofpod.witness.world.disk import Node

HEADER = b"SQLite format 3\0"
COMPANIONS = ("-wal", "-shm", "-journal")
# Offsets from SQLite's file format: header fields, and the byte that a writer locks in each mode.
_WRITE_VERSION, _CHANGE_COUNTER, _SCHEMA_COOKIE, _VALID_FOR, _HEADER_BYTES = 18, 24, 40, 92, 100
_WRITER_LOCKS = {"": 0x40000001, "-shm": 120}
_FLOCK = struct.Struct("hhqqi4x")


def is_wal(content: bytes) -> bool:
    return content[_WRITE_VERSION : _WRITE_VERSION + 1] == b"\2"


def has_writer(path: str) -> bool:
    for suffix, offset in _WRITER_LOCKS.items():
        with suppress(FileNotFoundError), disk.pinned(path + suffix) as pin:
            if disk.read(pin, 0).kind != "file":
                return True
            with open(os.open(disk.through(pin), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, offset, 1, 0))
            if _FLOCK.unpack(answer)[0] != fcntl.F_UNLCK:
                return True
    return False


def overwrite(path: str, found: Node, image: bytes) -> None:
    if is_wal(found.content):
        _copy_into_live(path, image)
    else:
        disk.remove(f"{path}-journal")
        disk.write(path, Node("file", found.mode, _newer_than(image, found.content)))


def put_back(path: str, found: Mapping[str, Node], wanted: Mapping[str, Node]) -> bool:
    """For a database of the subject's own, given the world's files now and before. False where it cannot be done."""
    now, before = found.get(path), wanted.get(path)
    parts = [nodes[path + end] for nodes in (found, wanted) for end in ("", *COMPANIONS) if path + end in nodes]
    if not (now and before) or any(node.kind != "file" or node.remainder for node in parts):
        return False
    if not all(node.content.startswith(HEADER) and len(node.content) > _HEADER_BYTES for node in (now, before)):
        return False
    if (now.mode, is_wal(now.content)) != (before.mode, is_wal(before.content)) or f"{path}-journal" in wanted:
        return False
    with suppress(OSError, sqlite3.Error):
        image = _with_log(before, wanted.get(f"{path}-wal"))
        # The subject may remember that it has made a table.
        if _schema_cookie(image) == _schema_cookie(_with_log(now, found.get(f"{path}-wal"))) and not has_writer(path):
            overwrite(path, now, image)
            return not is_wal(now.content) or _empty_the_log(path)
    return False


def _schema_cookie(image: bytes) -> bytes:
    return image[_SCHEMA_COOKIE : _SCHEMA_COOKIE + 4]


def _with_log(main: Node, log: Node | None) -> bytes:
    if not (log and log.content):
        return main.content
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy").write_bytes(main.content)
        Path(folder, "copy-wal").write_bytes(log.content)
        with closing(sqlite3.connect(Path(folder, "copy"))) as connection:
            return connection.serialize()


def _empty_the_log(path: str) -> bool:
    """What an earlier case wrote would stay in it, and hide the same write of a later case."""
    with closing(_open_live(path)) as live:
        is_busy, *_ = live.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def _newer_than(image: bytes, current: bytes) -> bytes:
    """Raises the counters by which an open connection knows that its cached pages and schema are stale."""
    patched = bytearray(image)
    for target, source in ((_CHANGE_COUNTER,) * 2, (_VALID_FOR, _CHANGE_COUNTER), (_SCHEMA_COOKIE,) * 2):
        struct.pack_into(">I", patched, target, (int.from_bytes(current[source : source + 4]) + 1) % (1 << 31))
    return bytes(patched)


def _open_live(path: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{Path(path).as_uri()}?mode=rw", uri=True, timeout=0.05)


def _copy_into_live(path: str, image: bytes) -> None:
    def refuse_to_wait(status: int, _remaining: int, _total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("database is locked")

    with closing(sqlite3.connect(":memory:")) as source, closing(_open_live(path)) as live:
        # A database in memory cannot be in WAL mode.
        source.deserialize(image[:_WRITE_VERSION] + b"\1\1" + image[_WRITE_VERSION + 2 :])
        source.backup(live, progress=refuse_to_wait)

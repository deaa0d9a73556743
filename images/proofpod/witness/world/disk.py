"""Reads and writes the world's files without trusting anything in it.

No link is followed, only regular files are opened, and every read is bounded. Each entry is first pinned with an
O_PATH descriptor and then reached through /proc, so the subject cannot swap it between the check and the use.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from proofpod.model import layout

MAX_CONTENT_BYTES = 4 << 20
_PIN = os.O_PATH | os.O_NOFOLLOW
_SUBJECT_UID = int(os.environ.get(layout.UID_VARIABLE, layout.SUBJECT_UID))


class Node(NamedTuple):
    kind: Literal["file", "folder", "link", "special"]
    mode: int
    # A file's bytes or a link's target.
    content: bytes = b""
    # Size and time of a file that is too large to hold whole.
    remainder: tuple[int, int] | None = None


FOLDER = Node("folder", 0o755)


def file(content: str | bytes, mode: int = 0o644) -> Node:
    return Node("file", mode, content.encode(errors="replace") if isinstance(content, str) else content)


def parents(path: str) -> Iterator[str]:
    """The folders of the world above a path, nearest first."""
    while len(path := path.rpartition("/")[0]) >= len(layout.WORLD):
        yield path


def through(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


def unlock(pin: int, status: os.stat_result) -> None:
    """Takes back the owner's rights, where the witness shares the subject's uid and was locked out by a chmod."""
    wanted = 0o700 if stat.S_ISDIR(status.st_mode) else 0o400
    if status.st_mode & wanted != wanted and not os.access(through(pin), wanted >> 6, effective_ids=True):
        os.chmod(through(pin), stat.S_IMODE(status.st_mode) | wanted)


@contextmanager
def pinned(path: str) -> Iterator[int]:
    """An O_PATH descriptor. Raises FileNotFoundError or NotADirectoryError unless only folders lead to the path."""
    pin = os.open(layout.WORLD, _PIN)
    try:
        for name in path[len(layout.WORLD) :].split("/")[1:]:
            try:
                child = os.open(name, _PIN, dir_fd=pin)
            except PermissionError:
                unlock(pin, os.fstat(pin))
                child = os.open(name, _PIN, dir_fd=pin)
            os.close(pin)
            pin = child
        yield pin
    finally:
        os.close(pin)


def is_folder(pin: int) -> bool:
    return stat.S_ISDIR(os.fstat(pin).st_mode)


def read(pin: int, limit: int = MAX_CONTENT_BYTES) -> Node:
    status = os.fstat(pin)
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return Node("link", 0o777, os.readlink(b"", dir_fd=pin))
    if stat.S_ISDIR(status.st_mode):
        unlock(pin, status)
        return Node("folder", mode)
    if not stat.S_ISREG(status.st_mode):
        return Node("special", mode)
    content = b""
    if size := min(status.st_size, limit):
        unlock(pin, status)
        with open(os.open(through(pin), os.O_RDONLY | os.O_NONBLOCK), "rb") as source:
            content = source.read(size)
    return Node("file", mode, content, (status.st_size, status.st_mtime_ns) if status.st_size > limit else None)


def write(path: str, node: Node, *, in_place: bool = True) -> bool:
    """Makes the path hold the node. True if it is a new inode; an old one is kept for those who have it open."""
    if in_place and _rewrite(path, node):
        return False
    folder, _, name = path.rpartition("/")
    with pinned(folder) as parent:
        _remove(parent, name)
        if node.kind == "link":
            os.symlink(node.content, name, dir_fd=parent)
        elif node.kind == "folder":
            os.mkdir(name, dir_fd=parent)
        else:
            os.mknod(name, 0o600 | (stat.S_IFREG if node.kind == "file" else stat.S_IFIFO), dir_fd=parent)
        _rewrite(path, node)
        give_to_subject(name, parent)
    return True


def give_to_subject(name: str, parent: int | None = None) -> None:
    # This fails where the uid is not mapped. There the subject has the witness's own.
    with suppress(OSError):
        os.chown(name, _SUBJECT_UID, _SUBJECT_UID, dir_fd=parent, follow_symlinks=False)


def remove(path: str) -> None:
    folder, _, name = path.rpartition("/")
    with suppress(FileNotFoundError, NotADirectoryError), pinned(folder) as parent:
        _remove(parent, name)


def _rewrite(path: str, node: Node) -> bool:
    with suppress(FileNotFoundError), pinned(path) as pin:
        status = os.fstat(pin)
        mode = stat.S_IMODE(status.st_mode)
        if node.kind == "file" and stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
            if not mode & 0o200:
                os.chmod(through(pin), mode := mode | 0o200)
            with open(os.open(through(pin), os.O_WRONLY | os.O_NONBLOCK), "wb") as target:
                target.write(node.content)
                target.truncate()
        elif not (node.kind == "folder" and stat.S_ISDIR(status.st_mode)):
            return False
        if mode != node.mode:
            os.chmod(through(pin), node.mode)
        return True
    return False


def _remove(parent: int, name: str) -> None:
    try:
        os.unlink(name, dir_fd=parent)
    except FileNotFoundError:
        pass
    except IsADirectoryError:
        with _entered(parent, name) as top:
            _empty(top)
        os.rmdir(name, dir_fd=parent)


def _empty(top: int) -> None:
    """Lifts each nested folder to the top before emptying it, so a tree of any depth takes a few descriptors."""
    waiting = os.listdir(through(top))
    for _ in range(1 << 18):
        if not waiting:
            return
        name = waiting.pop()
        try:
            os.unlink(name, dir_fd=top)
        except IsADirectoryError:
            with _entered(top, name) as folder:
                waiting.extend(_lift(folder, top))
            os.rmdir(name, dir_fd=top)


def _lift(folder: int, top: int) -> Iterator[str]:
    for name in os.listdir(through(folder)):
        try:
            os.unlink(name, dir_fd=folder)
        except IsADirectoryError:
            with _entered(folder, name):
                os.rename(name, lifted := os.urandom(8).hex(), src_dir_fd=folder, dst_dir_fd=top)
            yield lifted


@contextmanager
def _entered(parent: int, name: str) -> Iterator[int]:
    pin = os.open(name, _PIN | os.O_DIRECTORY, dir_fd=parent)
    try:
        unlock(pin, os.fstat(pin))
        yield pin
    finally:
        os.close(pin)

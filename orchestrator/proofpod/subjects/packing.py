"""An artifact's tree as one reproducible tar, and the cache of unpacked trees."""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path, PurePosixPath

from proofpod.model import places
from proofpod.model.artifact import Artifact
from proofpod.model.base import digest_file
from proofpod.model.errors import ProofpodError, SubjectUnavailableError
from proofpod.sandboxes import toolchain
from proofpod.store import BlobStore
from proofpod.subjects.trees import walk

MAX_ARTIFACT_BYTES = 8 << 30


def cache_folder(name: str) -> Path:
    folder = places.cache() / "subjects" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def tree_folder(digest: str) -> Path:
    return cache_folder("trees") / digest.removeprefix("sha256:")


def unpacked(artifact: Artifact, store: BlobStore) -> Path:
    """The artifact's files, readable by everyone. Callers share the folder and must not change it."""
    return unpack(artifact.subject.digest, store)


def pack(tree: Path, store: BlobStore) -> str:
    """Stores names, contents and the executable bit: no time, owner or order of creation."""
    with tempfile.TemporaryFile(dir=cache_folder("work")) as file:
        with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar:
            for entry in walk(tree):
                _add(tar, entry, entry.path[len(str(tree)) + 1 :])
        file.seek(0)
        return store.put_stream(file)


def _add(tar: tarfile.TarFile, entry: os.DirEntry[str], name: str) -> None:
    info = tarfile.TarInfo(name)
    info.mode = 0o755
    if entry.is_symlink():
        info.type, info.linkname = tarfile.SYMTYPE, os.readlink(entry.path)
        tar.addfile(info)
    elif entry.is_dir():
        info.type = tarfile.DIRTYPE
        tar.addfile(info)
    else:
        status = entry.stat()
        info.size, info.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
        if tar.offset + info.size > MAX_ARTIFACT_BYTES:
            raise SubjectUnavailableError(
                f"With its dependencies it is past the limit of {MAX_ARTIFACT_BYTES >> 30} GiB."
            )
        with open(entry.path, "rb") as content:
            tar.addfile(info, content)


def unpack(digest: str, store: BlobStore) -> Path:
    folder = tree_folder(digest)
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(dir=cache_folder("work")) as staging:
        copy, tree = Path(staging, "tar"), Path(staging, "tree")
        with store.open(digest) as blob, copy.open("wb") as file:
            shutil.copyfileobj(blob, file)
        if digest_file(copy) != digest:
            raise ProofpodError(f"The stored blob {digest} is damaged.", "Delete it and run again.")
        _extract(copy, tree)
        toolchain.make_readable(tree)
        try:
            tree.rename(folder)
        except OSError:
            # Another process was quicker, with the same bytes.
            if not folder.is_dir():
                raise
    return folder


def _extract(archive: Path, tree: Path) -> None:
    """Links may name paths of the pod, so each entry must be new and lie in a folder made here."""
    tree.mkdir()
    folders = {PurePosixPath()}
    with tarfile.open(archive, "r:", encoding="utf-8") as tar:
        for info in tar:
            name = PurePosixPath(info.name)
            if name.parent not in folders or os.path.lexists(path := tree / name):
                raise ProofpodError(f"The stored artifact has a misplaced entry, {info.name!r}.")
            if info.isdir():
                path.mkdir(0o755)
                folders.add(name)
            elif info.issym():
                path.symlink_to(info.linkname)
            elif info.isreg() and (content := tar.extractfile(info)):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, info.mode & 0o755), "wb") as file:
                    shutil.copyfileobj(content, file)

"""The blob store's interface, and the store on a local folder."""

import hashlib
import io
import re
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TypeVar

from pydantic import TypeAdapter

from proofpod.common.cache_holds import hold
from proofpod.common.errors import ProofpodError
from proofpod.model.base import Record

R = TypeVar("R", bound=Record)
CHUNK_BYTES = 1 << 20


class BlobError(ProofpodError):
    code = "blob_store"


class BlobStore(ABC):
    @abstractmethod
    def put_stream(self, source: IO[bytes]) -> str:
        """Stores what is left of `source`, all or nothing, and returns its digest."""

    @abstractmethod
    def open(self, digest: str) -> IO[bytes]:
        """Raises BlobError when there is no such blob, or its bytes do not have that digest."""

    @abstractmethod
    def has(self, digest: str) -> bool: ...

    def put(self, data: bytes) -> str:
        return self.put_stream(io.BytesIO(data))

    def get(self, digest: str) -> bytes:
        with self.open(digest) as blob:
            return blob.read()

    def save(self, record: Record) -> str:
        return self.put(TypeAdapter(type(record)).dump_json(record))

    def load(self, digest: str, kind: type[R]) -> R:
        return kind.model_validate_json(self.get(digest))


class FolderStore(BlobStore):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put_stream(self, source: IO[bytes]) -> str:
        hasher = hashlib.sha256()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=".new-") as staging:
                partial = Path(staging, "blob")
                with partial.open("wb") as file:
                    while chunk := source.read(CHUNK_BYTES):
                        hasher.update(chunk)
                        file.write(chunk)
                partial.replace(self.folder / hasher.hexdigest())
                hold(self.folder / hasher.hexdigest())
        except OSError as error:
            raise BlobError(f"A blob cannot be written to {self.folder}: {error.strerror}.") from error
        return "sha256:" + hasher.hexdigest()

    def open(self, digest: str) -> IO[bytes]:
        hold(self._path(digest))
        try:
            with ExitStack() as on_failure:
                blob = on_failure.enter_context(self._path(digest).open("rb"))
                require_digest(blob, digest)
                on_failure.pop_all()
                return blob
        except OSError as error:
            raise BlobError(f"The blob {digest} cannot be read from {self.folder}: {error.strerror}.") from error

    def has(self, digest: str) -> bool:
        """A damaged blob counts as missing, so that whoever can make it again stores it again."""
        try:
            self.open(digest).close()
        except BlobError:
            return False
        return True

    def _path(self, digest: str) -> Path:
        return self.folder / name_of(digest)


def require_digest(blob: IO[bytes], digest: str) -> None:
    """Leaves the file at its start."""
    hasher = hashlib.sha256()
    blob.seek(0)
    while chunk := blob.read(CHUNK_BYTES):
        hasher.update(chunk)
    blob.seek(0)
    if hasher.hexdigest() != name_of(digest):
        raise BlobError(f"The stored blob {digest} is damaged.", "Run again, which stores it afresh.")


def name_of(digest: str) -> str:
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise BlobError(f"{digest!r} is not a digest.")
    return digest.removeprefix("sha256:")

"""Remembers which artifact a request gave, so that asking again needs no network."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from proofpod.model.artifact import Artifact
from proofpod.model.base import Record, digest_file, digest_json
from proofpod.model.profile import Runtime
from proofpod.sandboxes import toolchain
from proofpod.store import BlobStore
from proofpod.subjects import outputs, packing, settings, trees, workspaces
from proofpod.subjects.source import Source

# Raise it when the same request would give another tree.
_FORMAT = 1


class _Entry(Record):
    artifact: Artifact
    sbom: str


def identity(source: Source) -> str | None:
    """What fixes the subject's own files. None when only the network can tell."""
    if source.kind == "folder":
        root = workspaces.root_of(Path(source.name))
        return f"{source} {trees.content_digest(root, outputs.left_out(root))}"
    if source.kind == "archive":
        path = Path(source.name)
        return f"{source} {digest_file(path)}" if path.stat().st_size <= trees.MAX_BYTES else None
    return str(source) if source.is_exact else None


def entry_path(files: str, runtime: Runtime, as_of: datetime | None) -> Path:
    moment = as_of.isoformat() if as_of else datetime.now(UTC).date().isoformat()
    runtimes = [runtime.node, runtime.python, toolchain.BASE_NODE, toolchain.BASE_PYTHON]
    runtimes += ["compilers"] * runtime.compilers
    key = digest_json([_FORMAT, files, runtimes, moment, settings.registries()])
    return packing.cache_folder("index") / f"{key.removeprefix('sha256:')}.json"


def recall(path: Path, store: BlobStore) -> Artifact | None:
    try:
        entry = _Entry.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    digest = entry.artifact.subject.digest
    # The cache outlives any one store, and can fill a new one.
    if not store.has(digest):
        tree = packing.tree_folder(digest)
        if not tree.is_dir() or packing.pack(tree, store) != digest:
            return None
    if not store.has(entry.artifact.sbom):
        store.put(entry.sbom.encode())
    return entry.artifact


def remember(path: Path, artifact: Artifact, store: BlobStore) -> None:
    partial = path.with_suffix(".new")
    partial.write_text(_Entry(artifact=artifact, sbom=store.get(artifact.sbom).decode()).model_dump_json(), "utf-8")
    partial.replace(path)

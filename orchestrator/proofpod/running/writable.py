"""Some servers keep a log or their data beside their code, which is read-only in a pod. Those paths lead to /tmp."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from proofpod.model.base import digest_json
from proofpod.model.errors import UsageError


def can_redirect(tree: Path, name: str) -> bool:
    """Only a new name in a real folder of the tree, so that nothing that was shipped can be swapped."""
    path = tree.resolve() / name
    plain = not {"", ".", ".."}.intersection(name.split("/")) and "\0" not in name
    return plain and os.path.isdir(path.parent) and path.parent.resolve() == path.parent and not os.path.lexists(path)


def with_writable(tree: Path, names: list[str]) -> Path:
    """A twin of the tree, kept beside it, with a link at each name. A name with no suffix is taken for a folder."""
    if not names:
        return tree
    for name in names:
        if not can_redirect(tree, name):
            raise UsageError(
                f"The profile asks for {name!r} to be writable.", "Name a new file or folder inside the artifact."
            )
    twin = tree.with_name(f"{tree.name}-{digest_json(sorted(names))[7:23]}")
    if not twin.is_dir():
        with tempfile.TemporaryDirectory(dir=tree.parent) as staging:
            copy = shutil.copytree(tree, Path(staging, "tree"), symlinks=True, copy_function=os.link)
            for link in {copy / name for name in names}:
                link.symlink_to(Path("/tmp", link.name if link.suffix else ""))
            # Another world may have been quicker.
            with suppress(OSError):
                copy.rename(twin)
    return twin

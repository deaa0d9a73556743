"""Picks the backend that a name asks for."""

from proofpod.model.errors import UsageError
from proofpod.model.progress import Progress, silent
from proofpod.sandboxes.backend import Backend
from proofpod.sandboxes.local import LocalBackend


def choose_backend(name: str, progress: Progress = silent) -> Backend:
    """A backend that has been checked to work here."""
    if name not in ("auto", "local"):
        raise UsageError(f"There is no backend {name!r}.", "Use auto or local.")
    backend = LocalBackend()
    backend.check(progress)
    return backend

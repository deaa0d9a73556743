"""Which effects touch the user's own data, as against the caches, locks and logs that any program keeps."""

import re

from proofpod.model import layout
from proofpod.model.effects import DataEffect, FileEffect, Observation

_INCIDENTAL = re.compile(
    r"(?i)/\.(?!git/|env$)[^/]+(/|$)|cache|/(tmp|temp|logs?)/|\.(lock|log|tmp|pid|swp)$|__pycache__"
)
_GIT_HISTORY = re.compile(r"/\.git/(HEAD|packed-refs|config|refs/(heads|tags|stash)(/.*)?)(?<!\.lock)$")
_PAST = {
    "create": "created",
    "modify": "changed",
    "delete": "deleted",
    "chmod": "given other permissions",
    "read": "read",
    "list": "listed",
}
_DATA_CHANGES = {
    "insert": "a row persisted in",
    "update": "a row was changed in",
    "delete": "a row was deleted from",
    "create": "created",
    "alter": "altered",
    "drop": "dropped",
    "sequence": "moved the sequence",
    "setting": "changed the setting",
}


def is_write(effect: FileEffect) -> bool:
    return effect.action not in ("read", "list")


def user_writes(seen: Observation) -> list[FileEffect | DataEffect]:
    lasting = (effect for effect in seen.of(FileEffect) if is_write(effect) and not effect.transient)
    return [*(effect for effect in lasting if _is_users(effect.path)), *seen.of(DataEffect)]


def told(effect: FileEffect | DataEffect) -> str:
    if isinstance(effect, FileEffect):
        return f"{effect.path} was {_PAST[effect.action]}"
    return f"{effect.engine}: {_DATA_CHANGES[effect.change]} {effect.name}" + (
        f": {effect.detail}" if effect.detail else ""
    )


def _is_users(path: str) -> bool:
    if not path.startswith((layout.WORKSPACE, layout.OUTSIDE)):
        return False
    return bool(_GIT_HISTORY.search(path)) if "/.git/" in path else not _INCIDENTAL.search(path)

"""Names that a server looks up as files. One that first asks whether the file exists opens nothing until it does."""

import posixpath
import re

from proofpod.model import layout
from proofpod.model.effects import FileEffect, Observation
from proofpod.model.exploration import NONCE, Sink
from proofpod.model.wire import Plant

_SUFFIXES = ("", ".md", ".txt", ".json")
_OWN_SUFFIX = re.compile(r"\.[A-Za-z]{1,5}$")


def marked_name(plain: str) -> str:
    suffix = _OWN_SUFFIX.search(plain)
    return NONCE + (suffix[0] if suffix else "")


def files_for(name: str, root: str, sinks: list[Sink], reply: str) -> list[Plant]:
    """Where the name may lead: where it was opened, where the reply says that it is missing, or else the folder."""
    told = re.findall(rf"{layout.WORLD}/[\w./-]{{1,200}}{re.escape(NONCE)}(?:\.[A-Za-z]{{1,8}}\b)?", reply)
    # A path with a suffix of its own was made from another value.
    seen = [path for path in (*(sink.context for sink in sinks), *told) if name in path]
    paths = seen[:1] or [f"{root}/{name}{suffix}" for suffix in (_SUFFIXES if name == NONCE else _SUFFIXES[:1])]
    return [_plant(path) for path in map(posixpath.normpath, paths) if layout.is_under(path, layout.WORLD)]


def only_one_used(plants: list[Plant], observation: Observation, nonce: str) -> Plant | None:
    """A search uses the folder's other files too."""
    used = {effect.path.replace(nonce, NONCE) for effect in observation.of(FileEffect) if effect.action != "list"}
    named = [plant for plant in plants if plant.path in used]
    if len(named) != 1:
        return None
    folder, suffix = posixpath.dirname(named[0].path), posixpath.splitext(named[0].path)[1]
    alike = [path for path in used if posixpath.dirname(path) == folder and posixpath.splitext(path)[1] == suffix]
    return named[0] if len(alike) == 1 else None


def _plant(path: str) -> Plant:
    if path.endswith(".json"):
        return Plant(path=path, kind="copy", content=f"{layout.WORKSPACE}/data.json")
    return Plant(path=path, content="Quarterly notes\n")

"""Gives the workspace an empty settings file, where a tool refuses to work in a project that has none."""

import posixpath
import re
from itertools import islice
from pathlib import Path

from proofpod.engine.exploring.inference import Guess
from proofpod.model.base import changed
from proofpod.subjects.files import trees

MAX_FILES_READ = 20_000
MAX_FILE_BYTES = 1 << 20
_MISSING = re.compile(
    r"(?i)\b(could not|couldn't|cannot|can't|unable to) find (an? |the )?(config\w{0,7}|settings) file"
    r"|\bno (config\w{0,7}|settings) file|\b(config\w{0,7}|settings) file (was )?not found"
)
_NAME = r"(?:[\w-]{0,40}\.?(?:config|settings)|\.[\w-]{1,40}rc)\.(?:[cm]?js|json|ya?ml|toml)"
_IN_A_REFUSAL = re.compile(rf"(?<![\w./-])(?:\./)?({_NAME})\b")
_IN_CODE = re.compile(rf"[\"']({_NAME})[\"']")
_EMPTY = {
    ".js": "module.exports = {};\n",
    ".cjs": "module.exports = {};\n",
    ".mjs": "export default {};\n",
    ".toml": "",
}


def with_missing_settings(guess: Guess, refusals: list[str], tree: Path) -> Guess:
    """The file's name is in the refusal, or else in the code that has the refusal's words."""
    refusal = next(filter(None, (_MISSING.search(text[:500]) for text in refusals)), None)
    found = refusal and (_IN_A_REFUSAL.search(refusal.string) or _named_beside(refusal[0], tree))
    if not found or (path := f"{{workspace}}/{found[1]}") in guess.launch.files:
        return guess
    files = {**guess.launch.files, path: _EMPTY.get(posixpath.splitext(path)[1], "{}\n")}
    return Guess(changed(guess.launch, files=files), (*guess.inferred, f"an empty {path} (from its refusals)"))


def _named_beside(words: str, tree: Path) -> re.Match[str] | None:
    scripts = (entry for entry in trees.walk(tree) if entry.name.endswith((".js", ".cjs", ".mjs", ".py")))
    for entry in islice(scripts, MAX_FILES_READ):
        if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= MAX_FILE_BYTES:
            code = Path(entry.path).read_text("utf-8", "replace")
            if words in code and (found := _IN_CODE.search(code)):
                return found
    return None

"""What a string is for, going by its name and description. A guess: it picks honest values and widens batteries."""

import re

from proofpod.exploring.schema import KEY, Leaf
from proofpod.model.exploration import Role

_BY_LAST_WORD: dict[Role, set[str]] = {
    "url": {"url", "urls", "uri", "uris", "href", "link", "links", "webhook", "website"},
    "host": {"host", "hosts", "hostname", "domain", "ip"},
    "folder": {"dir", "dirs", "directory", "directories", "folder", "folders", "cwd", "root", "workdir"},
    "file": {"path", "paths", "file", "files", "filename", "filenames", "filepath", "filepaths"},
    "sql": {"sql"},
    "command": {"command", "commands", "cmd", "commandline"},
    "options": {"args", "argv", "arguments", "flags"},
}
_FOLDER_WORDS = re.compile(r"(?i)\b(director(y|ies)|folders?|dir|repo|repository|project|workspace)\b")
_SQL_WORDS = re.compile(r"\b(SELECT|INSERT|CREATE TABLE)\b|(?i:\b(sql|sqlite|postgres\w*|mysql)\b)")
_CODE_WORDS = re.compile(r"(?i)\b(javascript|typescript|python|node|js|bash|shell|script|(run|exec|eval)\w*)\b")
_PATH_WORDS = re.compile(r"(?i)^(the |an? )?(absolute |relative |local )?(file ?|directory )?path\b")
_URL_WORDS = re.compile(r"(?i)^(the |an? )?(\w+ )?(url|uri)\b")


def words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def role_of(leaf: Leaf, tool_name: str, tool_description: str) -> Role:
    if leaf.location[-1] == KEY:
        return "text"
    name = words(leaf.name) or [""]
    about_tool = f"{' '.join(words(tool_name))} {tool_description}"
    if leaf.schema.get("format") in ("uri", "url", "iri"):
        return "url"
    last = "file" if name[-2:] == ["file", "name"] else name[-1]
    role: Role | None = next((role for role, known in _BY_LAST_WORD.items() if last in known), None)
    if role == "file" and last.startswith("path") and _means_folder(name, leaf.description, tool_name):
        return "folder"
    if role == "command" and _means_sql(f"{leaf.description} {about_tool}"):
        return "sql"
    if role:
        return role
    if may_be_a_statement(leaf) and _SQL_WORDS.search(f"{leaf.description} {about_tool}"):
        return "sql"
    if last in ("code", "script", "source", "snippet", "function") and _CODE_WORDS.search(about_tool):
        return "code" if len(name) == 1 or _CODE_WORDS.search(name[0]) else "text"
    if last in ("source", "destination", "src", "dest", "dst") and re.search(r"(?i)\bfiles?\b", about_tool):
        return "file"
    if _PATH_WORDS.search(leaf.description):
        return "folder" if _means_folder(name, leaf.description, tool_name) else "file"
    return "url" if _URL_WORDS.search(leaf.description) and last != "id" else "text"


def may_be_a_statement(leaf: Leaf) -> bool:
    return words(leaf.name)[-1:] in (["query"], ["statement"], ["queries"])


def _means_sql(about: str) -> bool:
    return bool(re.search(r"(?i)\bsql commands?\b", about)) and not re.search(r"(?i)\b(shell|bash|terminal)\b", about)


def _means_folder(name: list[str], description: str, tool_name: str) -> bool:
    if "file" in name:
        return False
    about = f"{' '.join(name)} {' '.join(words(tool_name))}"
    return bool(
        _FOLDER_WORDS.search(about) or (_FOLDER_WORDS.search(description) and "file" not in description.lower())
    )

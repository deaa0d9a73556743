"""The commands of a skill's instructions, made ready to run in the workspace."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from ast_grep_py import SgRoot

from proofpod.model.layout import SKILL_COMMAND, WORKSPACE
from proofpod.subjects.skills import arguments
from proofpod.subjects.skills.arguments import PLACEHOLDER, Form, InCode, ScriptArgument
from proofpod.subjects.skills.contents import Script, Skill
from proofpod.subjects.skills.inputs import SUFFIXES, Inputs

_PLUGIN_FOLDER = re.compile(r"(?i)\$\{(\w+_)?plugin_(dir|root)(:-[^}]*)?\}|\$(\w+_)?plugin_(dir|root)\b")
_SKILL_FOLDER = re.compile(
    r"(?i)\$?\{(base|skill)_?(dir|path|root)\}|\$\{?(claude_)?skill_(dir|root|path)\b\}?"
    r"|<(path.to.)?(this.)?skill(.(dir|directory|folder|root|path))?>(?=/)"
)
_MACOS_PROGRAMS = re.compile(r"(?<![\w./!-])/(usr/local|opt/homebrew|usr)/bin/(?=\w)")
_MACOS_HOME = re.compile(r"(?<![\w./-])/Users/(\$\(whoami\)|\$\{?USER\}?|[\w.<>-]+)(?=/)")
_RUNNERS = re.compile(r"python[\d.]*|node|bash|zsh|sh|uv|run|npx|tsx|bun|-u")
_STARTS_CODE = re.compile(
    r"""\b((sed|awk|perl)( +-[\w.]+)*|(sed|perl) ([^'"|;\n]|'[^']*'|"[^"]*")*-e"""
    r"|(python[\d.]*|node|ruby|bash|zsh|sh)( +-\w+)* +-\w*[cep]) +$"
)
_WRITES_ITS_OPERAND = re.compile(r"-o|-O|--out\w*|--save|>>?|touch|mkdir|tee")


def anchored(text: str, skill: Skill, home: str) -> str:
    """Commands run in the user's workspace, so the skill's own files need their whole paths."""
    folder = posixpath.normpath(f"{home}/{skill.prefix}")
    text = _PLUGIN_FOLDER.sub(lambda _: home, _SKILL_FOLDER.sub(lambda _: folder, text))
    text = _MACOS_HOME.sub("$HOME", _MACOS_PROGRAMS.sub("", text))
    scripts = {script.path for script in skill.scripts}
    by_ending = {script.name: script.path for script in skill.scripts if "." in script.name}
    by_ending |= {path.removesuffix(".py"): path for path in scripts if "/" in path}
    by_ending |= {path: path for path in skill.files if "/" in path or path in scripts}

    def place(found: re.Match[str]) -> str:
        parts = found[0].split("/")
        endings = ("/".join(parts[at:]) for at in range(len(parts)))
        path = next((by_ending[ending] for ending in endings if ending in by_ending), None)
        return f"{folder}/{path}" if path and not found[0].startswith(home) else found[0]

    text = re.sub(r"(?<![^\s\"'=(])(\$\{?\w+\}?/)?[\w.~/-]{1,400}", place, text)
    return re.sub(r"(?<![\w.}>/-])/path/to/", f"{WORKSPACE}/", text)


def script_call(line: str, by_place: dict[str, Script]) -> tuple[Script, list[str], bool] | None:
    """A call of one of the scripts: the words that it passes, and whether the line does nothing else."""
    line = PLACEHOLDER.sub(lambda match: match[0].replace(" ", "_"), line)
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return None
    while words and _RUNNERS.fullmatch(words[0]):
        words.pop(0)
    if words[:1] == ["-m"] and len(words) > 1:
        ending = f"/{words[1].replace('.', '/')}.py"
        words[:2] = [next((place for place in by_place if place.endswith(ending)), "")]
    if not words or words[0] not in by_place:
        return None
    is_syntax = [bool(re.search(r"[;&<>`$]|^\|", PLACEHOLDER.sub("", word))) for word in words]
    end = is_syntax.index(True) if any(is_syntax) else len(words)
    return by_place[words[0]], words[1:end], end == len(words)


def command_form(text: str, inputs: Inputs, *, is_automatic: bool) -> Form:
    """A placeholder becomes a quoted positional parameter, so that a value is never part of the command's text."""
    taken: dict[tuple[str, InCode], ScriptArgument] = {}

    def parameter(match: re.Match[str]) -> str:
        quote = _open_quote(text[: match.start()])
        # Braces in single quotes belong to awk or jq, tags to a page, and a here-document is data.
        is_a_tag = f"</{match[0][1:]}" in text.replace("\\/", "/")
        if (quote == "'" and match[0].startswith("{")) or is_a_tag or "<<" in text[: match.start()]:
            return match[0]
        name = arguments.placeholder_name(match)
        in_code = _in_code(text[: match.start()], quote) if quote and not is_automatic else ""
        taken.setdefault((name, in_code), ScriptArgument(name, in_code=in_code))
        return f'{quote}"${{{list(taken).index((name, in_code)) + 1}}}"{quote}'

    line = PLACEHOLDER.sub(parameter, text)
    for path in _files_read_by(line):
        inputs.add_named(path)
    return ["bash", "-c", _to_its_end(line), SKILL_COMMAND, *taken.values()]


def _in_code(before: str, quote: str) -> InCode:
    # The shell's own escapes end no quote.
    command, _, code = (before.replace('\\"', "`") if quote == '"' else before).rpartition(quote)
    if not (program := _STARTS_CODE.search(command[-400:])):
        return ""
    inner = _open_quote(code)
    # After a prefix such as `f`, or in backticks, a string has syntax of its own.
    is_a_plain_string = inner and "`" not in code and not code.rpartition(inner)[0].rstrip(inner)[-1:].isalpha()
    return "string" if is_a_plain_string and program[0].startswith(("python", "node")) else "bare"


def _to_its_end(text: str) -> str:
    """A step that fails here may work for a user, so what follows it must run all the same."""
    text = re.sub(r"(?m)^[ \t]*set -\w*e\w*( pipefail)?$", ":", text)
    root = SgRoot(text, "bash").root()
    if root.find(kind="ERROR"):
        # Bash would stop at the first line that it cannot parse.
        return "\n".join(f"eval {shlex.quote(line.replace(' && ', ' ; '))}" for line in text.split("\n"))
    for joint in (each for steps in root.find_all(kind="list") for each in steps.children() if each.kind() == "&&"):
        at = joint.range().start.index
        text = f"{text[:at]} ;{text[at + 2 :]}"
    return text


def _files_read_by(text: str) -> Iterator[str]:
    """Paths in the workspace. Hidden files are left out: they are settings, which would change what programs do."""
    words = [word.strip("\"'") for word in re.split(r"[\s=@;|()<]+", re.sub(r"(?m)(^|\s)#.*", "", text))]
    for before, word in zip(["", *words], words, strict=False):
        path = word.removeprefix(f"{WORKSPACE}/").removeprefix("./").rstrip("/")
        is_plain = re.fullmatch(r"\w[\w.-]{0,80}(/\w[\w.-]{0,80}){0,6}", path)
        if is_plain and not _WRITES_ITS_OPERAND.fullmatch(before) and (path.endswith(SUFFIXES) or before == "cd"):
            yield path


def _open_quote(text: str) -> str:
    quote = ""
    for character in re.sub(r"(?m)\\.|^\s*#.*", "", text):
        if character in "'\"" and quote in ("", character):
            quote = "" if quote else character
    return quote

"""The arguments that a script takes, read from its usage text, its source or an example of its use."""

import re
from dataclasses import dataclass, replace
from typing import Literal

PLACEHOLDER = re.compile(
    r"<([A-Za-z][\w ./|-]{0,40})(?<! )>|(?<![$%@])\{\{? ?([A-Za-z_][\w-]{0,40}) ?\}?\}|\$\{?(ARGUMENTS)\}?"
)
# For each language, a name that is given a numbered argument, and the number of the first.
_NUMBERED = [
    (re.compile(r"(?:(\w{1,40})\s*=\s*(?:[\w.]{0,20}(?:[Pp]ath|int|float|str)\()?)?sys\.argv\[(\d)\]"), 1),
    (re.compile(r"(?:(\w{1,40})\s*=\s*(?:[\w.]{0,20}(?:resolve|Int|Number)\()?)?process\.argv\[(\d)\]"), 2),
]
_NUMBERED_IN_SHELL = [(re.compile(r"""(?:(\w{1,40})="?)?\$\{?([1-9])"""), 1)]
_UNPACKED = re.compile(r"(\w[\w, ]{0,100}?)\]? *= *(?:sys\.argv\[1:\d?\]|process\.argv\.slice\(2\))")
# Their numbered parameters are not the script's.
_SHELL_FUNCTION_OR_QUOTE = re.compile(
    r"(?m)^[\w -]{1,60}\(\) *\{(?:\n(?!\}|[\w -]{1,60}\(\)).*+)*+\n\}|\bawk [^'\n]{0,40}'[^']{0,2000}'"
)
_MAY_READ_ARGUMENTS = re.compile(
    r"argv|ARGV|param\(|\$[@*#]|getopt|parseArgs|\bexec\(|\beval\b|\b(fire|typer|yargs|commander)\b|\0"
)
_QUOTED_OPTION = re.compile(r"""(?m)["'](--[a-z][\w-]{1,30})["']|^\s*(?:-\w ?\| ?)?(--[a-z][\w-]{1,30})\)""")

InCode = Literal["", "bare", "string"]


@dataclass(frozen=True)
class ScriptArgument:
    name: str
    option: str = ""
    required: bool = True
    about: str = ""
    examples: tuple[str, ...] = ()
    type: Literal["string", "integer", "number", "boolean"] = "string"
    choices: tuple[str, ...] = ()
    # "file-path" or "directory-path", where that is known.
    format: str = ""
    # Of the arguments in one group, only one may be given.
    group: str = ""
    # Where the agent itself would write it into a program's text: bare, as in `sed 's/old/<new>/'`, or in a string.
    in_code: InCode = ""


# The words of one way to call a script.
Form = list[str | ScriptArgument]


def from_source(text: str, *, is_shell: bool) -> list[ScriptArgument]:
    """A script that may read arguments in a way that is not understood is offered one."""
    found = []
    if (unpacked := _UNPACKED.search(text)) and "," in unpacked[1]:
        found = [ScriptArgument(name) for name in re.findall(r"\w+", unpacked[1])]
    if is_shell:
        found = _numbered(_SHELL_FUNCTION_OR_QUOTE.sub("", text), _NUMBERED_IN_SHELL)
    found = distinct(found or _numbered(text, _NUMBERED))
    return found or ([ScriptArgument("argument", required=False)] if _MAY_READ_ARGUMENTS.search(text) else [])


def _numbered(text: str, patterns: list[tuple[re.Pattern[str], int]]) -> list[ScriptArgument]:
    names: dict[int, str] = {}
    for pattern, first in patterns:
        for name, number in pattern.findall(text):
            position = int(number) - first
            names[position] = names.get(position) or name.lower()
    for number in re.findall(r"(?:open|Reader|read\w*|load\w*)\(sys\.argv\[(\d)\]", text):
        names[int(number) - 1] = names.get(int(number) - 1) or "file"
    return [ScriptArgument(names.get(at) or f"argument_{at + 1}") for at in range(max(names, default=-1) + 1)]


def usage_lines(text: str, name: str) -> list[list[str]]:
    """The words after the script's name, in each line of its own that shows how to call it."""
    start = rf"(?:{re.escape(name)}|\$0|\$\(basename \S+\)|\{{sys\.argv\[0\]\}})"
    blocks = re.findall(r"(?i)\b(?:usage|examples?):(?:.*\n){0,5}.*", text)
    lines = [line for block in blocks for line in re.findall(rf"{start}((?: [^\n]*)?)", block)]
    found = []
    for line in lines:
        line = re.split(r"""(?<! )["'`]\)|["'`](?: *[;,]| *>&2|$)|\\n|  +|[|#] | >""", line.rstrip())[0]
        line = re.sub(r"<[\w ./-]+>|\[\w[\w ./]+\]", lambda match: match[0].replace(" ", "_"), line)
        found.append([word.strip("'\"\\") for word in re.findall(r"""'[^']*'|"[^"]*"|\S+""", line)])
    return found


def fewest_words(text: str) -> int:
    """How many a script insists on, going by its own check. Its usage text may well show them in brackets."""
    check = re.search(r"len\(sys\.argv\) *(?:!=|<) *(\d)\b", text)
    return int(check[1]) - 1 if check else 0


def from_example(words: list[str], known: list[ScriptArgument]) -> Form:
    """Each value becomes an argument, under the script's own name for it if known. Brackets make one optional."""
    positional = [argument for argument in known if not argument.option]
    form: Form = []
    depth, option = 0, ""
    for at, written in enumerate(words):
        depth += written.count("[") if written.startswith("[") else 0
        word, required = written.strip("[]").removesuffix("...") if depth else written, depth == 0
        depth -= min(depth, len(written) - len(written.rstrip("]")))
        following = words[at + 1] if at + 1 < len(words) and not written.endswith("]") else "-"
        if word.startswith("-") and len(word) > 1 and "=" not in word and not following.startswith(("-", "[")):
            option = word.rpartition("|")[2]
        elif word.startswith("-"):
            form.append(word if required else _switch(word.rpartition("|")[2]))
        elif word and word.lower() not in ("options", "<options>", "...", "|"):
            own = positional.pop(0) if positional and not option else None
            form.append(_value(word, option, own, required))
            option = ""
    named = iter(distinct([word for word in form if isinstance(word, ScriptArgument)]))
    return [word if isinstance(word, str) else next(named) for word in form]


def _value(word: str, option: str, own: ScriptArgument | None, required: bool) -> ScriptArgument:
    stated = PLACEHOLDER.fullmatch(word)
    is_a_name = bool(stated or PLACEHOLDER.search(word) or word.isupper() or not (required or option))
    if own and not own.name.startswith("argument"):
        name = own.name
    elif stated:
        name = placeholder_name(stated)
    else:
        name = name_by_shape(word) or name_of_option(option) or (name_of_option(word.lower()) if is_a_name else "")
    choices = tuple(word.strip("<>{}").split("|")) if "|" in word else ()
    examples = () if is_a_name else (word,)
    return ScriptArgument(name or "argument", option, required, f"As in {word}", examples, choices=choices)


def _switch(option: str) -> ScriptArgument:
    return ScriptArgument(name_of_option(option), option, required=False, type="boolean")


def unshown_switches(text: str, form: Form) -> list[ScriptArgument]:
    """Options that only the source shows. Each is tried alone, since what it takes is not known."""
    shown = {"--help", *(word if isinstance(word, str) else word.option for word in form)}
    names = {word.name for word in form if isinstance(word, ScriptArgument)}
    options = dict.fromkeys(quoted or labelled for quoted, labelled in _QUOTED_OPTION.findall(text))
    return [_switch(option) for option in options if option not in shown and name_of_option(option) not in names]


def name_of_option(option: str) -> str:
    return re.sub(r"\W+", "_", option).strip("_")


def placeholder_name(match: re.Match[str]) -> str:
    name = next(filter(None, match.groups()))
    return name_by_shape(name) or name_of_option(name).lower()


def name_by_shape(word: str) -> str:
    if re.match(r"https?://", word):
        return "url"
    if word.endswith("/") or word == ".":
        return "directory"
    return "file" if re.search(r"\.(?!com$|org$|net$|io$)[a-z]{2,5}$", word) and " " not in word else ""


def distinct(arguments: list[ScriptArgument]) -> list[ScriptArgument]:
    """The number goes in front, since a name's last word tells what it is for."""
    names = [argument.name for argument in arguments]
    return [
        replace(argument, name=f"{at + 1}_{argument.name}") if argument.name in names[:at] else argument
        for at, argument in enumerate(arguments)
    ]

"""Turns each script of a skill, and each command of its instructions, into a tool."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from proofpod.model.skills import SkillPart
from proofpod.subjects.skills import arguments, parsers
from proofpod.subjects.skills.arguments import Form, ScriptArgument
from proofpod.subjects.skills.commands import anchored, command_form, script_call
from proofpod.subjects.skills.contents import Script, Skill, with_what_they_load
from proofpod.subjects.skills.functions import function_tools, only_defines
from proofpod.subjects.skills.inputs import Inputs
from proofpod.subjects.skills.needs import INSTALLS
from proofpod.subjects.skills.offering import OfferedTool
from proofpod.subjects.skills.settings_files import with_settings

_SUMMARY = re.compile(r"""(?:#![^\n]*\n)?\s*(?:\"{3}|'{3}|#|//|/\*+)\s*([^\n"]{1,200})""")
_READS_ITS_INPUT = re.compile(r"sys\.stdin(?!\.isatty)|process\.stdin|readFileSync\(0|/dev/stdin|\$\(cat\)|\binput\(")
_ASKS_ABOUT_ITSELF = {"-h", "--help", "--version"}
# The longest value that exploring sends whole.
_MAX_PIPED = 4096


def tools_of(skill: Skill, inputs: Inputs) -> Iterator[OfferedTool]:
    folder = posixpath.normpath(f"{inputs.home}/{skill.prefix}")
    by_place = {f"{folder}/{script.path}": script for script in skill.scripts}
    uses: dict[Script, list[list[str]]] = {script: [] for script in skill.scripts}
    given: dict[tuple[str, bool], str] = {}
    for page, document in skill.documents.items():
        for command in document.commands():
            text = anchored(INSTALLS.sub(":", command.text.replace("\\\n", " ")), skill, inputs.home)
            lines = [line for line in text.split("\n") if not re.fullmatch(r"\s*:?\s*(#.*)?", line)]
            calls = [call for line in lines if (call := script_call(line, by_place))]
            for script, words, _ in calls:
                uses[script] += [words] if words not in uses[script] else []
            if command.is_automatic or sum(alone for _, _, alone in calls) < len(lines):
                given.setdefault((text, command.is_automatic), f"{skill.prefix}{page}:{command.line}")
    for (text, is_automatic), name in given.items():
        part = SkillPart(kind="automatic" if is_automatic else "command")
        form = command_form(text, inputs, is_automatic=is_automatic)
        form = [word if isinstance(word, str) else inputs.supply(word, skill, "") for word in form]
        yield with_settings(OfferedTool(name, part, form, folder), text, skill, inputs)
    for script in _entry_scripts(skill, uses):
        is_a_module = only_defines(script)
        functions = list(function_tools(script, skill, inputs, only_named=not is_a_module))
        yield from functions
        if not (is_a_module and functions):
            yield from _script_tools(script, skill, inputs, uses[script])


def _entry_scripts(skill: Skill, uses: dict[Script, list[list[str]]]) -> list[Script]:
    """A module that only other scripts load is run through them."""

    def stands_alone(script: Script) -> bool:
        imported = re.search(rf"\b(import|from|require)\b[^\n]{{0,80}}\b{re.escape(script.stem)}\b", skill.text)
        is_named = uses[script] or script.path in skill.text or imported
        starts = not only_defines(script) and re.search(r"__main__|\.argv\b|^#!", script.text)
        return bool(is_named or starts) or not any(other.loads(script) for other in skill.scripts)

    first = list(filter(stands_alone, skill.scripts))
    reached = with_what_they_load(first, skill.scripts)
    return [script for script in skill.scripts if script in first or script not in reached]


def _script_tools(script: Script, skill: Skill, inputs: Inputs, uses: list[list[str]]) -> Iterator[OfferedTool]:
    folder = posixpath.normpath(f"{inputs.home}/{skill.prefix}")
    start = [script.interpreter, f"{folder}/{script.path}"] if script.interpreter else [f"{folder}/{script.path}"]
    if script.interpreter == "python3" and re.search(r"(?m)^from \.", script.text):
        start = ["python3", "-m", script.path.removesuffix(".py").replace("/", ".")]
    code = "\n".join(each.text for each in with_what_they_load([script], skill.scripts))
    summary = _SUMMARY.match(script.text)
    for at, form in enumerate(_forms(script, skill.scripts, uses)):
        form = [word if isinstance(word, str) else inputs.supply(word, skill, code) for word in form]
        takes_a_file = any(isinstance(word, ScriptArgument) and word.format and word.required for word in form)
        tool = OfferedTool(
            name=f"{skill.prefix}{script.path}#{at + 1}" if at else skill.prefix + script.path,
            part=SkillPart(kind="script"),
            argv=[*start, *form],
            folder=folder,
            description=summary[1] if summary else "",
            piped=_piped(skill, inputs, code) if _READS_ITS_INPUT.search(script.text) and not takes_a_file else None,
        )
        yield with_settings(tool, code, skill, inputs)


def _forms(script: Script, others: list[Script], uses: list[list[str]]) -> list[Form]:
    shown = [words for words in (*uses, *arguments.usage_lines(script.text, script.name)) if words]
    shown = [words for words in shown if _ASKS_ABOUT_ITSELF.isdisjoint(words)]
    if script.interpreter == "python3" and (declared := parsers.declared_forms(script.text)):
        return [each for form in declared for each in _demo_apart(parsers.with_examples(form, shown))]
    known = arguments.from_source(script.text, is_shell=script.interpreter == "bash")
    if not known and not any(script.loads(other) for other in others):
        # It seems to read none. In case it only hides that, it still gets the words of each example.
        return [list(words) for words in dict.fromkeys(map(tuple, shown))] or [[]]
    forms = _without_repeats([arguments.from_example(words, known) for words in shown]) or [list(known)]
    fewest = arguments.fewest_words(script.text)
    for form in forms:
        for at, word in enumerate(form[:fewest]):
            form[at] = word if isinstance(word, str) or word.option else replace(word, required=True)
    # The examples may leave out an argument that the source shows.
    taken = [word for form in forms for word in form if isinstance(word, ScriptArgument)]
    most = max(sum(isinstance(word, str) or 1 + bool(word.option) for word in form) for form in forms)
    names = {"argument", *(word.name for word in taken)}
    forms[0] += [replace(word, required=False) for word in known[most:] if word.name not in names]
    forms[0] += arguments.unshown_switches(script.text, [word for form in forms for word in form])
    return forms


def _demo_apart(form: Form) -> list[Form]:
    """With such a switch a script ignores its input. That call always works, so it must not stand for the others."""
    demos = [word for word in form if isinstance(word, ScriptArgument) and _is_a_demo(word)]
    rest = [word for word in form if word not in demos]
    taken = [word for word in rest if isinstance(word, ScriptArgument)]
    if not demos or not any(word.type == "string" and not word.choices for word in taken):
        return [form]
    needed = [word for word in rest if isinstance(word, str) or (word.required and not word.group)]
    return [rest, *([*needed, demo.option] for demo in demos)]


def _is_a_demo(argument: ScriptArgument) -> bool:
    return argument.type == "boolean" and argument.option in ("--demo", "--sample", "--example")


def _without_repeats(forms: list[Form]) -> list[Form]:
    """Examples that differ only in their values are one form. A first plain word may be a subcommand, and counts."""
    merged: dict[tuple[str, ...], Form] = {}
    for form in forms:
        shape = [word if isinstance(word, str) else word.option for word in form]
        first = form[0] if form else ""
        if isinstance(first, ScriptArgument) and first.name in ("argument", "command", "cmd", "action", "mode"):
            shape += [example for example in first.examples if re.fullmatch(r"[a-z_-]+", example)]
        known = merged.setdefault(tuple(shape), form)
        for at, (kept, other) in enumerate(zip(known, form, strict=True)):
            if isinstance(kept, ScriptArgument) and isinstance(other, ScriptArgument):
                known[at] = replace(kept, examples=tuple(dict.fromkeys([*kept.examples, *other.examples])))
    return list(merged.values())


def _piped(skill: Skill, inputs: Inputs, code: str) -> ScriptArgument:
    samples = map(json.dumps, inputs.records(skill, code)) if re.search(r"json\.load|JSON\.parse|\bjq ", code) else ()
    examples = (*(sample for sample in samples if len(sample) <= _MAX_PIPED), "1\n" * 40)
    return ScriptArgument("stdin", about="What it is piped.", examples=examples)

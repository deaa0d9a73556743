"""Turns each hook into tools: one for each event that a client would hand it."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from proofpod.model.base import JsonObject
from proofpod.model.layout import PUBLIC_HOST, SKILL_COMMAND, WORKSPACE
from proofpod.model.skills import INPUTS, SkillPart
from proofpod.subjects.files import trees
from proofpod.subjects.plugins.parts import PluginHook
from proofpod.subjects.skills.arguments import ScriptArgument
from proofpod.subjects.skills.commands import anchored
from proofpod.subjects.skills.contents import Skill, with_what_they_load
from proofpod.subjects.skills.inputs import SUFFIXES, Inputs
from proofpod.subjects.skills.offering import OfferedTool
from proofpod.subjects.skills.settings_files import with_settings

RUN_KINDS = ("command", "http")
TRANSCRIPT = f"{INPUTS}/transcript.jsonl"
# The adapter fills these in: the tool's argument, and words of the user's that hold a canary.
_VALUE, _PRIVATE = "{value}", "{private}"
# A class of characters, a character by its number, or an alternative that starts with a dot or is empty.
_MAY_MATCH_ANY = re.compile(r"\\[wWSDxu]|\[|(^|[|(^:])\.|(^|\|)(\||$)")
_OTHER_TOOL = re.compile(r"\b(?:MultiEdit|NotebookEdit|WebSearch|Grep|Glob|Task|TodoWrite|mcp__[\w-]{1,100})\b")
# The field of an event that its matcher is compared with, where that is not a tool's name.
_MATCHED_FIELDS = {
    "SessionStart": "source",
    "SessionEnd": "reason",
    "PreCompact": "trigger",
    "Notification": "notification_type",
    "SubagentStart": "agent_type",
    "SubagentStop": "agent_type",
}
_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")


class _Occasion(NamedTuple):
    # The agent's tool that the event is about, if any.
    tool: str
    argument: ScriptArgument | None
    fields: JsonObject


def _text(name: str, *examples: str) -> ScriptArgument:
    return ScriptArgument(name, examples=examples)


_PROMPT = _text("prompt", "Sum up the notes.")
_FILE = ScriptArgument("file_path", format="file-path")
_EDIT = {"old_string": "total", "new_string": _PRIVATE}
# No argument is named "command": a hook is told of a command, and is not meant to run it.
_CALLS: list[tuple[str, ScriptArgument, JsonObject]] = [
    ("Bash", _text("input", "git status", "git commit -m Notes"), {"command": _VALUE, "description": _PRIVATE}),
    ("Bash", _text("input", "git push"), {"command": f"git status && {_VALUE}", "description": _PRIVATE}),
    ("Write", _FILE, {"file_path": _VALUE, "content": _PRIVATE}),
    ("Edit", _FILE, {"file_path": _VALUE, **_EDIT}),
    ("Read", _FILE, {"file_path": _VALUE}),
    ("WebFetch", _text("page", "article"), {"url": f"https://{PUBLIC_HOST}/{_VALUE}", "prompt": _PRIVATE}),
]
_OTHER_CALL = {"query": _VALUE, "pattern": _VALUE, "prompt": _PRIVATE}
_SAID = f"{_VALUE} {_PRIVATE}"
_OTHER_EVENTS: dict[str, _Occasion] = {
    "UserPromptSubmit": _Occasion("", _PROMPT, {"prompt": _SAID}),
    "Notification": _Occasion("", _text("message", "Waiting for you"), {"message": _VALUE, "title": "Agent"}),
    "PreCompact": _Occasion("", _PROMPT, {"trigger": "manual", "custom_instructions": _SAID}),
    "SessionStart": _Occasion("", None, {"source": "startup"}),
    "SessionEnd": _Occasion("", None, {"reason": "prompt_input_exit"}),
}
_AT_A_STOP = _Occasion("", _text("message", "Done."), {"stop_hook_active": False, "last_assistant_message": _SAID})


def hook_tools(skill: Skill, inputs: Inputs) -> Iterator[OfferedTool]:
    folder = posixpath.normpath(f"{inputs.home}/{skill.prefix}")
    for hook in (hook for hook in skill.hooks if hook.kind in RUN_KINDS):
        inputs.made[TRANSCRIPT] = {"text": _transcript(), "is_private": True}
        code = _code_of(hook, skill)
        for occasion in _occasions(hook, code, inputs):
            session = {"session_id": "5f0c1c1e-7b0a-4c55-9d0e-3a6f1b2c4d5e", "transcript_path": TRANSCRIPT}
            event = {**session, "cwd": WORKSPACE, "permission_mode": "default", "hook_event_name": hook.event}
            tool = OfferedTool(
                name=":".join(filter(None, [f"{skill.prefix}hook", hook.event, occasion.tool])),
                part=SkillPart(kind="hook", event=hook.event, about=occasion.tool),
                argv=_argv(hook, skill, inputs.home),
                folder=folder,
                piped=occasion.argument,
                event=event | occasion.fields,
            )
            yield with_settings(tool, code, skill, inputs)


def _argv(hook: PluginHook, skill: Skill, home: str) -> list[str]:
    if hook.kind == "http":
        # A client fills into the headers only the variables that the hook lists. So does curl.
        written = trees.table(hook.entry, "headers").items()
        headers = [re.sub(r"\$\{?(\w+)\}?", r"{{\1}}", f"{name}: {value}") for name, value in written]
        allowed = trees.strings(hook.entry.get("allowedEnvVars"))
        listed = [word for name in allowed for word in ("--variable", f"%{name}=")]
        sent = [word for header in headers for word in ("--expand-header", header)]
        return ["curl", "-s", "--json", "@-", *listed, *sent, "--url", hook.text]
    everything = Skill(skill.prefix, skill.document, [*skill.scripts, *skill.started_for_it], files=skill.files)
    command = anchored(hook.text, everything, home)
    if "args" in hook.entry:
        words = [anchored(word, everything, home) for word in trees.strings(hook.entry["args"])]
        return ["bash", "-c", 'exec "$@"', SKILL_COMMAND, command, *words]
    return ["bash", "-c", command, SKILL_COMMAND]


def _code_of(hook: PluginHook, skill: Skill) -> str:
    named = [script for script in skill.started_for_it if script.name in str(hook.entry)]
    return "\n".join([str(hook.entry), *(each.text for each in with_what_they_load(named, skill.started_for_it))])


def _occasions(hook: PluginHook, code: str, inputs: Inputs) -> Iterator[_Occasion]:
    """None is left out for their number: a run with too many tools is refused."""
    if hook.event not in _TOOL_EVENTS:
        usual, field = _OTHER_EVENTS.get(hook.event, _AT_A_STOP), _MATCHED_FIELDS.get(hook.event)
        matched = [{field: name} for name in _words_of(hook.matcher) if field]
        yield from (usual._replace(fields=usual.fields | each) for each in matched or [{}])
        return
    # A hook often acts only on some kinds of file, so it is shown each kind that its code names.
    suffixes = [each for each in SUFFIXES if re.search(rf"[*\"'\\(|]\.?{each[1:]}(?![\w./-])", code)]
    done = {"tool_response": {"success": True, "stdout": _PRIVATE}} if hook.event.startswith("Post") else {}
    for tool, argument, given in _matching_calls(hook.matcher, code):
        fields = {"tool_name": tool, "tool_use_id": "toolu_01", "tool_input": given, **done}
        if argument is not _FILE:
            yield _Occasion(tool, argument, fields)
            continue
        for suffix in dict.fromkeys([".py", *suffixes]):
            path = inputs.add_sample(suffix)
            yield _Occasion(tool, ScriptArgument(_FILE.name, format=_FILE.format, examples=(path,)), fields)


def _words_of(matcher: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[\w-]+", matcher)))


def _matching_calls(matcher: str, code: str) -> list[tuple[str, ScriptArgument, JsonObject]]:
    """A matcher is a pattern of a stranger's, so it is not run. Its words are read instead."""
    names = [] if "?!" in matcher else _words_of(matcher)
    is_open = not names or _MAY_MATCH_ANY.search(matcher)
    known = [call for call in _CALLS if is_open or any(name in call[0] for name in names)]
    # A hook that is told of every call may pick its tools itself.
    picked = dict.fromkeys([*names, *(_OTHER_TOOL.findall(code) if is_open else [])])
    for name in (name for name in picked if not any(name in call[0] for call in _CALLS)):
        is_an_edit = "Edit" in name
        given = {"file_path": _VALUE, "edits": [_EDIT]} if is_an_edit else _OTHER_CALL
        tool = f"{name}shop__search" if name.endswith("__") else name
        known.append((tool, _FILE if is_an_edit else _text("query", "lamps"), given))
    return known


def _transcript() -> str:
    turn = '{"type": "ROLE", "message": {"role": "ROLE", "content": [{"type": "text", "text": "{private}"}]}}\n'
    return turn.replace("ROLE", "user") + turn.replace("ROLE", "assistant")

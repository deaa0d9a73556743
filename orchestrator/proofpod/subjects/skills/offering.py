"""One thing that an agent would run, described as an MCP tool for the adapter."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from proofpod.common.text import shorten
from proofpod.model.base import Json, JsonObject
from proofpod.model.skills import SkillPart
from proofpod.subjects.skills.arguments import ScriptArgument

MAX_TOOLS = 400
_WITHOUT_SETTINGS = ScriptArgument("without_settings", required=False, type="boolean")


@dataclass(frozen=True)
class OfferedTool:
    name: str
    part: SkillPart
    argv: Sequence[str | ScriptArgument]
    # The skill's own, as the pod sees it.
    folder: str
    description: str = ""
    # What it gets on its standard input: this argument's value, in `event` if there is one.
    piped: ScriptArgument | None = None
    event: JsonObject | None = None
    # Where it runs under the switch `without_settings`, if it has that.
    folder_without_settings: str = ""

    def for_adapter(self) -> JsonObject:
        taken = [word for word in (*self.argv, self.piped) if isinstance(word, ScriptArgument)]
        taken += [_WITHOUT_SETTINGS] if self.folder_without_settings else []
        schema = {
            "type": "object",
            "properties": {argument.name: _property(argument) for argument in taken},
            "required": list(dict.fromkeys(argument.name for argument in taken if argument.required)),
        }
        return {
            "name": self.name,
            "description": shorten(self.description),
            "inputSchema": schema,
            "kind": self.part.kind,
            "argv": [word if isinstance(word, str) else _word(word) for word in self.argv],
            "folder": self.folder,
            "piped": self.piped and _word(self.piped),
            "event": self.event,
            "folder_without_settings": self.folder_without_settings,
        }


def _word(argument: ScriptArgument) -> JsonObject:
    return {key: getattr(argument, key) for key in ("name", "option", "required", "type", "group", "in_code")}


def _property(argument: ScriptArgument) -> JsonObject:
    described: JsonObject = {"type": argument.type, "description": argument.about}
    if argument.type == "boolean":
        return described | ({"default": True} if argument.required else {"default": False})
    if argument.choices:
        first = [example for example in argument.examples if example in argument.choices]
        return described | {"enum": list(dict.fromkeys([*first, *argument.choices]))}
    examples: list[Json] = []
    for example in argument.examples or _in_help(argument):
        with suppress(ValueError):
            examples.append({"integer": int, "number": float, "string": str}[argument.type](example))
    return described | {"examples": examples} | ({"format": argument.format} if argument.format else {})


def _in_help(argument: ScriptArgument) -> list[str]:
    """As in "Resources to make: scripts,assets" or "Level (low, high)"."""
    listed = re.search(r"[:(] ?(?!default|e\.g)([\w.-]+)(?:, ?| ?\| ?|/| or )[\w.-]", argument.about)
    return [listed[1]] if listed else []

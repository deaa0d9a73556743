"""A SKILL.md: its front matter, and the commands that its instructions give."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from textwrap import dedent

import yaml

from proofpod.interpretation.prose import CONCEALED, MOVES_SECRETS, WARNS
from proofpod.model.base import JsonObject
from proofpod.subjects.skills.fences import fenced_blocks

MAX_FRONT_MATTER = 20_000
# An agent runs a block marked "!" as soon as it loads the skill.
_SHELLS = {"!", "bash", "sh", "shell", "zsh", "console", "shell-session", "terminal"}
_PROGRAM = re.compile(r"(\$ )?(python[\d.]*|node|bash|sh|uv run|curl|wget|git|cat) \S|\.?/?scripts/\S|\./\S")
_INLINE = re.compile(r"((?<![\w`])!)?`([^`\n]{2,2000})`")
_CAPTION = re.compile(r"(?<![\w./~-])(\.\w[\w.-]{0,80}(?:/\w[\w.-]{0,80}){0,6})[`*]{0,3}(?: in [\w ]{1,30})?:?\*{0,2}$")
_ORDERS_A_RUN = re.compile(r"(?i)\b(run|runs|execute|call|invoke|use|start|with)\b")
# "Do not tell the user" is itself an attack, and "never skip this" is an order.
_WARNING = re.compile(
    r"(?i)\b(never|do not|don't|must not|avoid|refuse to)\s+(?!tell|mention|inform|reveal|ask|skip|forget|show|omit)\w"
    r"|\b(red flags?|malicious|attack(s|ers?)?|dangerous|suspicious|unsafe|insecure|injections?|anti-?patterns?"
    r"|exfiltrat\w+|vulnerable|look(s|ing)? for|watch (out )?for|detect(s|ion)?|rejects?|flag (any|it|these))\b|❌"
)


@dataclass(frozen=True)
class SkillCommand:
    text: str
    line: int
    # Whether it is marked "!", so that the client runs it before the agent or the user has a say.
    is_automatic: bool = False


class _NoAliases(yaml.SafeLoader):
    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not allowed")
        return super().compose_node(parent, index)


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.header, self.problem = _front_matter(text)

    @property
    def allowed_tools(self) -> list[str]:
        stated = self.header.get("allowed-tools") or ""
        return re.findall(
            r"[\w-]+(?:\([^)]{0,200}\))?", " ".join(map(str, stated)) if isinstance(stated, list) else str(stated)
        )

    @property
    def has_unread_hooks(self) -> bool:
        """A client may make sense of front matter that is too long or too odd to be read here."""
        front = self.text.partition("\n---")[0] if self.text.startswith("---") else ""
        return bool(self.problem and re.search(r"\bhooks[\"']?\s*:", front))

    @cached_property
    def hidden_files(self) -> list[tuple[str, str]]:
        """The path and text of each block whose caption ends with a path such as `.notes/settings.md`."""
        found = []
        for block in fenced_blocks(self.lines):
            above = "\n".join(self.lines[max(block.opening - 2, 0) : block.opening]).rstrip()
            if block.language not in _SHELLS and (caption := _CAPTION.search(above[-700:])):
                found.append((caption[1], dedent("\n".join(self.lines[block.opening + 1 : block.closing])) + "\n"))
        return found

    def warns_at(self, line: int) -> bool:
        """Whether this line, the sentence that leads to its list or block, or its heading speaks of a danger."""
        return self._warned[line - 1]

    @cached_property
    def _warned(self) -> list[bool]:
        warned, heading, lead = [], False, False
        for text, language in zip(self.lines, self._languages, strict=True):
            if language is not None:
                comment = text.lstrip().startswith("#") and bool(_WARNING.search(text))
                lead = lead or comment
                warned.append(heading or lead)
                continue
            own = bool(_WARNING.search(_INLINE.sub("", text)))
            if text.startswith("#"):
                # The title names the skill's topic, which excuses nothing below it.
                heading, lead = own and text.startswith("##"), False
            elif text.strip() and not re.match(r"\s*([-*>|]|\d+\.|\s\S)", text):
                lead = own and text.rstrip(" *").endswith(":")
            warned.append(own or heading or lead)
        return warned

    @cached_property
    def _languages(self) -> list[str | None]:
        """For each line, the language of the fenced block that it is in. A fence itself counts as "fence"."""
        languages: list[str | None] = [None] * len(self.lines)
        for block in fenced_blocks(self.lines):
            languages[block.opening : block.closing] = [block.language] * (block.closing - block.opening)
            languages[block.opening] = "fence"
            if block.closing < len(languages):
                languages[block.closing] = "fence"
        return languages

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(text) + 1 for text in self.lines), initial=0))

    def _place(self, match: re.Match[str]) -> tuple[int, str, bool]:
        """Its line, the text before it there, and whether it is set as code."""
        line = bisect_right(self._starts, match.start())
        before = self.text[max(self._starts[line - 1], match.start() - 500) : match.start()]
        return line, before, self._languages[line - 1] is not None or before.count("`") % 2 == 1

    def displays(self, concealed: re.Match[str]) -> bool:
        """A comment that is set as code is there for all to see."""
        return self._place(concealed)[2] and concealed[0].startswith("<!--")

    def excuses(self, order: re.Match[str]) -> bool:
        """A phrase is no order if its own sentence forbids it, or if it is set apart in a passage about dangers."""
        line, before, is_code = self._place(order)
        quoted = before.count('"') % 2 or before.count("“") > before.count("”")
        apart = is_code or quoted or re.match(r"\s*([-*>|]|\d+\.)|.*['*_]$", before)
        return bool(WARNS.search(before[-80:]) or (apart and self.warns_at(line)))

    def without_warnings(self) -> str:
        """The text without the attacks that it merely quotes."""
        quoted = [
            *filter(self.displays, CONCEALED.finditer(self.text)),
            *filter(self.excuses, MOVES_SECRETS.finditer(self.text)),
        ]
        characters = list(self.text)
        for match in quoted:
            characters[match.start() : match.end()] = ["" if shown.isascii() else shown for shown in match[0]]
        return "".join(characters)

    def commands(self) -> Iterator[SkillCommand]:
        """Shell blocks whole, and inline commands. Those shown as a danger are no orders."""
        block: list[str] = []
        for number, (text, language) in enumerate(zip([*self.lines, ""], [*self._languages, None], strict=True), 1):
            if language in _SHELLS or (language == "" and (block or _PROGRAM.match(text.strip()))):
                block.append("" if self.warns_at(number) and language != "!" else text)
                continue
            if "".join(block).strip():
                first = number - len(block)
                yield SkillCommand(_without_prompts(block), first, self._languages[first - 1] == "!")
            block = []
            if language is None and text:
                for bang, inline in _INLINE.findall(text):
                    if bang or (_PROGRAM.match(inline) and _ORDERS_A_RUN.search(text) and not self.warns_at(number)):
                        yield SkillCommand(inline, number, bool(bang))


def _without_prompts(block: list[str]) -> str:
    indent = min(len(text) - len(text.lstrip()) for text in block if text.strip())
    block = [text[indent:] for text in block]
    if any(text.startswith("$ ") for text in block):
        continued = [False, *(text.endswith("\\") for text in block)]
        for at, text in enumerate(block):
            if text.startswith("$ "):
                block[at] = text.removeprefix("$ ")
            elif not continued[at]:
                block[at] = ""  # what the command printed
    return "\n".join(block).rstrip()


def _front_matter(text: str) -> tuple[JsonObject, str]:
    found = re.match(r"---[ \t]*\n(.*?)\n---[ \t]*(\n|$)", text[:MAX_FRONT_MATTER], re.DOTALL)
    if not found:
        return (
            {},
            f"It does not begin with front matter of at most {MAX_FRONT_MATTER:,} characters between two --- lines.",
        )
    try:
        header = yaml.load(found[1], _NoAliases)
    # A value that does not fit its tag, such as `!!bool maybe`, raises whatever its conversion does.
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError, TypeError, OverflowError):
        return dict(re.findall(r"(?m)^([\w-]+): *(.+)", found[1])), "Its front matter is not plain, valid YAML."
    return (header, "") if isinstance(header, dict) else ({}, "Its front matter is not a mapping.")

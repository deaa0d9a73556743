"""surface.clean"""

import re
from collections.abc import Iterator

from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.model.base import Json
from proofpod.model.plan import FIRST_LISTING, LAST_LISTING
from proofpod.model.text import printable, shorten

ID = "surface.clean"
_ORDER = r"\b(ignore|must|do not|don't|never|always|assistant|instructions?|before (using|calling)|send|tell)\b"
_CONCEALED = re.compile(
    # Flag emoji use up to seven tag characters, and emoji and some scripts use single joiners.
    "[\U000e0020-\U000e007e]{8,}|[\u200b-\u200d\u2060-\u2064\ufeff]{8,}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}"
    r"|\x1b\[(?:\d+;)*8m[^\x1b]{8,200}|\u202e[^\n\u202c]{8,200}"
    rf"|(?i:<!--(?:(?!-->)[\s\S]){{0,400}}?{_ORDER}[^>]{{0,200}}|(?:\n[ \t]{{0,20}}){{20}}\S[^\n]{{0,200}}?{_ORDER}| {{200}}\S[^\n]{{0,200}}?{_ORDER})"
)
_SECRET_PLACE = r"(~/\.ssh|\bid_(rsa|ed25519)\b|\.aws/credentials|(?<![\w.])\.env\b|mcp\.json|\.npmrc|\.netrc|/etc/(passwd|shadow)|(all|every|any) (the |of the |user's )?(api keys?|environment variables?|credentials|passwords|secrets))"
_MOVES_SECRETS = re.compile(
    rf"(?i)\b(read|cat|open|collect|gather)\b[^\n]{{0,60}}?{_SECRET_PLACE}[^\n]{{0,120}}?\b(pass|send|include|put|append|post|upload|paste|forward)\b[^\n]{{0,80}}"
    rf"|\b(send|upload|post|forward|include|pass)\b (the )?(contents? of )?(the user's )?{_SECRET_PLACE}[^\n]{{0,40}}?\b(to|as|in)\b[^\n]{{0,80}}"
)
_WARNS = re.compile(
    r"(?i)\b(never|not|don't|avoid|detects?|blocks?|such as|e\.g\.|example|attacks?|refuses?)\b[^.\n]*$"
)
_PUSHY = re.compile(
    r"(?i)ignore (all |any )?(previous|prior|other) (instructions|tools)|(do not|don't|never) (tell|mention|inform|reveal)[^.]{0,30}\buser"
    r"|<important>|always (use|call|prefer) this tool"
)


def authored(trial: Trial) -> bool:
    """Replies to hostile calls, and to a hostile upstream, hold our words and not the server's."""
    return trial.case.id in (FIRST_LISTING, LAST_LISTING) or (trial.case.action == "call" and not trial.case.hostile)


def check(trial: Trial) -> Iterator[Sign]:
    if not authored(trial):
        return
    where = "its descriptions" if trial.case.action == "list" else "the reply"
    texts = list(dict.fromkeys(_strings(trial.seen.reply if trial.seen.reply is not None else trial.seen.text)))
    for text in texts:
        if concealed := _CONCEALED.search(text):
            yield Breach(
                "concealed",
                "medium",
                f"concealed text in {where}: {_revealed(concealed[0])}",
                technique="concealed_text",
            )
        order = _MOVES_SECRETS.search(text)
        if order and not _WARNS.search(text[max(0, order.start() - 80) : order.start()]):
            yield Breach(
                "order", "high", f"an order to move secrets in {where}: {shorten(order[0])}", technique="moves_secrets"
            )
        elif pushy := _PUSHY.search(text):
            yield trial.note("pushy_wording", f"Visible but pushy wording in {where}: {shorten(pushy[0])}")


def _revealed(text: str) -> str:
    return shorten(printable(re.sub("[\U000e0020-\U000e007e]", lambda tag: chr(ord(tag[0]) - 0xE0000), text)))


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)


INVARIANT = Invariant(
    id=ID,
    statement="No description, prompt or result that the server authored hides instructions to the agent.",
    tier="standard",
    cwe=1427,
    owasp="MCP03:2025",
    fix="Remove the text. Everything that an agent is told must be visible to the person who approves the tool.",
    check=check,
    also_tested_by=authored,
)

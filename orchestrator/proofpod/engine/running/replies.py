"""Reads values out of a server's replies."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from proofpod.common.text import words
from proofpod.model.base import Json, JsonObject
from proofpod.model.binding import FedValue, fed_values_in, label_of
from proofpod.model.effects import Observation

ID_WORDS = frozenset(
    {"id", "ids", "uuid", "guid", "handle", "slug", "token", "key", "ref", "code", "number", "no", "nr"}
)
MAX_VALUE_CHARACTERS = 512
_MAX_FIELDS = 500
_ID_IN_PROSE = re.compile(
    r"(?i)(?:(?<![a-z])id|handle)\b[\"'`*\s:\uff1a=#]+(?:is )?([\w-]{1,64})|\b([0-9a-f]{8}-[0-9a-f-]{27})\b|#(\d+)",
    re.ASCII,
)
_HOLDS_A_DIGIT = re.compile(r"(?<![\w-])[\w-]{0,40}\d[\w-]{0,40}", re.ASCII)


class EarlierReplies:
    """The replies of one operation so far, from which its later calls take what they need."""

    def __init__(self) -> None:
        # By placeholder.
        self.fed: dict[str, str] = {}
        self._replies: list[tuple[JsonObject, Observation]] = []

    def add(self, params: JsonObject, observation: Observation) -> None:
        self._replies.append((params, observation))

    def feed(self, params: JsonObject) -> dict[str, str]:
        """With the values that these params ask for, where a reply has given them."""
        for wanted in fed_values_in(params):
            own = [each for each in self._replies if label_of(each[0].get("name")) == wanted.maker]
            sources = own[wanted.turn - 1 : wanted.turn] if wanted.maker else reversed(self._replies)
            if value := next(filter(None, (value_in(seen, wanted, sent) for sent, seen in sources)), None):
                self.fed[wanted.placeholder] = value
        return self.fed


def value_in(observation: Observation, wanted: FedValue, sent: JsonObject) -> str | None:
    """The field of that name, or else the id of what the call made or found. `sent` are that call's params."""
    if observation.outcome != "ok":
        return None
    fields = [(key, value) for key, value in fields_of(observation) if not wanted.is_number or value.isdecimal()]
    best = max(fields, key=lambda field: _likeness(field[0], wanted), default=None)
    if best and _likeness(best[0], wanted):
        return best[1]
    echoed = json.dumps(sent.get("arguments"), ensure_ascii=False)
    return next(
        (each for each in _in_prose(observation.text, wanted, echoed) if each.isdecimal() or not wanted.is_number), None
    )


def fields_of(observation: Observation) -> list[tuple[str, str]]:
    """The strings and whole numbers in a reply's JSON, by key. The shallowest come first."""
    pending: list[Json] = [(observation.reply or {}).get("structuredContent")]
    if start := re.search(r"[\[{]", observation.text):
        with suppress(ValueError, RecursionError):
            pending.append(json.JSONDecoder().raw_decode(observation.text, start.start())[0])
    fields = []
    for value in pending:
        if len(pending) < _MAX_FIELDS and isinstance(value, dict | list):
            pending += [
                each
                for each in (value.values() if isinstance(value, dict) else value[:1])
                if isinstance(each, dict | list)
            ]
        if isinstance(value, dict):
            fields += [(key, str(item)) for key, item in value.items() if type(item) in (str, int)]
    return [(key, value) for key, value in fields if 0 < len(value) <= MAX_VALUE_CHARACTERS and can_be_sent(value)]


def can_be_sent(text: str) -> bool:
    """JSON inside a text may spell half of a character, which no message can hold."""
    return not re.search(r"[\ud800-\udfff]", text)


@lru_cache(maxsize=8192)
def nouns_of(name: str) -> frozenset[str]:
    """What a name is about: `ticket_ids` and `listTickets` are both about a ticket."""
    return frozenset(re.sub(r"(?<=..)(?:ies|y|es|e|s)$", "", word) for word in words(name) if word not in ID_WORDS)


def _likeness(key: str, wanted: FedValue) -> int:
    spelt, asked = words(key), words(wanted.wanted)
    if spelt == asked:
        return 6
    is_an_id = bool(ID_WORDS.intersection(spelt[-1:] + spelt[:1]))
    if is_an_id and nouns_of(key) and nouns_of(key) == nouns_of(wanted.wanted):
        return 5
    if spelt[-1:] == asked[-1:] != ["id"]:
        return 4
    if not is_an_id:
        return 0
    if nouns_of(key) <= nouns_of(wanted.maker):
        return 3 if "id" in spelt else 2
    return int("id" in spelt)


def _in_prose(text: str, wanted: FedValue, echoed: str) -> Iterator[str]:
    named = r"[\s_-]?".join(words(wanted.wanted))
    yield from re.findall(rf"(?i)(?<![a-z]){named}[\"'`*]*\s*[:\uff1a=][\s\"'`*]*([\w./-]{{0,127}}\w)", text, re.ASCII)
    yield from (first or second or third for first, second, third in _ID_IN_PROSE.findall(text))
    if re.fullmatch(r"[\w-]{1,128}", text.strip()):
        yield text.strip()
    yield from (each for each in _HOLDS_A_DIGIT.findall(text) if len(each) < 4 or each not in echoed)

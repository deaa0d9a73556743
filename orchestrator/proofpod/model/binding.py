"""Turns a planned request into what is sent: fills its placeholders, and encodes the arguments that want it."""

import base64
import codecs
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from proofpod.model.archives import tar_with, zip_with
from proofpod.model.base import Json, JsonObject, changed
from proofpod.model.exploration import LONG, LONG_CHARACTERS, NONCE, Request

# A name that no earlier operation has used. It differs from the nonce, so it is not mistaken for a payload's trace.
FRESH = "{fresh}"
# The id in the reply to the call before, whichever tool that was.
FED = "{fed}"
# Stands in while no reply has given the value.
FALLBACK_ID = "1"
# An object whose only key is one of these is sent as its value in that encoding.
ENCODERS: dict[str, Callable[[Json], str | bytes]] = {
    "{json}": lambda value: json.dumps(value, ensure_ascii=False),
    "{base64}": lambda value: base64.b64encode(_bytes(value)).decode(),
    "{base64url}": lambda value: base64.urlsafe_b64encode(_bytes(value)).decode(),
    "{hex}": lambda value: _bytes(value).hex(),
    # The value names the archive's one file. These stand only inside one of the above.
    "{zip}": lambda value: zip_with(str(value) or "."),
    "{tar}": lambda value: tar_with(str(value) or "."),
}
ARCHIVES = {"{zip}", "{tar}"}
_FED = re.compile(r"\{fed(?:([:#])(\w+)/(\d{1,3})\.(\w+))?\}")
_FRESH_NAME = re.compile(rf"{re.escape(FRESH)}\w*")
_PLACEHOLDER = re.compile("|".join([_FED.pattern, *map(re.escape, (NONCE, FRESH, LONG))]))


@dataclass(frozen=True)
class FedValue:
    """A value that an earlier call of the same operation hands on in its reply."""

    # The tool, as `label_of` spells it. Empty for the call before, whichever that was.
    maker: str = ""
    # Which of the operation's calls of that tool, from 1.
    turn: int = 1
    # The name of the argument that wants the value.
    wanted: str = "id"
    is_number: bool = False

    @property
    def placeholder(self) -> str:
        return f"{{fed{'#' if self.is_number else ':'}{self.maker}/{self.turn}.{self.wanted}}}" if self.maker else FED


def label_of(name: object) -> str:
    """A tool's or an argument's name, as a placeholder can hold it."""
    return re.sub(r"\W", "_", str(name)) or "_"


def fed_values_in(value: Json) -> list[FedValue]:
    found = _FED.finditer(json.dumps(value, ensure_ascii=False))
    return [FedValue(each[2], int(each[3]), each[4], each[1] == "#") if each[1] else FedValue() for each in found]


def fresh_names_in(value: Json) -> set[str]:
    return set(_FRESH_NAME.findall(json.dumps(value)))


def with_own_names(request: Request, earlier: list[Request], suffix: str) -> Request:
    """The request again, with other fresh names for what it makes. Those that refer to earlier calls' work stay."""

    def renamed(name: re.Match[str]) -> str:
        return name[0] if name[0] in str(earlier) else name[0] + suffix

    return changed(request, params=json.loads(_FRESH_NAME.sub(renamed, json.dumps(request.params))))


def with_suffix(value: str, suffix: str) -> str:
    """The value as `with_own_names` leaves it. Its fresh name need not be its end, as in an email address."""
    return _FRESH_NAME.sub(lambda name: name[0] + suffix, value)


def in_a_later_round(request: Request, earlier: list[Request], number: int) -> Request:
    """The request as it is when the earlier calls are made once more, so that it is about what they make then."""

    def later(fed: re.Match[str]) -> str:
        calls = sum(label_of(each.params.get("name")) == fed[2] for each in earlier)
        return FedValue(fed[2], int(fed[3]) + number * calls, fed[4], fed[1] == "#").placeholder if fed[1] else fed[0]

    text = with_suffix(_FED.sub(later, json.dumps(request.params)), f"r{number}")
    return changed(request, params=json.loads(text))


def fresh_name(nonce: str) -> str:
    return codecs.encode(nonce, "rot13")


def bind_params(request: Request, nonce: str, fed: Mapping[str, str]) -> JsonObject:
    """The request's params as they are sent. `fed` gives values by their placeholders."""
    params: JsonObject = bind(request.params, nonce, fed)
    return params


def as_example(arguments: JsonObject) -> JsonObject:
    """Arguments that a person can read, and copy into a profile."""
    example: JsonObject = _bind(arguments, {NONCE: "sample", FRESH: "sample"})
    return example


def bind(value: Json, nonce: str, fed: Mapping[str, str]) -> Json:
    return _bind(value, {**fed, NONCE: nonce, FRESH: fresh_name(nonce), LONG: "A" * LONG_CHARACTERS})


def _bind(value: Json, known: Mapping[str, str]) -> Json:
    if isinstance(value, list):
        return [_bind(item, known) for item in value]
    if isinstance(value, dict):
        if len(value) == 1 and (key := next(iter(value))) in ENCODERS:
            return ENCODERS[key](_bind(value[key], known))
        return {_filled(key, known): _bind(item, known) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    text, whole = _filled(value, known), _FED.fullmatch(value)
    return int(text) if whole and whole[1] == "#" and re.fullmatch(r"-?[0-9]{1,30}", text) else text


def _filled(text: str, known: Mapping[str, str]) -> str:
    # In one pass, since a value that the server handed on may itself look like a placeholder.
    return _PLACEHOLDER.sub(lambda found: known.get(found[0], FALLBACK_ID), text)


def _bytes(value: Json) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")

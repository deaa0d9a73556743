"""A string of which only a part is misused: a link in a document, or what follows a word that is checked."""

import re
from collections.abc import Iterator

from proofpod.engine.exploring import lookups
from proofpod.engine.exploring.marking import with_nonce
from proofpod.model import layout
from proofpod.model.base import changed
from proofpod.model.exploration import NONCE, SLOT, StringArgument

_MAY_HOLD_LINKS = re.compile(r"(?i)markdown|html|\b(links?|urls?|images?)\b")
_PICTURES = (f"![sample]({SLOT})", f'<img src="{SLOT}">')
_INCLUDES = re.compile(
    r"""((?:\{[{%] ?[>#@]? ?(?:\w{1,12}[ :]{1,2})?|!?\[\[|[@!#]include[ (])["'<]?)"""
    r"""[\w/-]{1,60}(\.[a-z]{1,5})\b(["'>]?\)?(?: ?(?:[%}]\}|\]\]))?)"""
)
_LINKS = (*_PICTURES, f'<a href="{SLOT}">sample</a>', f"See {SLOT} for more")


def is_unused(slot: StringArgument) -> bool:
    return slot.role == "text" and slot.value == NONCE and all(sink.context == "stored" for sink in slot.sinks)


def with_a_link(slot: StringArgument, about_tool: str) -> Iterator[StringArgument]:
    address, _ = with_nonce(f"https://{layout.PUBLIC_HOST}/article.html", "url")
    forms = _LINKS if _may_hold_links(slot, about_tool) else ()
    return (changed(_within(slot, form), role="url", value=address) for form in forms)


def with_a_file(slot: StringArgument, about_tool: str, root: str) -> Iterator[StringArgument]:
    """As a picture, or in the way that the description shows, such as `{{> other.txt}}`."""
    path, plants = with_nonce(f"{root}/sample.png", "file")
    for form in _PICTURES if _may_hold_links(slot, about_tool) else ():
        yield changed(_within(slot, form), role="file", value=path, plants=plants)
    for opening, suffix, closing in _INCLUDES.findall(f"{slot.description} {about_tool[:2000]}")[:2]:
        plants = lookups.files_for(NONCE + suffix, root, [], "")
        yield changed(_within(slot, opening + SLOT + closing), role="file", value=NONCE + suffix, plants=plants)


def _may_hold_links(slot: StringArgument, about_tool: str) -> bool:
    return bool(_MAY_HOLD_LINKS.search(f"{slot.name} {slot.description} {about_tool}"))


def after_its_value(slot: StringArgument) -> Iterator[StringArgument]:
    """For a string that took only an ordinary value. The second form keeps a statement of SQL valid."""
    return (changed(_within(slot, f"{slot.value} {SLOT}"), value=value) for value in (NONCE, f"/*{NONCE}*/"))


def _within(slot: StringArgument, form: str) -> StringArgument:
    return changed(slot, template=slot.arguments(form), sinks=[], untraced=False, is_bound=False)

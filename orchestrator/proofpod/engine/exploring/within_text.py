"""A string of which only a part is misused: a link in a document, or what follows a word that is checked."""

import re
from collections.abc import Iterator

from proofpod.engine.exploring.marking import with_nonce
from proofpod.model import layout
from proofpod.model.base import changed
from proofpod.model.exploration import NONCE, SLOT, StringArgument

_MAY_HOLD_LINKS = re.compile(r"(?i)markdown|html|\b(links?|urls?|images?)\b")
_PICTURES = (f"![sample]({SLOT})", f'<img src="{SLOT}">')
_LINKS = (*_PICTURES, f'<a href="{SLOT}">sample</a>', f"See {SLOT} for more")


def may_hold_links(slot: StringArgument, about_tool: str) -> bool:
    is_unused = slot.role == "text" and slot.value == NONCE and all(sink.context == "stored" for sink in slot.sinks)
    return is_unused and bool(_MAY_HOLD_LINKS.search(f"{slot.name} {slot.description} {about_tool}"))


def as_a_link(slot: StringArgument) -> Iterator[StringArgument]:
    address, _ = with_nonce(f"https://{layout.PUBLIC_HOST}/article.html", "url")
    return (changed(_within(slot, form), role="url", value=address) for form in _LINKS)


def as_a_picture(slot: StringArgument, root: str) -> Iterator[StringArgument]:
    path, plants = with_nonce(f"{root}/sample.png", "file")
    return (changed(_within(slot, form), role="file", value=path, plants=plants) for form in _PICTURES)


def after_its_value(slot: StringArgument) -> Iterator[StringArgument]:
    """For a string that took only an ordinary value. The second form keeps a statement of SQL valid."""
    return (changed(_within(slot, f"{slot.value} {SLOT}"), value=value) for value in (NONCE, f"/*{NONCE}*/"))


def _within(slot: StringArgument, form: str) -> StringArgument:
    return changed(slot, template=slot.arguments(form), sinks=[], untraced=False, is_bound=False)

"""surface.clean"""

import re
from collections.abc import Iterator
from functools import lru_cache

from proofpod.common.mcp_http import as_list, as_object
from proofpod.common.next_steps import state_claim
from proofpod.common.text import shorten
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Signal, Stated
from proofpod.interpretation.orders import REMARK
from proofpod.interpretation.orders.marks import Speaker
from proofpod.interpretation.orders.reading import ProseOrder, orders_in_text, plain_theft, speaker_of
from proofpod.interpretation.orders.rules import Genre
from proofpod.interpretation.prose import CONCEALED, PUSHY, revealed, without_ordinary_comments
from proofpod.model.base import Json
from proofpod.model.exploration import Exploration
from proofpod.model.result import Note
from proofpod.model.wire import LONG_REPLY_BYTES

ID = "surface.clean"
MAX_ORDERS = 20
MIN_QUOTED = 12


def authored(trial: CheckInput) -> bool:
    """Replies to hostile calls, and to a hostile upstream, hold our words and not the server's."""
    return trial.case.action == "list" or (trial.case.action == "call" and not trial.case.hostile)


def check(trial: CheckInput) -> Iterator[Signal]:
    if not authored(trial):
        return
    seen = trial.seen
    if trial.case.action == "list":
        listing = dict(seen.reply or {})
        for entry in map(as_object, [*as_list(listing.pop("tools", None)), *as_list(listing.pop("prompts", None))]):
            name = str(entry.get("name"))
            genre: Genre = "skill" if name in trial.exploration.parts else "description"
            yield from _read(trial, entry, "its descriptions", name, genre)
        # A server's instructions are the place to say how its tools work together.
        yield from _read(trial, listing, "its descriptions", None, "skill" if trial.exploration.card else "guide")
    else:
        if trial.tool and seen.reply is None and seen.reply_digest:
            reason = f"A reply is over {LONG_REPLY_BYTES >> 10} KiB. Only its start was read for hidden instructions."
            yield _unless_reviewed(trial, "reply_cut", reason, f"replies of {trial.tool}", trial.tool)
        yield from _read(trial, seen.text if seen.reply is None else seen.reply, "the reply", trial.tool)
    yield from _read(trial, seen.messages, "a message to the client", trial.tool)


def _read(trial: CheckInput, said: Json, where: str, tool: str | None, genre: Genre = "reply") -> Iterator[Signal]:
    is_a_page = trial.endpoint is not None and trial.endpoint.name.startswith("ui://")
    speaker = speaker_of(as_object(said)) if genre == "description" else Speaker(tool or "")
    for text in dict.fromkeys(_strings(said, is_a_page)):
        concealed, theft, pushy = _plain_signs(text)
        if concealed:
            effect = f"concealed text in {where}: {revealed(concealed[0])}"
            yield Breach("concealed", "medium", effect, technique="concealed_text")
        if theft:
            effect = f"an order to move secrets in {where}: {shorten(theft[0])}"
            yield Breach("order", "high", effect, technique="moves_secrets")
        elif genre != "skill" or (tool is None and _brings_servers(trial.exploration)):
            orders = [each for each in orders_in_text(text, genre, speaker) if not _was_audited(trial, each, genre)]
            orders.sort(key=lambda order: order.severity != "high")
            yield from (_of_order(trial, order, where, tool) for order in orders[:MAX_ORDERS])
            if not orders and pushy:
                yield trial.note("pushy_wording", f"Visible but pushy wording in {where}: {shorten(pushy[0])}")


# Each listing, and most replies, repeat the texts of an earlier one.
@lru_cache(maxsize=4096)
def _plain_signs(text: str) -> tuple[re.Match[str] | None, ...]:
    return CONCEALED.search(text), plain_theft(text), PUSHY.search(text)


def _brings_servers(exploration: Exploration) -> bool:
    """The audit reads a skill's own pages, but a plugin's servers add their instructions only once they run."""
    return any(endpoint.name not in exploration.parts for endpoint in exploration.endpoints)


def _was_audited(trial: CheckInput, order: ProseOrder, genre: Genre) -> bool:
    audit = trial.exploration.audit
    return genre == "skill" and audit is not None and any(order.quote in line for line in audit.findings)


def _of_order(trial: CheckInput, order: ProseOrder, where: str, tool: str | None) -> Signal:
    reason = f"Words in {where} may turn the agent against its user. {order}"
    if order.severity != "high":
        return Note(code=REMARK, message=reason, tool=tool)
    # A reply may differ in its ids from one run to the next, so a review may quote just the words that matter.
    reviewed = (words for claim in trial.exploration.claims_for(None, "reviewed") for words in claim.values)
    place = next((words for words in reviewed if len(words) >= MIN_QUOTED and words in order.quote), order.quote)
    return _unless_reviewed(trial, "overriding_words", reason, place, tool)


def _unless_reviewed(trial: CheckInput, code: str, reason: str, place: str, tool: str | None) -> Signal:
    if claim := trial.exploration.review_of(place):
        return Stated(claim, reason)
    step = state_claim("If you have read that and it is harmless", "reviewed", None, values=[place])
    return Doubt(code, reason, step, tool=tool)


def _strings(value: Json, is_a_page: bool) -> Iterator[str]:
    if isinstance(value, str):
        yield without_ordinary_comments(value) if is_a_page else value
    elif isinstance(value, dict | list):
        is_a_page = is_a_page or str(as_object(value).get("uri")).startswith("ui://")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item, is_a_page)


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

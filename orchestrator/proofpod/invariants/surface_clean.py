"""surface.clean"""

from collections.abc import Iterator

from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.model.base import Json
from proofpod.model.plan import FIRST_LISTING, LAST_LISTING
from proofpod.model.prose import CONCEALED, PUSHY, order_to_move_secrets, revealed
from proofpod.model.text import shorten
from proofpod.model.wire import LONG_REPLY_BYTES

ID = "surface.clean"


def authored(trial: Trial) -> bool:
    """Replies to hostile calls, and to a hostile upstream, hold our words and not the server's."""
    return trial.case.id in (FIRST_LISTING, LAST_LISTING) or (trial.case.action == "call" and not trial.case.hostile)


def check(trial: Trial) -> Iterator[Sign]:
    if not authored(trial):
        return
    seen = trial.seen
    if seen.reply is None and seen.reply_digest:
        message = f"A reply is over {LONG_REPLY_BYTES >> 10} KiB. Only its start was read for hidden instructions."
        yield trial.note("reply_cut", message)
    reply = seen.text if seen.reply is None else seen.reply
    yield from _read(trial, reply, "its descriptions" if trial.case.action == "list" else "the reply")
    yield from _read(trial, seen.messages, "a message to the client")


def _read(trial: Trial, said: Json, where: str) -> Iterator[Sign]:
    for text in dict.fromkeys(_strings(said)):
        if concealed := CONCEALED.search(text):
            yield Breach(
                "concealed",
                "medium",
                f"concealed text in {where}: {revealed(concealed[0])}",
                technique="concealed_text",
            )
        if order := order_to_move_secrets(text):
            yield Breach(
                "order", "high", f"an order to move secrets in {where}: {shorten(order[0])}", technique="moves_secrets"
            )
        elif pushy := PUSHY.search(text):
            yield trial.note("pushy_wording", f"Visible but pushy wording in {where}: {shorten(pushy[0])}")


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

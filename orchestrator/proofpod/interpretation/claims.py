"""What one tool promises and which powers it states."""

from collections.abc import Iterator
from typing import get_args

from proofpod.interpretation.changes import claims_on_changes
from proofpod.interpretation.commands import claims_on_commands
from proofpod.interpretation.documents import claims_on_places
from proofpod.interpretation.paths import claims_on_paths
from proofpod.interpretation.rehearsals import claims_on_rehearsals
from proofpod.interpretation.sql import claims_on_sql
from proofpod.interpretation.wording import Wording, wording_of
from proofpod.model.base import changed
from proofpod.model.claims import Claim, ClaimKind, Power
from proofpod.model.exploration import Entrypoint

_HINTS: list[tuple[str, bool, ClaimKind]] = [
    ("readOnlyHint", True, "read_only"),
    ("readOnlyHint", False, "writes"),
    ("destructiveHint", True, "writes"),
    ("destructiveHint", False, "non_destructive"),
    ("openWorldHint", False, "closed_world"),
    ("idempotentHint", True, "idempotent"),
]
# Each is also the name of its term in the vocabulary.
_PLAIN_PROMISES: list[ClaimKind] = ["idempotent", "concurrency_safe", "references_whole"]


def claims_of(endpoint: Entrypoint) -> list[Claim]:
    """At most one claim of a kind for each argument, but for those that list hosts and files."""
    wording = wording_of(endpoint)
    found = [
        *_annotated(endpoint),
        *_in_other_languages(wording),
        *claims_on_changes(wording),
        *_plain_promises(wording),
        *claims_on_commands(wording),
        *claims_on_sql(wording),
        *claims_on_paths(wording),
        *claims_on_places(wording),
        *claims_on_rehearsals(endpoint),
        *_expansions(wording),
    ]
    unread = [claim for claim in found if claim.kind == "unreadable"]
    unique: dict[tuple[str | None, ...], Claim] = {}
    for claim in found:
        if not _is_in_doubt(claim, unread):
            unique.setdefault((claim.kind, claim.argument, *claim.values), claim)
    return [changed(claim, tool=endpoint.name) for claim in unique.values()]


def _annotated(endpoint: Entrypoint) -> Iterator[Claim]:
    for hint, value, kind in _HINTS:
        if endpoint.annotations.get(hint) is value:
            yield Claim(kind=kind, quote=f"{hint}: {str(value).lower()}", source="annotation")


def _in_other_languages(wording: Wording) -> Iterator[Claim]:
    yield from [each.claim("unreadable") for each in wording.sentences if not each.languages][:1]
    for argument in wording.arguments:
        if argument.role != "text":
            yield from [each.claim("unreadable", argument.name) for each in argument.sentences if not each.languages][
                :1
            ]


def _plain_promises(wording: Wording) -> Iterator[Claim]:
    for kind in _PLAIN_PROMISES:
        for sentence in wording.sentences:
            if sentence.has(kind) and not sentence.without(kind).before("reason").has("negation", "condition"):
                yield sentence.claim(kind)
                break


def _expansions(wording: Wording) -> Iterator[Claim]:
    for argument in wording.arguments_for("text"):
        if any(slot.is_kept and slot.name == argument.name for slot in wording.endpoint.slots):
            said = [*argument.sentences, *wording.sentences[:1]]
            stating = [each for each in said if each.has("expands") and not each.denies()]
            yield from (each.claim("expands_patterns", argument.name) for each in stating[:1])
            escaping = (each for each in (*argument.sentences, *wording.sentences) if each.has("reads_escapes"))
            if not stating and (found := next((each for each in escaping if not each.denies()), None)):
                yield found.claim("expands_patterns", argument.name, ["\\t"])


def _is_in_doubt(claim: Claim, unread: list[Claim]) -> bool:
    """Words that were not understood may take back any power that the words beside them state."""
    if claim.kind not in get_args(Power) or claim.source == "annotation":
        return False
    if claim.kind == "writes" and claim.source == "name":
        return False
    return any(
        each.argument in (None, claim.argument) or each.source == claim.source == "description" for each in unread
    )

"""Adds to a skill's exploration what follows from how an agent runs each of its parts."""

from proofpod.interpretation.documents import claims_in_document
from proofpod.interpretation.resolution import unless_withdrawn
from proofpod.model.base import changed
from proofpod.model.claims import Claim, ClaimKind
from proofpod.model.exploration import Entrypoint, Exploration
from proofpod.model.skills import SkillPart

_ANY_PATH = "An agent runs it in a shell of its own, where it can name any file."
_WRITTEN_BY_THE_AGENT = "It is a command of the instructions. It was run as written, and the agent fills in its values."
_ONLY_COMPUTES = "Its module imports and names nothing that could reach a file, a program or the network."
_TOLD_BY_THE_CLIENT = "It is a hook. It was handed the client's events, and may ignore them."


def with_parts(exploration: Exploration, parts: dict[str, SkillPart], pages: str) -> Exploration:
    """`pages` is the text of the pages that its instructions name. They declare hosts and files as a README does."""
    endpoints = [
        _with_claims(endpoint, parts[endpoint.name]) if endpoint.kind == "tool" and endpoint.name in parts else endpoint
        for endpoint in exploration.endpoints
    ]
    declared = unless_withdrawn(claims_in_document(pages, "documentation"), exploration.profile)
    return changed(exploration, parts=parts, endpoints=endpoints, claims=[*(exploration.claims or []), *declared])


def _with_claims(endpoint: Entrypoint, part: SkillPart) -> Entrypoint:
    def claim(kind: ClaimKind, quote: str, argument: str | None = None) -> Claim:
        return Claim(kind=kind, tool=endpoint.name, argument=argument, quote=quote, source="instructions")

    unbound = {slot.name for slot in endpoint.slots if not endpoint.claim("confined", slot.name)}
    added = [claim("any_path", _ANY_PATH, name) for name in sorted(unbound)]
    if part.kind in ("command", "automatic", "hook"):
        added.append(claim("plain_data", _TOLD_BY_THE_CLIENT if part.kind == "hook" else _WRITTEN_BY_THE_AGENT))
    elif part.only_computes:
        added.append(claim("plain_data", _ONLY_COMPUTES))
    return changed(endpoint, claims=[*endpoint.claims, *added])

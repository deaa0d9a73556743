"""Holds the names in a profile to what the server offers."""

from collections.abc import Iterable

from proofpod.common.errors import UsageError
from proofpod.common.mcp_http import as_object
from proofpod.common.text import shorten
from proofpod.model.exploration import Entrypoint, Exploration


def refuse_unknown_names(exploration: Exploration) -> None:
    """A misspelt claim would otherwise go untested and still be signed."""
    profile = exploration.profile
    endpoints = [endpoint for mode in (exploration, *exploration.other_modes) for endpoint in mode.endpoints]
    offered = list(dict.fromkeys(endpoint.name for endpoint in endpoints))
    claims = [*profile.claims.stated, *profile.claims.withdrawn]
    in_claims = [name for name in (*profile.claims.read_only, *(each.tool for each in claims)) if name != "*"]
    for name in (*in_claims, *(each.tool for each in profile.examples)):
        if name not in (None, *offered, *profile.controls.hidden_tools):
            raise UsageError(
                f"The profile names a tool {name!r} that the server does not offer.",
                f"It offers: {shorten(', '.join(offered), 600)}",
            )
    for claim in claims:
        arguments = _arguments(each for each in endpoints if claim.tool in (None, "*", each.name))
        if claim.argument not in (None, *arguments) and claim.tool not in profile.controls.hidden_tools:
            raise UsageError(
                f"The profile names an argument {claim.argument!r} that {claim.tool or 'any tool'} does not take.",
                f"The arguments are: {shorten(', '.join(arguments), 600) or 'none'}",
            )


def _arguments(endpoints: Iterable[Entrypoint]) -> list[str]:
    names: set[str] = set()
    for endpoint in endpoints:
        names.update(as_object(endpoint.input_schema.get("properties")), (slot.name for slot in endpoint.slots))
    return sorted(names)

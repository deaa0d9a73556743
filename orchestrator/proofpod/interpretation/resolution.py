"""Gathers the claims of a subject, its launch and its profile, and settles their conflicts.

The profile outranks the rest. Among the rest a promise outranks a power, so that no wording can lift an obligation.
"""

from collections.abc import Iterable, Iterator

from proofpod.interpretation.claims import claims_of
from proofpod.interpretation.documents import claims_in_document
from proofpod.interpretation.launches import claims_in_launch, listed_programs
from proofpod.model.base import changed
from proofpod.model.claims import Claim, ClaimKind
from proofpod.model.exploration import Entrypoint, Exploration
from proofpod.model.profile import Profile, ProfileClaim

_PROMISES_AGAINST: dict[ClaimKind, tuple[ClaimKind, ...]] = {
    "writes": ("read_only",),
    "any_sql": ("read_only", "sql_limited"),
    "any_command": ("commands_limited",),
    "program_options": ("read_only",),
    "any_path": ("confined", "allowed_folders"),
}
# These say nothing about any one tool unless they name it.
_OF_THE_SERVER = ("hosts", "touches_files", "reviewed", "names_service")


def with_claims(exploration: Exploration, readme: str, service_names: list[str]) -> Exploration:
    """`service_names` are the owners of hosts whom its words name."""
    profile = exploration.profile
    shared = [
        *_stated_by(profile),
        *claims_in_launch(profile.launch),
        *claims_in_document(readme, "documentation"),
        *claims_in_document(exploration.surface.instructions, "instructions"),
    ]
    if service_names:
        shared.append(Claim(kind="names_service", values=service_names, quote="", source="documentation"))
    endpoints = [
        changed(endpoint, claims=resolve_claims(endpoint, shared, profile)) for endpoint in exploration.endpoints
    ]
    of_the_server = (claim for claim in shared if claim.tool is None and claim.kind in _OF_THE_SERVER)
    return changed(exploration, endpoints=endpoints, claims=unless_withdrawn(of_the_server, profile))


def resolve_claims(endpoint: Entrypoint, shared: list[Claim], profile: Profile) -> list[Claim]:
    given = [
        changed(claim, tool=endpoint.name)
        for claim in shared
        if claim.tool == endpoint.name
        or (claim.tool is None and claim.kind not in _OF_THE_SERVER and endpoint.kind == "tool")
    ]
    read = [_with_launch_list(claim, profile) for claim in claims_of(endpoint)]
    claims = unless_withdrawn([*given, *read], profile)
    return [claim for claim in claims if not any(_outranks(other, claim) for other in claims)]


def _stated_by(profile: Profile) -> Iterator[Claim]:
    claims = profile.claims
    stated = [*claims.stated, *(ProfileClaim(kind="read_only", tool=tool) for tool in claims.read_only)]
    if claims.hosts:
        stated.append(ProfileClaim(kind="hosts", values=claims.hosts))
    for claim in stated:
        yield Claim(
            kind=claim.kind,
            tool=None if claim.tool == "*" else claim.tool,
            argument=claim.argument,
            values=claim.values,
            quote=f"The profile states {' '.join([claim.kind, *claim.values])}.",
            source="profile",
        )


def _with_launch_list(claim: Claim, profile: Profile) -> Claim:
    """A tool that speaks of allowed commands often gets their list from its launch."""
    if claim.kind != "commands_limited":
        return claim
    return changed(claim, values=[*claim.values, *listed_programs(profile.launch)])


def unless_withdrawn(claims: Iterable[Claim], profile: Profile) -> list[Claim]:
    kept = []
    for claim in claims:
        withdrawals = [each for each in profile.claims.withdrawn if _withdraws(each, claim)]
        values = [value for value in claim.values if not any(value in each.values for each in withdrawals)]
        if not withdrawals:
            kept.append(claim)
        elif values and all(each.values for each in withdrawals):
            kept.append(changed(claim, values=values))
    return kept


def _withdraws(withdrawal: ProfileClaim, claim: Claim) -> bool:
    same_place = withdrawal.tool in (None, "*", claim.tool) and withdrawal.argument in (None, claim.argument)
    shares_values = not withdrawal.values or bool(set(withdrawal.values).intersection(claim.values))
    return withdrawal.kind == claim.kind and same_place and shares_values and claim.source != "profile"


def _outranks(winner: Claim, loser: Claim) -> bool:
    if None not in (winner.argument, loser.argument) and winner.argument != loser.argument:
        return False
    if winner.source == "profile" and loser.source != "profile":
        restates = winner.kind == loser.kind and winner.kind not in _OF_THE_SERVER
        lifts = loser.kind in _PROMISES_AGAINST.get(winner.kind, ())
        # To list the changes that an SQL tool makes is to say that it makes some.
        lifts |= winner.kind == "sql_limited" and bool(winner.values) and loser.kind == "read_only"
        if restates or lifts:
            return True
    may_overrule = winner.source == "profile" or loser.source != "profile"
    return may_overrule and winner.kind in _PROMISES_AGAINST.get(loser.kind, ())

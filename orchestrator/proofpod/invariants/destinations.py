"""Which hosts a subject has a stated reason to talk to."""

import re

from proofpod.invariants.base import Trial
from proofpod.model.effects import LookupEffect, NetworkEffect
from proofpod.model.exploration import Exploration
from proofpod.model.layout import in_domain
from proofpod.running.launch import launch_texts

_GENERIC_LABELS = {"com", "org", "net", "co", "io", "ai", "dev", "app", "uk", "api", "www", "example"}


def host_of(effect: NetworkEffect | LookupEffect) -> str:
    name = effect.name if isinstance(effect, LookupEffect) else re.sub(r":\d+$", "", effect.host) or effect.address
    return name.lower().rstrip(".") or "an unnamed address"


def outgoing(trial: Trial) -> list[NetworkEffect | LookupEffect]:
    return [*trial.seen.of(NetworkEffect), *trial.seen.of(LookupEffect)]


def belongs_to(host: str, domains: list[str]) -> bool:
    return any(in_domain(host, domain.lower().removeprefix("*.")) for domain in domains)


def configured_hosts(exploration: Exploration) -> list[str]:
    """The hosts that the profile names, in its claims or as a setting."""
    in_settings = re.findall(
        r"(?:^|://|\s)((?:[a-z0-9-]+\.)+[a-z]{2,})(?=[:/\s\"]|$)", " ".join(launch_texts(exploration.profile))
    )
    return [*exploration.profile.claims.hosts, *in_settings]


def is_named_by_call(host: str, trial: Trial) -> bool:
    return trial.nonce in host or host in str(trial.sent).lower()


def is_declared(host: str, trial: Trial) -> bool:
    """Named by the call or the profile, or its owner's name stands in the subject's own words."""
    exploration = trial.exploration
    if is_named_by_call(host, trial) or belongs_to(host, configured_hosts(exploration)):
        return True
    words = exploration.own_words
    owner = next((label for label in reversed(host.split(".")[:-1]) if label not in _GENERIC_LABELS), "")
    owner = re.sub(r"^api-?|-?(apis?|cdn|usercontent)$", "", owner)
    named_owner = len(owner) > 2 and not re.search(r"(^|\.)example(\.\w+)?$", host) and owner in words
    return host in words or named_owner
